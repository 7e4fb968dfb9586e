import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { listen, times } from "../../runtime/test/support.js";
import { idsOf, MB, POLICIES, simulate, sketch } from "./support.js";

const update = sketch("update", { x: "readwrite" });
const produce = sketch("produce", { x: "write" });
const consume = sketch("consume", { x: "read", y: "readwrite" });
const NO_WORKERS = { cpu: { workers: 0 } };
const gpus = (count) => ({ gpus: [{ count }], ...NO_WORKERS });

describe.each(POLICIES)("%s", (policy) => {
  test.each([
    ["a GPU", gpus(1)],
    ["a worker", { gpus: [], cpu: { workers: 1 } }],
  ])("runs higher priorities first on %s", (_, machine) => {
    const { simulation, ran, onHost } = simulate(machine, { policy });
    const priorities = times(300, (i) => ((i * 7919) % 300) - 100);
    for (const priority of priorities) simulation.submit(update, { x: onHost() }, {}, { id: `${priority}`, priority });
    simulation.run();
    expect(idsOf(ran).map(Number)).toEqual(priorities.toSorted((a, b) => b - a));
  });

  test("runs the many successors of one task by priority", () => {
    const { simulation, ran, onHost } = simulate(gpus(1), { policy });
    const after = [simulation.submit(update, { x: onHost() }, {}, { id: "99" })];
    times(20, (priority) => simulation.submit(update, { x: onHost() }, {}, { id: `${priority}`, priority, after }));
    simulation.run();
    expect(idsOf(ran).map(Number)).toEqual([99, ...times(20, (i) => 19 - i)]);
  });

  test("does not let a chain overtake a task of higher priority", () => {
    const { simulation, ran, onHost } = simulate(gpus(1), { policy });
    const x = onHost();
    simulation.submit(update, { x }, {}, { id: "first", priority: 2 });
    simulation.submit(update, { x }, {}, { id: "third" });
    simulation.submit(update, { x: onHost() }, {}, { id: "second", priority: 1 });
    simulation.run();
    expect(idsOf(ran)).toEqual(["first", "second", "third"]);
  });

  test("obeys `on`", () => {
    const { simulation, ran, onHost } = simulate({ gpus: [{ count: 2 }] }, { policy });
    const xs = times(4, () => onHost());
    const places = times(36, (i) => ["cpu", "gpu0", "gpu1"][i % 3]);
    for (const [i, on] of places.entries()) simulation.submit(update, { x: xs[i % 4] }, {}, { id: `${i}`, on });
    simulation.run();
    expect(ran.toSorted((a, b) => a.id - b.id).map(({ device }) => device)).toEqual(places);
  });

  test.each([true, false])("shares a wide graph evenly between two equal GPUs (calibrated: %s)", (calibrated) => {
    const { simulation, onHost } = simulate(gpus(2), { policy, calibrated });
    for (let i = 0; i < 100; i++) simulation.submit(update, { x: onHost() }, { work: 1e10 });
    const [first, second] = simulation.run().devices;
    expect(Math.min(first.tasks, second.tasks)).toBeGreaterThanOrEqual(40);
  });

  test("gets through a long chain beside many tasks in random order", () => {
    const { simulation, blank } = simulate({ gpus: [], cpu: { workers: 2 } }, { policy });
    const [x, y] = [blank(4), blank(4)];
    const look = sketch("look", { y: "read" }, ["cpu"]);
    for (let i = 0; i < 10_000; i++) {
      simulation.submit(update, { x }, { work: 1 });
      simulation.submit(look, { y }, { work: 1 }, { priority: (i * 7919) % 1000 });
    }
    expect(simulation.run().tasks).toBe(20_000);
  });
});

test.each([
  ["data-aware", "gpu0"],
  ["locality", "gpu1"],
])("%s sends a task with a large input on gpu0 and its result on gpu1 to %s", (policy, device) => {
  const { simulation, ran, blank } = simulate(gpus(2), { policy, window: 1 });
  const [x, y] = [blank(8 * MB), blank()];
  simulation.submit(produce, { x }, {}, { on: "gpu0" });
  simulation.submit(produce, { x: y }, {}, { on: "gpu1" });
  simulation.run();
  // Each GPU has a task of its own to come, so neither needs to steal.
  simulation.submit(consume, { x, y }, {}, { id: "placed" });
  for (const on of ["gpu0", "gpu1"]) simulation.submit(produce, { x: blank() }, { work: 1e12 }, { on });
  simulation.run();
  expect(ran.find(({ id }) => id === "placed").device).toBe(device);
});

