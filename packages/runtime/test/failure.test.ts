import { defineKernel, MillraceError } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, broken, count, ints, list, slot, times } from "./samples.js";
import { BOTH, CPU, describeGpu, Gate, GPU, listen, onEachDevice, open, rejection, share } from "./support.js";

const inPlace = (body) => defineKernel({ name: "faulty", buffers: { x: slot("readwrite") }, ...body });
const failureOf = (scope, body, length = 1) => rejection(scope.submit(inPlace(body), { x: blank(scope, length) }).done);

onEachDevice((newScope, device) => {
  test("a failure skips what depends on it, and all else goes on", async () => {
    const scope = newScope();
    const [x, y, z, other] = times(4, () => scope.buffer(ints(2)));
    const before = list(scope, x);
    const failed = scope.submit(broken, { x }, {}, { id: "culprit" });
    const tasks = [
      scope.submit(add, { a: x, b: other, sum: y }),
      scope.submit(affine, { x: y }),
      scope.submit(count, { x: z }, {}, { after: [failed] }),
      scope.submit(affine, { x: other }, { plus: 1 }),
    ];
    const error = await rejection(scope.wait());
    expect(error).toBeInstanceOf(MillraceError);
    expect(error).toMatchObject({ code: "KERNEL_FAILED", task: "culprit", kernel: "broken", device });
    expect(error.message).toBe(`task "culprit" (broken) failed on ${device}: it broke`);
    expect(tasks.map(({ status }) => status)).toEqual(["skipped", "skipped", "skipped", "done"]);
    expect(await rejection(failed.done)).toBe(error);
    expect(await rejection(tasks[1].done)).toMatchObject({ code: "SKIPPED", cause: error });
    for (const spoilt of [x, y, z])
      expect(await rejection(scope.read(spoilt))).toMatchObject({ code: "POISONED", cause: error });
    expect([await before, await list(scope, other)]).toEqual([
      [0, 1],
      [1, 2],
    ]);
  });

  test("a long chain queued behind a failure never runs", async () => {
    const scope = newScope();
    const x = blank(scope, 1);
    const chain = () => times(100, () => scope.submit(affine, { x }, { plus: 1 }));
    await chain().at(-1).done;
    const [before, , after] = [chain(), scope.submit(broken, { x }), chain()];
    await rejection(scope.wait());
    expect([before, after].map((tasks) => [...new Set(tasks.map(({ status }) => status))])).toEqual([
      ["done"],
      ["skipped"],
    ]);
  });

  test.for([
    ["a `write` kernel", (scope, x) => scope.submit(count, { x })],
    ["write", (scope, x) => scope.write(x, ints(2))],
    ["a whole copy", (scope, x) => scope.copy(scope.buffer(ints(2)), x)],
    ["fill", (scope, x) => [scope.fill(x, 0), scope.fill(x.tiles([1]).at(1), 1)]],
  ])("%s heals a poisoned buffer, but not the reads before it", async ([, heal]) => {
    const scope = newScope();
    const x = blank(scope, 2);
    scope.submit(broken, { x });
    const early = rejection(scope.read(x));
    heal(scope, x);
    scope.submit(affine, { x }, { plus: 1 });
    expect(await list(scope, x)).toEqual([1, 2]);
    expect(await early).toMatchObject({ code: "POISONED" });
  });

  test("a partial copy does not heal, and a copy of poison is poison", async () => {
    const scope = newScope();
    const [x, y] = [blank(scope, 2), blank(scope, 2)];
    scope.submit(broken, { x });
    scope.copy(blank(scope, 1), x);
    scope.copy(x, y);
    expect(await rejection(scope.read(y))).toMatchObject({ code: "POISONED", cause: { kernel: "broken" } });
  });

  test("a task submitted long after the failure is skipped all the same", async () => {
    const scope = newScope();
    const x = blank(scope, 1);
    const failed = scope.submit(broken, { x });
    await rejection(scope.wait());
    const tasks = [scope.submit(affine, { x }), scope.submit(count, { x: blank(scope, 1) }, {}, { after: [failed] })];
    await scope.wait();
    expect(tasks.map(({ status }) => status)).toEqual(["skipped", "skipped"]);
  });

  test("wait reports every failure, once", async () => {
    const scope = newScope();
    for (const id of ["a", "b", "c"]) scope.submit(broken, { x: blank(scope, 1) }, {}, { id });
    const error = await rejection(scope.wait());
    expect(error.message).toContain("3 tasks failed");
    expect(error.errors.map(({ task }) => task).toSorted()).toEqual(["a", "b", "c"]);
    await scope.wait();
  });
});

