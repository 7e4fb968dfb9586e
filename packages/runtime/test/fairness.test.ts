import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { POLICIES } from "../../simulator/test/support.js";
import { affine, blank, ints, KiB, slot, times } from "./samples.js";
import { BOTH, CPU, describeGpu, Gate, GPU, listen, open } from "./support.js";

/** Long enough that a worker is given one at a time. */
const pause = defineKernel({
  name: "pause",
  buffers: { x: slot("readwrite") },
  params: { ms: { type: "f64", default: 1 } },
  cost: "params.ms",
  cpu: (_, { ms }) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
});

const JOBS = {
  "independent tasks": (scope, kernel, on?) =>
    times(60, () => scope.submit(kernel, { x: blank(scope, 1) }, {}, { on })),
  chains(scope, kernel, on?) {
    const buffers = times(3, () => blank(scope, 1));
    return times(60, (n) => scope.submit(kernel, { x: buffers[n % 3] }, {}, { on }));
  },
};

/** The tasks' ids in the order in which they started. Nothing starts until the program has submitted them all. */
async function startOrder(options, program) {
  const runtime = await open(options);
  const ran = listen(runtime, "task");
  await program(runtime);
  await runtime.close();
  return ran.toSorted((a, b) => a.startedAt - b.startedAt).map(({ id }) => id);
}

describe.for(POLICIES)("under %s", (policy) => {
  test.for(Object.keys(JOBS))("a request waits for about one of a job's %s on each worker", async (job) => {
    const order = await startOrder({ ...CPU, policy }, async (runtime) => {
      const [big, small, gate] = [runtime.scope(), runtime.scope(), new Gate(runtime)];
      times(2, () => gate.hold());
      await gate.reached(2);
      JOBS[job](big, pause);
      await new Promise(setImmediate);
      small.submit(pause, { x: blank(small, 1) }, {}, { id: "request" });
      await new Promise(setImmediate);
      gate.open();
    });
    expect(order.indexOf("request")).toBeLessThanOrEqual(2 + 2 * 2);
  });

  test("two jobs get equal time, not equal numbers of tasks", async () => {
    const order = await startOrder({ ...CPU, workers: 1, policy }, async (runtime) => {
      const submit = (scope, ms, id) => scope.submit(pause, { x: blank(scope, 1) }, { ms }, { id });
      times(8, (n) => submit(runtime, n % 2 ? 2 : 10, "warm-up"));
      await runtime.wait();
      const [slow, quick] = [runtime.scope(), runtime.scope()];
      times(10, () => submit(slow, 10, "slow"));
      times(50, () => submit(quick, 2, "quick"));
    });
    const slowOnes = order.slice(8, 38).filter((id) => id === "slow").length;
    expect(slowOnes).toBeGreaterThanOrEqual(3);
    expect(slowOnes).toBeLessThanOrEqual(10);
    expect(order.indexOf("quick")).toBeLessThan(8 + 3);
  });

  test("priority still goes before any scope's turn", async () => {
    const order = await startOrder({ ...CPU, workers: 1, policy }, (runtime) => {
      const [urgent, other] = [runtime.scope(), runtime.scope()];
      other.submit(pause, { x: blank(other, 1) }, {}, { id: "other" });
      times(5, () => urgent.submit(pause, { x: blank(urgent, 1) }, {}, { priority: 1 }));
    });
    expect(order.at(-1)).toBe("other");
  });

  describeGpu("on a GPU", () => {
    const setUps = [
      ["independent tasks", GPU],
      ["chains", GPU],
      ["chains", BOTH],
    ];
    test.for(setUps)("a request waits for about a window of a job's %s", async ([job, devices]) => {
      const order = await startOrder({ ...devices, policy }, (runtime) => {
        const [big, small] = [runtime.scope(), runtime.scope()];
        JOBS[job](big, affine, "gpu");
        small.submit(affine, { x: blank(small, 1) }, {}, { id: "request", on: "gpu" });
      });
      expect(order.indexOf("request")).toBeLessThanOrEqual(4);
    });
  });
});

test("a scope does not pay for long tasks that it ran while nobody else was waiting", async () => {
  const order = await startOrder({ ...CPU, workers: 1 }, async (runtime) => {
    const [early, late] = [runtime.scope(), runtime.scope()];
    const submit = (scope, ms, id?) => scope.submit(pause, { x: blank(scope, 1) }, { ms }, { id });
    await Promise.all([submit(late, 1), ...times(3, () => submit(early, 100))].map(({ done }) => done));
    await times(60, () => submit(late, 1))[2].done;
    submit(late, 1, "marker").cancel();
    submit(early, 1, "request");
  });
  expect(order.indexOf("request") - order.indexOf("marker")).toBeLessThanOrEqual(4);
});

test("a read does not wait behind another scope's copies", async () => {
  const runtime = await open(CPU);
  const [big, small] = [runtime.scope(), runtime.scope()];
  const [source, own] = [runtime.buffer(ints(KiB)), small.buffer(ints(1))];
  // A slow loop would have its first copies started before the read exists. One task releases them all together.
  const touch = defineKernel({ name: "touch", buffers: { x: slot("readwrite"), y: slot("readwrite") }, cpu() {} });
  const gate = new Gate(runtime);
  gate.hold(source);
  runtime.submit(touch, { x: source, y: own });
  await gate.reached();
  const transfers = listen(runtime, "transfer");
  times(100, () => big.copy(source, blank(big, KiB)));
  const read = small.read(own);
  gate.open();
  await Promise.all([read, big.wait()]);
  const reading = transfers.findLastIndex(({ buffer }) => buffer === own.name);
  expect(reading).toBeOneOf([0, 1, 2]);
});

test("taking turns does not leave so many scopes half done that memory runs out", async () => {
  const runtime = await open({ ...CPU, workers: 1, hostMemory: 64 * KiB, spill: false });
  const stage = defineKernel({
    name: "stage",
    buffers: { x: slot("read"), y: slot("write") },
    cpu: ({ x, y }) => y.set(x),
  });
  const requests = times(100, () => {
    const scope = runtime.scope();
    const [first, second] = [blank(scope, KiB), blank(scope, KiB)];
    scope.submit(pause, { x: first });
    scope.submit(stage, { x: first, y: second });
    scope.submit(pause, { x: second });
    return scope.close();
  });
  await Promise.all(requests);
  expect(runtime.stats().tasks).toMatchObject({ done: 300, failed: 0 });
});
