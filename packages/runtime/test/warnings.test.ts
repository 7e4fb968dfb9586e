import { defineKernel } from "@millrace/library";
import { describe, expect, test, vi } from "vitest";
import { affine, blank, broken, list, sharedInts, slot, times } from "./samples.js";
import { CPU, listen, open, rejection, startProgram } from "./support.js";

const twice = defineKernel({
  name: "twice",
  buffers: {},
  expand: (scope) => void times(2, () => scope.submit(broken, { x: blank(scope, 1) })),
});

describe("a failure", () => {
  async function warningsAfter(program) {
    const runtime = await open(CPU);
    const warnings = listen(runtime, "warning");
    await program(runtime, blank(runtime, 1));
    await runtime.close();
    return warnings;
  }

  const unobserved = {
    "is ignored": (runtime, x) => void runtime.submit(broken, { x }),
    "has a promise that nothing awaits": (runtime, x) => void runtime.submit(broken, { x }).done,
    "is left to a scope that is never closed": (runtime, x) => (runtime.scope().submit(broken, { x }), runtime.wait()),
    "is healed before it is read": (runtime, x) => (runtime.submit(broken, { x }), runtime.fill(x, 1), runtime.read(x)),
  };
  test.for(Object.keys(unobserved))("that %s is a warning at close", async (how) => {
    expect(await warningsAfter(unobserved[how])).toMatchObject([
      { message: expect.stringContaining("it broke"), cause: { code: "KERNEL_FAILED" } },
    ]);
  });

  const observed = {
    wait: (runtime, x) => (runtime.submit(broken, { x }), rejection(runtime.wait())),
    done: (runtime, x) => rejection(runtime.submit(broken, { x }).done),
    "an awaited done, after it has settled": async (runtime, x) => {
      const task = runtime.submit(broken, { x });
      const { done } = task;
      await vi.waitUntil(() => task.status === "failed");
      await rejection((async () => void (await done))());
    },
    "a read": (runtime, x) => (runtime.submit(broken, { x }), rejection(runtime.read(x))),
    "a skipped task": (runtime, x) => (runtime.submit(broken, { x }), rejection(runtime.submit(affine, { x }).done)),
    "its parent's done": (runtime) => rejection(runtime.submit(twice, {}).done),
  };
  test.for(Object.keys(observed))("that was reported by %s is no warning", async (how) => {
    expect(await warningsAfter(observed[how])).toEqual([]);
  });

  test("of a scope is a warning when that scope closes, once, and its wait still reports it", async () => {
    const runtime = await open(CPU);
    const [warnings, scope, other] = [listen(runtime, "warning"), runtime.scope(), runtime.scope()];
    scope.submit(twice, {});
    await runtime.wait().then(() => other.close());
    expect(warnings).toEqual([]);
    await scope.close().then(() => runtime.close());
    expect(warnings).toMatchObject([{ message: expect.stringMatching(/^2 tasks failed/) }]);
    expect((await rejection(scope.wait())).errors).toHaveLength(2);
  });

  test.for(["close", "closing a scope", "return", "exit"])(
    "reaches standard error once when the program ends by %s",
    async (ending) => {
      async function failAndEnd({ createRuntime, defineKernel: define }, input) {
        const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
        const scope = runtime.scope();
        scope.submit(define({ name: "bad", buffers: {}, cpu: () => JSON.parse("{") }), {});
        if (input.ending === "close") await runtime.close();
        if (input.ending === "closing a scope") await scope.close().then(() => process.exit());
        if (input.ending === "exit") await runtime.wait().then(() => process.exit());
      }
      const { status, stderr } = await startProgram(failAndEnd, { ending }).ended;
      expect([status, stderr.match(/MillraceWarning: task bad#0 failed/g)?.length]).toEqual([0, 1]);
    },
  );
});

test("with several failures, wait() has all the fields of the first", async () => {
  const runtime = await open(CPU);
  const cpu = () => Promise.reject(Object.assign(new Error("no"), { failCode: 7 }));
  times(2, () => runtime.submit(defineKernel({ name: "coded", buffers: {}, cpu }), {}));
  const error = await rejection(runtime.wait());
  const { code, task, kernel, device, cause } = error.errors[0];
  expect(error).toMatchObject({ code, task, kernel, device, cause, failCode: 7 });
});

describe("what a finished task left running", () => {
  /** It goes wrong once the first word is set, and sets the second just before. */
  const leaver = defineKernel({
    name: "leaver",
    buffers: { words: slot("read") },
    params: { how: "string" },
    cpu({ words }, { how }) {
      const timer = setInterval(() => {
        if (words[0] === 0) return;
        clearInterval(timer);
        words[1] = 1;
        if (how === "throws") throw new Error("left behind");
        if (how === "exits") process.exit(1);
        else void Promise.reject(new Error("left behind"));
      }, 1);
    },
  });
  const bystander = defineKernel({
    name: "bystander",
    buffers: { words: slot("read"), x: slot("write") },
    async cpu({ words, x }) {
      words[0] = 1;
      while (words[2] === 0) await new Promise((resolve) => setTimeout(resolve, 1));
      x[0] = 1;
    },
  });

  async function leftRunning(how) {
    const runtime = await open({ ...CPU, workers: 1 });
    const data = sharedInts(3);
    const words = runtime.buffer({ data, borrow: true });
    await runtime.submit(leaver, { words }, { how }).done;
    return { runtime, data, words, warned: new Promise((resolve) => runtime.on("warning", resolve)) };
  }

  test.for(["throws", "rejects", "exits"])("and %s is a warning, and spares the running task", async (how) => {
    const { runtime, data, words, warned } = await leftRunning(how);
    const x = blank(runtime, 1);
    runtime.submit(bystander, { words, x });
    expect(await warned).toMatchObject({
      message: expect.stringContaining("a finished task of leaver"),
      cause: expect.any(Error),
    });
    data[2] = 1;
    expect(await list(runtime, x)).toEqual([1]);
  });

  test("fails a later task of the same kernel, if it is a connection that the task is waiting on", async () => {
    const runtime = await open({ ...CPU, workers: 1 });
    const ask = defineKernel({
      name: "ask",
      buffers: {},
      params: { json: "string" },
      cpu(_, { json }) {
        const { port1, port2 } = (globalThis.channel ??= new MessageChannel());
        port2.postMessage(json);
        return new Promise((resolve) => port1.once("message", (answer) => resolve(JSON.parse(answer))));
      },
    });
    await runtime.submit(ask, {}, { json: "1" }).done;
    expect(await rejection(runtime.submit(ask, {}, { json: "{" }).done)).toMatchObject({ code: "WORKER_CRASHED" });
  });

  test("is a warning on an idle worker too", async () => {
    const { data, warned } = await leftRunning("throws");
    data[0] = 1;
    await vi.waitUntil(() => data[1] === 1);
    expect((await warned).cause.message).toBe("left behind");
  });
});
