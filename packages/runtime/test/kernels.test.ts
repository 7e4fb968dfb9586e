import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { fastGpuApi } from "../../../test/support/gpu.js";
import { EACH_WORKGROUP_SIZE } from "../../devices/src/wgsl/each.js";
import { blank, count, expectValues, ints, list, slot, times } from "./samples.js";
import {
  CPU,
  describeGpu,
  describeWebGpu,
  GPU,
  onEachDevice,
  open,
  rejection,
  share,
  statsOf,
  temporaryFolder,
  WEBGPU,
} from "./support.js";

const writer = (body, more = {}) => defineKernel({ name: "writer", buffers: { x: slot("write") }, ...body, ...more });

async function run(scope, kernel, length, params?) {
  const x = blank(scope, length);
  await scope.submit(kernel, { x }, params).done;
  return list(scope, x);
}

onEachDevice((newScope) => {
  test("parameters arrive with their types, and defaults fill the gaps", async () => {
    const kernel = writer({
      params: { f: "f32", n: "i32", u: "u32", d: { type: "i32", default: 9 } },
      cpu: ({ x }, { f, n, u, d }) => x.set([Number(f === Math.fround(0.1)), n, u - 4e9, d]),
      gpu: {
        each: "x",
        wgsl: "x[i] = array(i32(params.f == 0.1), params.n, i32(params.u - 4000000000u), params.d)[i];",
      },
    });
    expect(await run(newScope(), kernel, 4, { f: 0.1, n: -5, u: 4e9 + 1 })).toEqual([1, -5, 1, 9]);
  });

  test("words that WGSL reserves can name buffers and parameters", async () => {
    const scope = newScope();
    const kernel = defineKernel({
      name: "move",
      buffers: { from: slot("read"), target: slot("accumulate") },
      params: { filter: "i32" },
      cpu: ({ from, target }, { filter }) => from.forEach((value) => (target[0] += value * filter + from.length)),
      gpu: { each: "from", wgsl: "accumulate_target(0, from[i] * params.filter + i32(shapes.from[0]));" },
    });
    const target = blank(scope, 1);
    scope.submit(kernel, { from: scope.buffer(ints(4)), target }, { filter: 10 });
    expect(await list(scope, target)).toEqual([76]);
  });

  test("a fail code reaches the error, in the kernel's words", async () => {
    const kernel = writer({
      cpu: () => {
        throw Object.assign(new Error("unworded"), { failCode: 7 });
      },
      gpu: { each: "x", wgsl: "fail(7);", canFail: true },
      failMessage: "row {code} is empty",
    });
    expect(await rejection(run(newScope(), kernel, 1))).toMatchObject({
      code: "KERNEL_FAILED",
      failCode: 7,
      message: expect.stringMatching(/: row 7 is empty$/),
    });
  });

  test("scratch is sized by its expressions, and is not an argument", async () => {
    const kernel = defineKernel({
      name: "scratchy",
      buffers: { x: slot("write"), work: slot("scratch", "i32", { shape: ["params.n", "ceil(x.length / 2)"] }) },
      params: { n: "u32" },
      cpu: ({ x, work }) => x.set(work.fill(work.length).subarray(0, x.length)),
      gpu: { each: "x", wgsl: "work[i] = i32(arrayLength(&work)); x[i] = work[i];" },
    });
    expect(await run(newScope(), kernel, 3, { n: 5 })).toEqual([10, 10, 10]);
  });

  test("a kernel may have many buffers and parameters", async () => {
    const scope = newScope();
    const [inputs, numbers] = [times(7, (i) => `in${i}`), times(40, (i) => `p${i}`)];
    const kernel = defineKernel({
      name: "wide",
      buffers: { ...Object.fromEntries(inputs.map((name) => [name, slot("read")])), x: slot("write") },
      params: Object.fromEntries(numbers.map((name) => [name, "i32"])),
      cpu: ({ x, ...rest }, params) =>
        x.fill([...Object.values(rest).map(([first]) => first), ...Object.values(params)].reduce((a, b) => a + b)),
      gpu: {
        each: "x",
        wgsl: `x[i] = ${[...inputs.map((name) => `${name}[0]`), ...numbers.map((name) => `params.${name}`)].join(" + ")};`,
      },
    });
    const buffers = Object.fromEntries(inputs.map((name) => [name, scope.buffer(Int32Array.of(1000))]));
    const results = times(20, (round) => {
      const x = blank(scope, 1);
      scope.submit(kernel, { ...buffers, x }, Object.fromEntries(numbers.map((name) => [name, round])));
      return list(scope, x);
    });
    expect((await Promise.all(results)).flat()).toEqual(times(20, (round) => 7000 + 40 * round));
  });

  test("a kernel may have no buffers at all", async () => {
    const kernel = defineKernel({
      name: "nothing",
      buffers: {},
      cpu: () => {},
      gpu: { wgsl: "@compute @workgroup_size(1) fn main() {}", workgroups: [1] },
    });
    await expect(newScope().submit(kernel, {}).done).resolves.toBeUndefined();
  });
});

