import { cholesky, matmul } from "@millrace/kernels";
import { createSimulation, defineKernel, record } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { Random } from "../../runtime/test/schedules/random.js";

// A simulation stands for the real machine here, so that predictions can be held against reruns without a clock.

const SLOTS = { from: { access: "read", type: "f32" }, to: { access: "readwrite", type: "f32" } };
/** At the 30 GFLOP/s of a simulated worker. */
const taking = (name) =>
  defineKernel({ name, buffers: SLOTS, params: { ms: "f64" }, cost: "3e7 * params.ms", cpu() {} });
const [work, other] = ["work", "other"].map(taking);
const tiny = defineKernel({ name: "tiny", buffers: { x: SLOTS.to }, gpu: { each: "x", wgsl: "x[i] += 1.0;" } });

const CPU = { machine: { version: 1, gpus: [] } };
const onGpu = (gpu, more = {}) => ({ machine: { version: 1, gpus: [gpu], cpu: { workers: 0 } }, ...more });
const onAgents = (count) => ({
  machine: { version: 1, gpus: [], cpu: { workers: 0 }, agents: [{ name: "a", count, gpus: [], cpu: { workers: 2 } }] },
});
const cells = (simulation, count) =>
  Array.from({ length: count }, () => simulation.buffer({ type: "f32", shape: [1] }));

function fanOut(simulation, shortMs = 10) {
  const [first, second, ...rest] = cells(simulation, 142);
  simulation.submit(other, { from: first, to: second }, { ms: 100 });
  for (const to of rest) simulation.submit(work, { from: second, to }, { ms: shortMs });
}

function product(simulation, side = 8192) {
  const [a, b, c] = ["a", "b", "c"].map((name) => simulation.hostArray({ name, type: "f32", shape: [side, side] }));
  simulation.submit(matmul, { a, b, c }, { tile: side / 4, tensorCores: 0 });
  simulation.output(c);
}

function factorisation(simulation) {
  const a = simulation.hostArray({ type: "f32", shape: [8192, 8192] });
  simulation.submit(cholesky, { a }, { tile: 1024 });
  simulation.output(a);
}

function tinyTasks(simulation) {
  const [x] = cells(simulation, 1);
  for (let task = 0; task < 2000; task++) simulation.submit(tiny, { x });
}

function sweeps(simulation) {
  const buffers = Array.from({ length: 16 }, () => simulation.buffer({ type: "f32", shape: [2 ** 22] }));
  for (let task = 0; task < 64; task++)
    simulation.submit(work, { from: buffers[task % 16], to: buffers[(task + 1) % 16] }, { ms: 4 });
}

function play(options, program) {
  const simulation = createSimulation(options);
  const recording = record(simulation, { simulated: true });
  program(simulation);
  return { recording, ms: 1000 * simulation.run().makespan };
}

const all = ({ helpful, unhelpful }) => [...helpful, ...unhelpful];

describe("a prediction is within 10% of a rerun", () => {
  const slowLinks = { api: "cuda", uploadGBps: 4, downloadGBps: 4 };
  test.each([
    ["workers", CPU, fanOut],
    ["window", onGpu({ api: "cuda" }, { window: 1 }), product],
    ["window", onGpu({ api: "webgpu" }, { window: 1 }), product],
    ["gpuMemory", onGpu(slowLinks, { gpuMemory: "48MiB" }), factorisation],
    ["hostMemory", { ...CPU, hostMemory: "64MiB" }, sweeps],
    ["coalesce", onGpu({ api: "webgpu" }), tinyTasks],
    ["gpu", onGpu({ api: "cuda", gflops: 5000 }), product, onGpu({ api: "cuda", gflops: 5000, count: 2 })],
    ["links", onGpu(slowLinks), product, onGpu({ api: "cuda", uploadGBps: 8, downloadGBps: 8 })],
    ["agent", onAgents(2), fanOut, onAgents(3)],
    ["kernel", CPU, fanOut, CPU, (simulation) => fanOut(simulation, 5)],
  ])("%s, case %#", (change, options, program, changedOptions, changedProgram = program) => {
    const { recording, ms } = play(options, program);
    const { helpful, replayedMs } = recording.advice();
    const prediction = helpful.find((each) => each.change === change);
    const rerun = play(changedOptions ?? { ...options, ...prediction.options }, changedProgram);
    expect(rerun.ms).toBeLessThan(0.9 * ms);
    expect(Math.abs(replayedMs / ms - 1)).toBeLessThan(0.1);
    expect(Math.abs(prediction.predictedMs / rerun.ms - 1)).toBeLessThan(0.1);
  });
});