describe("auto", () => {
  test("keeps the submission order on a lone GPU, chains included", () => {
    const { simulation, ran, onHost } = simulate();
    const xs = times(5, () => onHost());
    const order = [0, 1, 0, 0, 2, 3, 1, 4, 4, 4, 4, 4, 4, 2, 0];
    for (const [i, at] of order.entries()) simulation.submit(update, { x: xs[at] }, { work: 1e11 }, { id: `${i}` });
    simulation.run();
    expect(idsOf(ran)).toEqual(order.map((_, i) => `${i}`));
  });

  test("starts the critical path first", () => {
    const { simulation, onHost } = simulate({ gpus: [], cpu: { workers: 2 } });
    for (let i = 0; i < 10; i++) simulation.submit(update, { x: onHost() });
    const x = onHost();
    for (let i = 0; i < 10; i++) simulation.submit(update, { x });
    const { makespan, lowerBound } = simulation.run();
    expect(makespan / lowerBound).toBeLessThan(1.01);
  });

  test("runs consumers before more producers when memory is short", () => {
    const { simulation, blank } = simulate(gpus(1), { gpuMemory: 16 * MB });
    const [xs, y] = [times(100, () => blank()), blank(4)];
    const fold = sketch("fold", { x: "read", y: "commute" });
    for (const x of xs) simulation.submit(produce, { x });
    for (const x of xs) simulation.submit(fold, { x, y });
    for (const x of xs) x.dispose();
    expect(simulation.run().bytesMoved).toBe(0);
  });

  test("holds the workers back when a GPU cannot keep up and the host is short", () => {
    const { simulation, blank } = simulate({ cpu: { workers: 2 } }, { hostMemory: 32 * MB });
    const xs = times(200, () => blank());
    for (const x of xs) simulation.submit(produce, { x }, { work: 1 }, { on: "cpu" });
    for (const x of xs) simulation.submit(consume, { x, y: blank(4) }, { work: 1e11 }, { on: "gpu" });
    for (const x of xs) x.dispose();
    simulation.run();
    expect(simulation.stats().disk.bytesIn).toBe(0);
  });

  test.each([true, false])("keeps tiny tasks off the GPU (calibrated: %s)", (calibrated) => {
    const { simulation, onHost } = simulate({}, { calibrated });
    const xs = times(50, () => onHost(16));
    for (let i = 0; i < 2000; i++) simulation.submit(update, { x: xs[i % 50] }, { work: 4 });
    expect(simulation.run().devices.map(({ tasks }) => tasks)).toEqual([0, 2000]);
  });

  test("leaves a tiny task on the GPU when it stands between two large ones", () => {
    const { simulation, blank } = simulate();
    const [x, scalar] = [blank(), blank(4)];
    for (let i = 0; i < 20; i++) {
      simulation.submit(consume, { x, y: scalar });
      simulation.submit(update, { x: scalar }, { work: 1 });
      simulation.submit(consume, { x: scalar, y: x });
    }
    expect(simulation.run().bytesMoved).toBe(0);
  });

  test("gives tiny tasks to the GPU while the workers are held up", () => {
    const { simulation, ran, onHost } = simulate({ cpu: { workers: 1 } });
    simulation.submit(update, { x: onHost() }, { work: 1e11 }, { on: "cpu", id: "long" });
    simulation.submit(update, { x: onHost() }, {}, { on: "gpu", id: "short" });
    simulation.submit(update, { x: onHost(4) }, { work: 1 }, { id: "tiny" });
    simulation.run();
    expect(ran.map(({ id }) => id)).toEqual(["short", "tiny", "long"]);
  });

  test.each([true, false])("beats each device alone on a mix of tasks (calibrated: %s)", (calibrated) => {
    const [serial, wide] = ["serial", "wide"].map((name) =>
      defineKernel({
        name,
        buffers: { x: { access: "write", type: "f32" } },
        cpu: () => {},
        gpu: { each: "x", wgsl: "" },
      }),
    );
    const timeOn = (count, workers) => {
      const { simulation, blank } = simulate(
        {
          gpus: [{ count, kernels: { serial: [[4, 20]], wide: [[MB, 0.5]] } }],
          cpu: { workers, kernels: { serial: [[4, 2]], wide: [[MB, 200]] } },
        },
        { calibrated },
      );
      for (let i = 0; i < 100; i++) {
        simulation.submit(serial, { x: blank(4) });
        simulation.submit(wide, { x: blank() });
      }
      return simulation.run().makespan;
    };
    expect(timeOn(1, 14)).toBeLessThan(0.1 * Math.min(timeOn(1, 0), timeOn(0, 14)));
  });

  test("lets workers steal from a GPU only when they would finish first", () => {
    const stolenFrom = (count) => {
      const { simulation, onHost } = simulate({ gpus: [{ gflops: 1000 }], cpu: { workers: 4, gflops: 20 } });
      for (let i = 0; i < count; i++) simulation.submit(update, { x: onHost(4) });
      const { devices, makespan } = simulation.run();
      expect(makespan).toBeLessThan(count * 1.02e-3);
      return devices[1].tasks;
    };
    expect(stolenFrom(40)).toBe(0);
    expect(stolenFrom(400)).toBeGreaterThanOrEqual(20);
  });

  test("lets workers steal no task whose input the link must carry anyway", () => {
    const stolenWith = (readers) => {
      const { simulation, onHost, blank } = simulate({ gpus: [{}], cpu: { workers: 8, gflops: 5 } });
      const onGpu = sketch("on GPU", { x: "read", y: "readwrite" }, ["gpu"]);
      for (const x of times(64, () => onHost(128 * MB))) {
        simulation.submit(consume, { x, y: blank(4) }, { work: 1e8 });
        if (readers > 1) simulation.submit(onGpu, { x, y: blank(4) }, { work: 1e8 });
      }
      return simulation.run().devices[1].tasks;
    };
    expect(stolenWith(1)).toBeGreaterThan(8);
    expect(stolenWith(2)).toBe(0);
  });

  test("moves chains to an idle GPU when one has them all", () => {
    const { simulation, blank } = simulate(gpus(2));
    const xs = times(8, () => blank());
    for (const x of xs) simulation.submit(produce, { x }, {}, { on: "gpu0" });
    simulation.run();
    for (let i = 0; i < 400; i++) simulation.submit(update, { x: xs[i % 8] }, { work: 1e10 });
    const { devices, bytesMoved } = simulation.run();
    expect(devices[1].tasks).toBeGreaterThanOrEqual(0.4 * 400);
    expect(bytesMoved).toBeLessThanOrEqual(20 * MB);
  });
});

describe("a user's policy", () => {
  function runWith(policy) {
    const { simulation, ran, onHost } = simulate(gpus(1), { policy });
    const warnings = listen(simulation, "warning");
    for (const id of ["a", "b", "c"]) simulation.submit(update, { x: onHost() }, {}, { id });
    simulation.run();
    return { order: idsOf(ran), warnings: warnings.map(({ message }) => message) };
  }

  test("decides the order", () => {
    const stack = [];
    const newestFirst = () => ({ ready: (task) => stack.push(task), next: () => stack.pop() });
    expect(runWith(newestFirst)).toEqual({ order: ["c", "b", "a"], warnings: [] });
  });

  test.each([
    ["throws", () => expect.unreachable("no idea"), "no idea"],
    ["makes a task up", () => ({}), "not offered"],
  ])("is replaced if it %s", (_, next, cause) => {
    const { order, warnings } = runWith(() => ({ ready() {}, next }));
    expect(order).toEqual(["a", "b", "c"]);
    expect(warnings).toEqual([expect.stringContaining(cause)]);
  });

  test("that never places a task is an error, not a hang", () => {
    expect(() => runWith(() => ({ ready() {}, next() {} }))).toThrow(expect.objectContaining({ code: "STALLED" }));
  });
});