describe("a cpu body", () => {
  const newScope = share({ ...CPU, workers: 1 });

  test("may be a method, a function or async", async () => {
    const bodies = [
      {
        cpu({ x }) {
          x.fill(1);
        },
      },
      {
        cpu: function named({ x }) {
          x.fill(1);
        },
      },
      {
        async cpu({ x }) {
          await new Promise((resolve) => setTimeout(resolve));
          x.fill(1);
        },
      },
    ];
    for (const body of bodies) expect(await run(newScope(), writer(body), 1)).toEqual([1]);
  });

  test("takes doubles, strings and JSON", async () => {
    const kernel = writer({
      params: { d: "f64", s: "string", j: "json" },
      cpu: ({ x }, { d, s, j }) => x.set([Number(d === 0.1), s.codePointAt(0), j.list[1].n]),
    });
    expect(await run(newScope(), kernel, 3, { d: 0.1, s: "é", j: { list: [null, { n: 4 }] } })).toEqual([1, 233, 4]);
  });

  test("is told the shapes", async () => {
    const kernel = writer({ cpu: ({ x }, _, context) => x.fill(context.shapes.x[0]) });
    expect(await run(newScope(), kernel, 2)).toEqual([2, 2]);
  });

  test("may be a module, which a worker loads once", async () => {
    const module = join(temporaryFolder(), "a body #1.mjs");
    writeFileSync(
      module,
      "let calls = 0; export default ({ x }) => x.fill(++calls); export const ten = ({ x }) => x.fill(10 * calls);",
    );
    const scope = newScope();
    expect(await run(scope, writer({ cpu: { module } }), 1)).toEqual([1]);
    expect(await run(scope, writer({ cpu: { module: pathToFileURL(module) } }), 1)).toEqual([2]);
    expect(await run(scope, writer({ cpu: { module, export: "ten" } }), 1)).toEqual([20]);
    await expect(run(scope, writer({ cpu: { module, export: "eleven" } }), 1)).rejects.toThrow(
      'exports no function "eleven"; it exports default, ten',
    );
    await expect(run(scope, writer({ cpu: { module: `${module}.absent` } }), 1)).rejects.toThrow("Cannot find module");
  });

  test("scratch memory is given back with its task", async () => {
    const runtime = await open(CPU);
    const kernel = defineKernel({
      name: "scratchy",
      buffers: { work: slot("scratch", "f64", { shape: [1000] }) },
      cpu: ({ work }) => work.fill(1),
    });
    await runtime.submit(kernel, {}).done;
    expect(statsOf(runtime, "cpu").memory).toMatchObject({ peak: 8000, inUse: 0 });
  });
});