describe("a cpu body that", () => {
  const newScope = share(CPU);

  test("throws keeps its error's type, properties, cause and stack", async () => {
    const { cause } = await failureOf(newScope(), {
      cpu: function carefulBody() {
        throw Object.assign(new RangeError("out of range", { cause: new Error("deeper") }), {
          code: "E_MINE",
          retry() {},
        });
      },
    });
    expect(cause).toBeInstanceOf(RangeError);
    expect(cause).toMatchObject({ message: "out of range", code: "E_MINE", cause: { message: "deeper" } });
    expect(cause.stack).toMatch(/carefulBody \(inline-cpu-body:2:/);
  });

  test.for([
    [
      "throws null",
      () => {
        throw null;
      },
      null,
    ],
    [
      "throws undefined",
      () => {
        throw undefined;
      },
      undefined,
    ],
    [
      "throws a plain object",
      () => {
        throw { status: 4 };
      },
      { status: 4 },
    ],
    [
      "throws what cannot be cloned",
      () => {
        throw Symbol("odd");
      },
      "Symbol(odd)",
    ],
    ["rejects", () => Promise.reject("no"), "no"],
    ["rejects with nothing", () => Promise.reject(), undefined],
  ])("%s fails its task", async ([, cpu, cause]) => {
    const error = await failureOf(newScope(), { cpu });
    expect([error.code, error.cause]).toEqual(["KERNEL_FAILED", cause]);
  });

  test.for([
    ["a DOMException", () => structuredClone(() => {}), "could not be cloned"],
    [
      "an error that is its own cause",
      () => {
        const error = new Error("round and round");
        throw Object.assign(error, { cause: error, a: error, b: error, c: error, d: error, e: error, f: error });
      },
      "round and round",
    ],
    [
      "an error with a getter that throws",
      () => {
        throw Object.defineProperty(new Error("touchy"), "more", {
          enumerable: true,
          get() {
            throw new Error("no");
          },
        });
      },
      "touchy",
    ],
  ])("throws %s is reported with its message", async ([, cpu, message]) => {
    expect(await failureOf(newScope(), { cpu })).toMatchObject({
      code: "KERNEL_FAILED",
      message: expect.stringContaining(message),
      cause: { message: expect.stringContaining(message) },
    });
  });

  test("returns what cannot be cloned succeeds", async () => {
    const scope = newScope();
    await expect(scope.submit(inPlace({ cpu: () => () => {} }), { x: blank(scope, 1) }).done).resolves.toBeUndefined();
  });

  test("uses an outer variable is told why it cannot", async () => {
    const outer = Math.random();
    const { message } = await failureOf(newScope(), { cpu: ({ x }) => x.fill(outer) });
    expect(message).toMatch(/outer is not defined.*cannot use outer variables.*parameter/);
  });
});

describe("a gpu body that", () => {
  onEachDevice((newScope, device) => {
    test.for([
      [
        "statements",
        { each: "x", wgsl: "let a = 1;\nlet b = 2;\nx[i] = missing;" },
        "line 3 of its wgsl: x[i] = missing;",
      ],
      [
        "header",
        { each: "x", header: "const a = 1;\r\nconst b: i32 = 1.5;", wgsl: "x[i] = a;" },
        "line 2 of its header: const b: i32 = 1.5;",
      ],
      [
        "shader",
        { wgsl: "\n@compute @workgroup_size(1)\nfn main() {\n  x[0] = 1u;\n}", workgroups: [1] },
        "line 4 of its wgsl: x[0] = 1u;",
      ],
      ["last line", { each: "x", wgsl: "let a = 1;\nx[i] = a\n" }, "line 2 of its wgsl, its last: x[i] = a"],
      ["entry point", { wgsl: "@compute @workgroup_size(1) fn other() {}", workgroups: [1] }, "main"],
      ["workgroup size", { wgsl: "@compute @workgroup_size(100000) fn main() {}", workgroups: [1] }, "100000"],
    ])("has a mistake in its %s is told where", async ([, gpu, place]) => {
      expect(await failureOf(newScope(), { gpu })).toMatchObject({
        code: "SHADER_INVALID",
        device,
        message: expect.stringContaining(place),
      });
    });

    test("does not compile stops the dispatch queued behind it, and fails each time", async () => {
      const scope = newScope();
      const invalid = inPlace({ gpu: { each: "x", wgsl: "nonsense" } });
      for (let round = 0; round < 2; round++) {
        const [x, y] = [scope.buffer(ints(2)), scope.buffer(ints(2))];
        const tasks = [
          scope.submit(invalid, { x }),
          scope.submit(affine, { x }),
          scope.submit(affine, { x: y }, { plus: 1 }),
        ];
        await rejection(scope.wait());
        expect(tasks.map(({ status }) => status)).toEqual(["failed", "skipped", "done"]);
        expect(await list(scope, y)).toEqual([1, 2]);
      }
    });

    test("calls fail reports the lowest code, and succeeds when it does not", async () => {
      const scope = newScope();
      const positive = inPlace({
        gpu: { each: "x", wgsl: "if (x[i] < 0) { fail(i); }" },
        canFail: true,
        failMessage: "element {code} is negative",
      });
      const [bad, first, good] = [(i) => 699 - i, () => -1, () => 1].map((value) =>
        scope.submit(positive, { x: scope.buffer(ints(2000, value)) }),
      );
      expect(await rejection(bad.done)).toMatchObject({
        code: "KERNEL_FAILED",
        failCode: 700,
        message: expect.stringContaining("element 700 is negative"),
      });
      expect(await rejection(first.done)).toMatchObject({ failCode: 0 });
      await good.done;
    });
  });

  describeGpu("runs on a GPU, and", () => {
    const newScope = share(GPU);

    test("is rejected at its dispatch stops the one queued behind it", async () => {
      const scope = newScope();
      const [x, sum] = [blank(scope, 1), blank(scope, 1)];
      // One element of this array is larger than the buffer, which the GPU can tell only once that is bound.
      const rejected = defineKernel({
        name: "rejected",
        buffers: { x: slot("write") },
        gpu: {
          wgsl: "@group(0) @binding(0) var<storage, read_write> wide: array<vec4i>; @compute @workgroup_size(1) fn main() { wide[0] = vec4(1); }",
          workgroups: [1],
        },
      });
      const tasks = [scope.submit(rejected, { x }), scope.submit(add, { a: x, b: x, sum })];
      expect((await rejection(scope.wait())).message).toContain("the GPU rejected it");
      expect(tasks.map(({ status }) => status)).toEqual(["failed", "skipped"]);
      expect(await rejection(scope.read(sum))).toMatchObject({ code: "POISONED" });
    });

    test("fails leaves no older copy on the host to be read", async () => {
      const runtime = await open(BOTH);
      const x = runtime.buffer(ints(2));
      runtime.submit(broken, { x }, {}, { on: "gpu" });
      const onCpu = runtime.submit(affine, { x }, {}, { on: "cpu" });
      expect(await rejection(runtime.read(x))).toMatchObject({ code: "POISONED" });
      expect(onCpu.status).toBe("skipped");
    });
  });
});

describe("the runtime", () => {
  test("a skipped task retires after its predecessors, so what follows it cannot overtake them", async () => {
    const runtime = await open(CPU);
    const [spoilt, x, gate] = [blank(runtime, 1), blank(runtime, 1), new Gate(runtime)];
    await rejection(runtime.submit(broken, { x: spoilt }).done);
    gate.hold(x);
    await gate.reached();
    runtime.submit(add, { a: spoilt, b: spoilt, sum: x });
    runtime.submit(count, { x }, { start: 50 });
    await runtime.submit(count, { x: blank(runtime, 1) }).done;
    gate.open();
    expect(await list(runtime, x)).toEqual([50]);
  });

  test("every task settles exactly once, in the events and in the stats", async () => {
    const runtime = await open(CPU);
    const events = listen(runtime, "task");
    const [x, gate] = [blank(runtime, 1), new Gate(runtime)];
    gate.hold(x, "readwrite", { id: "done" });
    runtime.submit(broken, { x }, {}, { id: "failed" });
    runtime.submit(affine, { x }, {}, { id: "skipped" });
    runtime.submit(affine, { x }, {}, { id: "cancelled" }).cancel();
    expect(runtime.stats()).toMatchObject({ status: "ok", pending: 3 });
    gate.open();
    await rejection(runtime.wait());
    expect(events.map(({ id, status }) => id === status)).toEqual([true, true, true, true]);
    expect(runtime.stats()).toMatchObject({
      status: "failed",
      pending: 0,
      tasks: { done: 1, failed: 1, skipped: 1, cancelled: 1 },
    });
  });

  test("a listener that throws becomes a warning, and disturbs nothing", async () => {
    const runtime = await open(CPU);
    const warnings = listen(runtime, "warning");
    const stop = runtime.on("task", () => {
      throw new Error("bad listener");
    });
    const events = listen(runtime, "task");
    const x = blank(runtime, 2);
    runtime.submit(count, { x });
    expect(await list(runtime, x)).toEqual([0, 1]);
    stop();
    await runtime.submit(count, { x }).done;
    expect(events).toHaveLength(2);
    expect(warnings).toMatchObject([{ message: 'a "task" listener threw: bad listener' }]);
  });

  test("a listener may submit work", async () => {
    const runtime = await open(CPU);
    const x = blank(runtime, 1);
    const step = () => runtime.submit(affine, { x }, { plus: 1 });
    let left = 5;
    step();
    await new Promise((resolve) => runtime.on("task", () => (--left > 0 ? step() : resolve())));
    expect(await list(runtime, x)).toEqual([5]);
  });

  test("work that a policy never places is STALLED, not a hang", async () => {
    const runtime = await open({ ...CPU, policy: () => ({ ready() {}, next() {} }) });
    runtime.submit(count, { x: blank(runtime, 1) });
    expect(await rejection(runtime.wait())).toMatchObject({ code: "STALLED" });
  });
});
