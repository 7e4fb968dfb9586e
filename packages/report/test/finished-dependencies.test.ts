import { createRuntime, createSimulation, defineKernel, record } from "@millrace/library";
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../runtime/test/schedules/random.js";
import { MOST_THROUGH_A_STEP } from "../src/task-graph.js";

const SIDE = 12;
const ACCESSES = ["read", "read", "write", "readwrite", "commute", "accumulate"];

const kernels = Object.fromEntries(
  ACCESSES.map((access) => {
    const x = { access, type: "f32", ...(access === "accumulate" && { reduce: "sum" }) };
    return [access, defineKernel({ name: access, buffers: { x }, cpu: () => {} })];
  }),
);

const thrice = defineKernel({
  name: "thrice",
  buffers: { x: { access: "readwrite", type: "f32" } },
  expand(scope, { x }) {
    for (const row of [0, 1, 2]) scope.submit(kernels.readwrite, { x: x.tiles([SIDE / 3, SIDE]).at(row, 0) });
  },
});

/** For each task, all those that it comes after by the trace's arrows, directly or not. */
function ancestorsIn(recording) {
  const { traceEvents } = JSON.parse(recording.trace());
  const slices = traceEvents.filter(({ cat }) => cat === "kernel");
  const taskAt = ({ pid, tid, ts }) =>
    slices.find((slice) => slice.pid === pid && slice.tid === tid && slice.ts <= ts && ts <= slice.ts + slice.dur).args;
  const ends = traceEvents.filter(({ cat }) => cat === "dependency").map(taskAt);
  const ancestors = {};
  for (const { id } of slices.map(({ args }) => args).toSorted((a, b) => a.index - b.index)) {
    const parents = ends.filter((_, at) => at % 2 === 0 && ends[at + 1].id === id).map((parent) => parent.id);
    ancestors[id] = [...new Set(parents.flatMap((parent) => [parent, ...ancestors[parent]]))].toSorted();
  }
  return ancestors;
}

/** Submits the seed's program. What has been submitted is run to its end after this share of the calls. */
function play(seed, pausing) {
  const [random, pauses] = [new Random(seed), new Random(-seed)];
  const simulation = createSimulation({ machine: { version: 1, gpus: [], cpu: { memoryGBps: 1e-3 } } });
  const recording = record(simulation);
  const wholes = [0, 1].map(() => simulation.buffer({ type: "f32", shape: [SIDE, SIDE] }));
  const earlier = [];
  const anyView = () => {
    const [whole, rows] = [random.pick(wholes), random.pick([3, 4, 6, SIDE])];
    return whole.tiles([rows, SIDE]).at(random.between(0, SIDE / rows - 1), 0);
  };
  for (let call = 0; call < 24; call++) {
    const options = { id: `t${call}`, after: earlier.length > 0 && random.chance(0.2) ? [random.pick(earlier)] : [] };
    const kind = random.between(0, 9);
    if (kind === 0) earlier.push(simulation.submit(thrice, { x: random.pick(wholes) }, {}, options));
    else if (kind === 1) earlier.push(simulation.copy(wholes[0], wholes[1]));
    else earlier.push(simulation.submit(kernels[random.pick(ACCESSES)], { x: anyView() }, {}, options));
    if (pauses.chance(pausing)) simulation.run();
  }
  simulation.run();
  return ancestorsIn(recording);
}

test("a recording has the same dependencies, however early its tasks finish", () => {
  for (let seed = 1; seed <= 20; seed++) {
    const whole = play(seed, 0);
    expect(Object.values(whole).flat().length).toBeGreaterThan(24);
    for (const pausing of [0.3, 1]) expect(play(seed, pausing), `seed ${seed}`).toEqual(whole);
  }
});

test("chains whose tasks end as fast as they are submitted keep every edge", async () => {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
  onTestFinished(() => runtime.close());
  const recording = record(runtime);
  const buffers = Array.from({ length: 20 }, () => runtime.buffer({ type: "f32", shape: [1] }));
  for (let turn = 0; turn < 50; turn++) {
    for (const x of buffers) runtime.submit(kernels.readwrite, { x });
    await runtime.wait();
  }
  expect(JSON.parse(recording.trace()).traceEvents.filter(({ ph }) => ph === "s")).toHaveLength(20 * 49);
  expect(recording.profile().criticalPath.tasks).toBe(50);
});

test("recordings that overlap each keep their own part, with the tasks that were pending at its start", () => {
  const simulation = createSimulation();
  const x = simulation.buffer({ type: "f32", shape: [1] });
  const submit = () => simulation.submit(kernels.readwrite, { x });
  const first = record(simulation);
  submit();
  const second = record(simulation);
  submit();
  simulation.run();
  first.stop();
  submit();
  simulation.run();
  expect([first, second].map((recording) => recording.profile().criticalPath.tasks)).toEqual([2, 3]);
});

test("tasks that only share the room for halo tiles do not depend on each other", () => {
  const simulation = createSimulation();
  const recording = record(simulation);
  for (let task = 0; task < 6; task++) {
    const whole = simulation.buffer({ type: "f32", shape: [SIDE] });
    simulation.submit(kernels.read, { x: whole.tiles([SIDE / 2], { halo: 1 }).at(0) });
    simulation.run();
  }
  expect(recording.profile().criticalPath.tasks).toBe(1);
});

test("many tasks that come after the same many others do not have an edge for each pair", () => {
  const simulation = createSimulation();
  const recording = record(simulation);
  const submit = (after) =>
    simulation.submit(kernels.write, { x: simulation.buffer({ type: "f32", shape: [1] }) }, {}, { after });
  const earlier = Array.from({ length: 200 }, () => submit([]));
  simulation.run();
  for (let task = 0; task < 200; task++) submit(earlier);
  simulation.run();
  expect(JSON.parse(recording.trace()).traceEvents.filter(({ ph }) => ph === "s")).toHaveLength(
    200 * MOST_THROUGH_A_STEP,
  );
  expect(recording.profile().criticalPath.tasks).toBe(2);
});