describe("a gpu body", () => {
  onEachDevice((newScope) => {
    test("has its variables zeroed each time that their declarations are reached", async () => {
      const header = "struct Pair { a: i32, b: i32 } fn next() -> i32 { var n: i32; n++; return n; }";
      const wgsl = `x[i] = 0;
        for (var round = 0u; round < i + 3; round++) {
          var n: i32; /* var comment: i32; { */ var<function> pair : Pair;
          var list: array<i32,
            2>;
          for (var k: i32; k < 1; k++) { x[i] += 10000; }
          n++; pair.b += 10; list[round % 2] += 100;
          x[i] += n + pair.b + list[0] + list[1] + 1000 * next();
        }`;
      const scope = newScope();
      const x = blank(scope, 2);
      scope.submit(defineKernel({ name: "fresh", buffers: { x: slot("write") }, gpu: { each: "x", header, wgsl } }), {
        x,
      });
      expect(await list(scope, x)).toEqual([33_333, 44_444]);
    });

    const size = EACH_WORKGROUP_SIZE;

    test.for([1, size - 1, size, size + 1, 515 * size + 7, 65_535 * size + 1])(
      "`each` runs once for each of %i indices",
      async (length) => {
        const scope = newScope();
        const x = blank(scope, length);
        scope.submit(
          defineKernel({
            name: "once",
            buffers: { x: slot("readwrite") },
            gpu: { each: "x", wgsl: "x[i] += i32(i) + 1;" },
          }),
          { x },
        );
        await expectValues(scope, x, (i) => i + 1);
      },
    );

    test("`each` may use a header, return early, and end in a comment", async () => {
      const gpu = {
        each: "x",
        header: "fn square(n: u32) -> i32 { return i32(n * n); }",
        wgsl: "x[i] = -1; if (i == 1u) { return; } x[i] = square(i); // done",
      };
      expect(await run(newScope(), writer({ gpu }), 4)).toEqual([0, -1, 4, 9]);
    });

    test("a whole shader gets its workgroups, its shapes and the exact array length", async () => {
      const wgsl = `@compute @workgroup_size(2, 2)
      fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
        if (id.x < shapes.x[1] && id.y < shapes.x[0]) { x[id.y * shapes.x[1] + id.x] = i32(arrayLength(&x) * 100u + groups.x * 10u + groups.y); }
      }`;
      const kernel = writer({ gpu: { wgsl, workgroups: ["ceil(x.shape[1] / 2)", "ceil(x.shape[0] / 2)"] } });
      expect(await run(newScope(), kernel, [3, 5])).toEqual(times(15, () => 1532));
      expect(await run(newScope(), kernel, [0, 5])).toEqual([]);
    });

    test.for([[[70_000, 2]], [[1, 140_000]]])(
      "a whole shader runs %j workgroups, more than one dispatch allows",
      async ([workgroups]) => {
        const wgsl = `const WIDTH = 2;
      // fn main(@builtin(workgroup_id) decoy: vec3u) {
      @workgroup_size(WIDTH, max(1, 0)) @compute
      fn main(
        @builtin(global_invocation_id) id: vec3<u32>, /* the cell, { and } */
        @builtin(workgroup_id) group: vec3u, // its pair
        @builtin(local_invocation_index) lane: u32,
        @builtin(num_workgroups) groups: vec3u,
      ) {
        x[id.y * groups.x * WIDTH + id.x] += i32((group.y * groups.x + group.x) * WIDTH + lane + groups.y) + params.plus;
      }`;
        const scope = newScope();
        const x = blank(scope, 280_000);
        scope.submit(
          writer({ buffers: { x: slot("readwrite") }, params: { plus: "i32" }, gpu: { wgsl, workgroups } }),
          { x },
          { plus: 5 },
        );
        await expectValues(scope, x, (i) => i + workgroups[1] + 5);
      },
    );

    test("a long dispatch can fail in its last part", async () => {
      const wgsl =
        "@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { x[id.x] = 0; if (id.x > 69000u) { fail(id.x); } }";
      const kernel = writer({ gpu: { wgsl, workgroups: ["x.length"], canFail: true } });
      expect(await rejection(run(newScope(), kernel, 70_000))).toMatchObject({ failCode: 69_001 });
    });

    test("an atomic buffer is an array of atomics", async () => {
      const scope = newScope();
      const kernel = defineKernel({
        name: "histogram",
        buffers: { x: slot("read"), bins: slot("readwrite", "i32", { atomic: true }) },
        gpu: { each: "x", wgsl: "atomicAdd(&bins[x[i] % 2], 1);" },
      });
      const bins = blank(scope, 2);
      scope.submit(kernel, { x: scope.buffer(ints(1001)), bins });
      expect(await list(scope, bins)).toEqual([501, 500]);
    });

    test("a vector buffer is an array of vec4", async () => {
      const kernel = writer({
        buffers: { x: slot("write", "i32", { vector: 4 }) },
        gpu: { each: "x", wgsl: "x[i] = vec4(0, 1, 2, 3) + i32(10u * i);" },
      });
      expect(await run(newScope(), kernel, 8)).toEqual([0, 1, 2, 3, 10, 11, 12, 13]);
    });
  });

  describeGpu("with no device but a GPU", () => {
    const newScope = share(GPU);

    test("a long dispatch that cannot be cut into parts is refused with the reason, never dropped", async () => {
      const wgsl =
        "struct In { @builtin(workgroup_id) id: vec3u } @compute @workgroup_size(1) fn main(input: In) { x[input.id.x] = 1; }";
      const kernel = writer({ gpu: { wgsl, workgroups: ["x.length"] } });
      expect(await run(newScope(), kernel, 2)).toEqual([1, 1]);
      const long = run(newScope(), kernel, 70_000);
      // CUDA has no need to cut it.
      if (fastGpuApi === "cuda") expect(await long).toEqual(times(70_000, () => 1));
      else await expect(long).rejects.toThrow(/WebGPU allows 65535.*not in a struct/);
    });
  });
});