test("a long task and then many short ones get as many workers as can be busy", () => {
  const { recording } = play(CPU, fanOut);
  const [best] = recording.advice().helpful;
  expect(best).toMatchObject({ flag: "--workers 140", options: { workers: 140 }, isAvailable: true });
  expect(best.predictedMs).toBeCloseTo(110, 0);
  expect(recording.profile().limit.cause).toBe("device");
  expect(recording.report()).toContain("<code>--workers 140</code> or <code>workers: 140</code>");
});

test("a change that a flag makes goes before one that takes faster code", () => {
  const { helpful } = play(onGpu({ api: "cuda", gflops: 10_000 }, { window: 1 }), product).recording.advice();
  expect(helpful[0].flag).toBe("--window 2");
  expect(helpful.find(({ change }) => change === "kernel").gain).toBeGreaterThan(helpful[0].gain);
});

test("a chain is not told to add devices", () => {
  const { recording } = play(CPU, (simulation) => {
    const [from, to] = cells(simulation, 2);
    for (let task = 0; task < 20; task++) simulation.submit(work, { from, to }, { ms: 5 });
  });
  const { helpful, unhelpful } = recording.advice();
  expect(helpful.map(({ summary }) => summary)).toEqual(["work twice as fast"]);
  expect(unhelpful).toMatchObject([{ change: "workers", gain: expect.closeTo(0, 2) }]);
});

test("a recording that begins while a disposed buffer's tile is being gathered can be replayed", () => {
  const simulation = createSimulation(CPU);
  const [from] = cells(simulation, 1);
  const whole = simulation.buffer({ type: "f32", shape: [8, 8] });
  const tile = whole.tiles([4, 4]).at(0, 0);
  simulation.submit(work, { from, to: tile }, { ms: 1 });
  simulation.run();
  tile.dispose();
  whole.dispose();
  const recording = record(simulation, { simulated: true });
  fanOut(simulation);
  simulation.run();
  expect(recording.advice().helpful[0].flag).toBe("--workers 140");
});

test("a program's own policy never sees a replay's tasks", () => {
  let offered = 0;
  const policy = () => {
    const ready = [];
    return { ready: (task) => (offered++, ready.push(task)), next: () => ready.shift() };
  };
  const { recording } = play({ ...CPU, policy }, fanOut);
  expect(recording.advice().helpful[0].flag).toBe("--workers 140");
  expect(offered).toBe(141);
});

test("graphs of tiles, halos, copies and groups replay in about their own time, and under every change", () => {
  const accesses = ["read", "write", "readwrite", "commute", "accumulate"];
  const kernels = accesses.map((access) => {
    const y = { access, type: "f32", ...(access === "accumulate" && { reduce: "sum" }) };
    const gpu = { wgsl: "@compute @workgroup_size(1) fn main() {}", workgroups: [1] };
    return defineKernel({ name: access, buffers: { x: SLOTS.from, y }, cost: "2e9", cpu() {}, gpu });
  });
  for (let seed = 1; seed <= 25; seed++) {
    const random = new Random(seed);
    const gpu = { api: random.pick(["cuda", "webgpu"]), count: random.between(1, 2), gflops: 500, memory: "12MiB" };
    const machine = { version: 1, gpus: [gpu], cpu: { workers: random.between(0, 3), gflops: 200 } };
    const { recording, ms } = play({ machine }, (simulation) => {
      const source = { type: "f32", shape: [1024, 1024] };
      const wholes = [simulation.hostArray(source), simulation.buffer(source), simulation.buffer(source)];
      for (let call = 0; call < 40; call++) {
        const first = random.between(0, 2);
        const [from, to] = [wholes[first], wholes[(first + random.between(1, 2)) % 3]];
        const tileOf = (whole, options) =>
          whole.tiles([random.pick([256, 512]), 1024], options).at(random.between(0, 1), 0);
        const kind = random.between(0, 11);
        if (kind === 0) simulation.copy(from, to);
        else if (kind === 1) simulation.fill(tileOf(to), 1);
        else if (kind === 2) simulation.output(from);
        else if (kind === 3) simulation.stage(tileOf(from));
        else simulation.submit(random.pick(kernels), { x: tileOf(from, { halo: kind % 2 }), y: tileOf(to) });
      }
      for (const whole of wholes) whole.dispose();
    });
    const advice = recording.advice();
    expect(advice.withheld, `seed ${seed}`).toBeUndefined();
    expect(Math.abs(advice.replayedMs / ms - 1), `seed ${seed}`).toBeLessThan(0.3);
    const changes = all(advice).map(({ change }) => change);
    expect(changes, `seed ${seed}`).toEqual(expect.arrayContaining(["gpu", "window", "coalesce", "links", "kernel"]));
  }
});