describe("checking mode", () => {
  onEachDevice(
    (newScope, device) => {
      test("passes correct kernels, with their results", async () => {
        const scope = newScope();
        const kernel = defineKernel({
          name: "honest",
          buffers: { x: slot("write"), calls: slot("readwrite") },
          cpu: ({ x, calls }) => void (x.fill(0xa5a5a5a5), calls[0]++),
          gpu: { each: "x", wgsl: "x[i] = bitcast<i32>(0xa5a5a5a5u); calls[0] += 1;" },
        });
        const [x, calls] = [blank(scope, 1), blank(scope, 1)];
        scope.submit(kernel, { x, calls });
        expect([await list(scope, x), await list(scope, calls)]).toEqual([[0xa5a5a5a5 | 0], [1]]);
        expect(await run(scope, count, 3)).toEqual([0, 1, 2]);
        expect(await run(scope, count, 0)).toEqual([]);
      });

      test("catches a `write` buffer left partly unwritten", async () => {
        const kernel = writer({
          cpu: ({ x }) => x.fill(0, 0, 3),
          gpu: { each: "x", wgsl: "if (i < 3u) { x[i] = 0; }" },
        });
        expect(await rejection(run(newScope(), kernel, 4))).toMatchObject({
          code: "CHECK_FAILED",
          message: expect.stringContaining('"x" unwritten'),
        });
      });

      test("catches a write to a `read` buffer, which keeps its value", async () => {
        const scope = newScope();
        const kernel = writer({
          buffers: { x: slot("read") },
          cpu: ({ x }) => x[2]++,
          gpu: { each: "x", wgsl: "x[i] += 1;" },
        });
        const x = scope.buffer(ints(3));
        const error = await rejection(scope.submit(kernel, { x }).done);
        expect(error.code).toBe(device === "cpu" ? "CHECK_FAILED" : "SHADER_INVALID");
        expect(await list(scope, x)).toEqual([0, 1, 2]);
      });
    },
    { check: true },
  );
});

describeWebGpu("a kernel with more buffers than the adapter can bind", () => {
  const names = times(100, (i) => `in${i}`);
  const buffers = { ...Object.fromEntries(names.map((name) => [name, slot("read")])), x: slot("write") };
  const gpu = { each: "x", wgsl: "x[i] = in99[0];" };

  test("runs on the CPU if it can, and otherwise fails with the two counts", async () => {
    const runtime = await open({ ...WEBGPU, workers: 1, policy: "eager" });
    const [seven, x] = [runtime.buffer(Int32Array.of(7)), blank(runtime, 1)];
    const given = { ...Object.fromEntries(names.map((name) => [name, seven])), x };
    runtime.submit(defineKernel({ name: "both", buffers, gpu, cpu: (all) => all.x.set(all.in99) }), given);
    expect(await list(runtime, x)).toEqual([7]);
    const onlyWgsl = defineKernel({ name: "only-wgsl", buffers, gpu });
    await runtime.submit(onlyWgsl, given).done;
    const { done } = runtime.submit(onlyWgsl, given, {}, { on: "gpu" });
    await expect(done).rejects.toThrow(/it binds 101 buffers, and gpu0 allows \d+/);
  });
});

test.for([
  [{ buffers: { loop: slot("write") } }, "", '"loop" is declared in WGSL, where it is a keyword'],
  [{ params: { default: "f32" } }, "", '"default" is declared in WGSL, where it is a keyword'],
  [{ buffers: { array: slot("write") } }, "", `cannot be called "array", which would hide WGSL's own`],
  [{}, "accumulate_x(i, 1);", 'calls accumulate_x, which exists only for access "accumulate"'],
])("a gpu body that could never compile is refused at once: %j %s", ([more, wgsl, reason]) => {
  const cpu = () => {};
  expect(() => writer({ cpu, gpu: { workgroups: [1], wgsl } }, more)).toThrow(reason);
  expect(writer({ cpu }, more).name).toBe("writer");
});

test("a shader may have an accumulate function of its own, or mention one in a comment", () => {
  for (const gpu of [
    { header: "fn accumulate_x(i: u32) {}", wgsl: "accumulate_x(i);" },
    { wgsl: "// accumulate_x(i)" },
  ])
    expect(() => writer({ gpu: { each: "x", ...gpu } })).not.toThrow();
});
