// The conformance suite: the rules that the Executor and Link interfaces state, held on every back end. A new back end
// adds a line to BACK_ENDS.
import { defineKernel } from "@millrace/library";
import { commit, isPending, release, reserve, Residency, WAIT, wholeRegion } from "@millrace/memory";
import { Operand, Task } from "@millrace/scheduler";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { settingsOf } from "../packages/runtime/src/api/options.js";
import { Hardware } from "../packages/runtime/src/engine/hardware.js";
import { Device } from "../packages/scheduler/src/core/device.js";
import { ScheduledJob } from "../packages/scheduler/src/dispatch/job.js";
import { DescribedMachine } from "../packages/simulator/src/described-machine.js";
import { completeMachine } from "../packages/simulator/src/machine-description.js";
import { Network } from "../packages/simulator/src/workflow/network.js";
import { modelEnvironment } from "./support/cuda/environment.js";
import { describeWebGpu, fastGpuApi, fastWebGpu } from "./support/gpu.js";

async function real(options) {
  const hardware = await Hardware.open(settingsOf(options));
  onTestFinished(() => hardware.close());
  const advance = async () => {
    hardware.flush();
    await new Promise(setImmediate);
    hardware.poll();
  };
  return { ...hardware, advance };
}

/** The run's own card if it has one, and otherwise the model of the driver. */
function cuda() {
  if (fastGpuApi !== "cuda") for (const [name, value] of Object.entries(modelEnvironment())) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  return real({ gpuApi: "cuda", workers: 0 });
}

const webGpu = () => real({ gpuApi: "webgpu", gpus: [fastWebGpu], workers: 0 });

function virtual({ topology, executors, timeline }) {
  return { topology, executors, advance: () => expect(timeline.advance(), "something is due to happen").toBe(true) };
}

const WORKFLOW = { processors: [{ name: "P", kind: "cpu" }], runSeconds: () => 1, linkSpeed: () => 1 };

/** The executor under test is the first that `open` gives. One that `computes` runs kernels, which can fail. */
const BACK_ENDS = [
  { name: "CPU workers", computes: true, open: () => real({ gpus: "none", workers: 2 }) },
  { name: "WebGPU", computes: true, needsWebGpu: true, open: webGpu },
  { name: "CUDA", computes: true, open: cuda },
  { name: "a virtual GPU", open: () => virtual(new DescribedMachine(completeMachine())) },
  { name: "virtual workers", open: () => virtual(new DescribedMachine(completeMachine({ version: 1, gpus: [] }))) },
  { name: "a workflow's node", runsAnything: true, open: () => virtual(new Network(WORKFLOW)) },
];

const FAILING = 13;
const buffers = { y: { access: "readwrite", type: "u32" } };
/** The result shows which jobs ran, and in what order. */
const append = defineKernel({
  name: "append",
  buffers,
  params: { digit: "u32" },
  cpu({ y }, { digit }) {
    if (digit === 13) throw new Error("unlucky");
    y[0] = 10 * y[0] + digit;
  },
  gpu: {
    each: "y",
    canFail: true,
    wgsl: `if (params.digit == ${FAILING}u) { fail(1u); } else { y[i] = 10u * y[i] + params.digit; }`,
  },
});

/** Plays the core's part by hand, so that the executor is tested and not the scheduler. */
async function bench(open) {
  const { topology, executors, advance } = await open();
  const [executor] = executors;
  const [device] = Device.allOf(executors, topology);
  /** Of each job's report and each transfer's. */
  const log = [];
  const residency = new Residency(topology, {
    order: "planned",
    recomputeInstead: () => false,
    onTransferred: (transfer) => log.push({ transfer }),
  });
  const letGo = (job) => release(job.operands, append.modes, job.replicas);
  executor.attach({
    finished(job, outcome, startedAt, endedAt) {
      log.push({ job, outcome, startedAt, endedAt });
      if (outcome === "done") commit(job.operands[0], job.replicas[0]);
      letGo(job);
    },
    upcomingPrograms: () => [],
  });
  const until = async (isOver) => {
    while (!isOver()) await advance();
  };
  const reportOf = (job) => log.find((entry) => entry.job === job);
  return {
    executor,
    log,
    reportOf,
    reported: (...jobs) => until(() => jobs.every(reportOf)),
    counter: (origin = { kind: "fill", pattern: [1, 1] }) => Object.assign(new Operand("y", "u32", [1]), { origin }),
    async launch(y, digit, { lane = 0, follows = false, joins = false } = {}) {
      const replicas = reserve(residency, executor.space, [y], append.modes, 0);
      if (!executor.traits.awaitsInputs) await until(() => replicas[0].state !== "arriving");
      const job = new ScheduledJob(new Task(append.work, [y], [digit]), device, [y], replicas, 0);
      if (executor.traits.awaitsInputs) job.options = { follows, joins, isOpen: true, timed: !joins, wanted: [] };
      const before = log.length;
      executor.launch(job, lane);
      expect(log, "nothing is reported from inside launch").toHaveLength(before);
      return job;
    },
    /** Takes back what can be, out of these newest jobs of lane 0, and returns the others. */
    recall(jobs) {
      const kept = jobs.length - executor.recall(0);
      jobs.slice(kept).forEach(letGo);
      return jobs.slice(0, kept);
    },
    async read(y) {
      const { memory } = topology.programHost;
      let source;
      await until(() => (source = residency.stridedSourceFor(y, memory)) !== WAIT);
      if (isPending(source)) throw source;
      const [array, done] = [new Uint32Array(1), vi.fn()];
      const target = { space: memory, region: wholeRegion({ kind: "array", array }, [1]) };
      residency.transfers.copy(y, source, target, [1], undefined, done);
      expect(done, "no transfer is reported from inside start").not.toHaveBeenCalled();
      await until(() => done.mock.calls.length > 0);
      return array[0];
    },
  };
}

function conformance({ open, computes = false, runsAnything = false }) {
  test.skipIf(runsAnything)("refuses a program without a body for it, or an operand too large, by name", async () => {
    const { executor, counter } = await bench(open);
    const { id, maxBufferBytes } = executor.label;
    expect(executor.refusal(append.program, [counter()])).toBeUndefined();
    expect(executor.refusal({ ...append.program, cpu: undefined, gpu: undefined }, [])).toContain(id);
    expect(executor.refusal(append.program, [{ name: "vast", bytes: 2 * maxBufferBytes }])).toMatch(`that ${id} can`);
  });

  test("runs each lane's jobs in order, and reports each once and in order", async () => {
    const { executor, counter, launch, reported, log, read } = await bench(open);
    const lanes = [0, executor.traits.lanes - 1].map((lane) => ({ lane, y: counter(), jobs: [] }));
    for (const digit of [2, 3, 4, 5]) {
      for (const { lane, y, jobs } of lanes) jobs.push(await launch(y, digit, { lane, follows: digit > 2 }));
    }
    await reported(...lanes.flatMap(({ jobs }) => jobs));
    for (const { y, jobs } of lanes) {
      if (computes) expect(await read(y)).toBe(12345);
      const reports = log.filter(({ job }) => jobs.includes(job));
      expect(reports.map(({ job, outcome }) => [jobs.indexOf(job), outcome])).toEqual(
        jobs.map((_, at) => [at, "done"]),
      );
      for (const { startedAt, endedAt } of reports) expect(endedAt).toBeGreaterThanOrEqual(startedAt);
    }
  });

  test("reports jobs that share a launch one by one", async () => {
    const { executor, counter, launch, reported, log, read } = await bench(open);
    const y = counter();
    const joins = executor.traits.batchSize > 1;
    const jobs = [await launch(y, 2), await launch(y, 3, { follows: true, joins })];
    await reported(...jobs);
    expect(log.filter(({ job }) => job).map(({ job }) => jobs.indexOf(job))).toEqual([0, 1]);
    if (computes) expect(await read(y)).toBe(123);
  });

  test("reports a job only after the transfer of its input", async () => {
    const { counter, launch, reported, log } = await bench(open);
    await reported(await launch(counter(), 2));
    expect(log.map(({ outcome = "transfer" }) => outcome)).toEqual(["transfer", "done"]);
  });

  test("recalls only its newest jobs, and only if it says it can, and never reports those", async () => {
    const { executor, counter, launch, recall, reported, log, read } = await bench(open);
    const y = counter();
    await reported(await launch(y, 2));
    const kept = recall([await launch(y, 3), await launch(y, 4, { follows: true })]);
    expect(kept).toHaveLength(executor.traits.canRecall ? 0 : 2);
    await reported(await launch(y, 5, { follows: kept.length > 0 }));
    expect(log.flatMap(({ job }) => job?.params ?? [])).toEqual(kept.length > 0 ? [2, 3, 4, 5] : [2, 5]);
    if (computes) expect(await read(y)).toBe(kept.length > 0 ? 12345 : 125);
  });

  test("runs a program again after releasing it", async () => {
    const { executor, counter, launch, reported, reportOf, read } = await bench(open);
    const y = counter();
    await reported(await launch(y, 2));
    executor.release(append.program);
    const again = await launch(y, 3);
    await reported(again);
    expect(reportOf(again).outcome).toBe("done");
    if (computes) expect(await read(y)).toBe(123);
  });

  if (!computes) return;

  test("runs no job that follows a failed one, and then goes on", async () => {
    const { counter, launch, recall, reported, reportOf, read } = await bench(open);
    const y = counter();
    await reported(await launch(y, 2));
    const [failing, follower] = [await launch(y, FAILING), await launch(y, 3, { follows: true })];
    await reported(failing);
    expect(reportOf(failing).outcome).toMatchObject({ code: "KERNEL_FAILED" });
    const kept = recall([follower]);
    await reported(...kept);
    expect(kept.map((job) => reportOf(job).outcome)).toEqual(kept.map(() => "returned"));
    await reported(await launch(y, 4));
    expect(await read(y)).toBe(124);
  });

  test("returns a job whose input fails to arrive, if it takes jobs that early", async ({ skip }) => {
    const { executor, counter, launch, reported, reportOf } = await bench(open);
    skip(!executor.traits.awaitsInputs);
    const job = await launch(counter({ kind: "file", path: "no-such-file", offset: 0 }), 2);
    await reported(job);
    expect(reportOf(job).outcome).toBe("returned");
  });
}

for (const backEnd of BACK_ENDS)
  (backEnd.needsWebGpu ? describeWebGpu : describe)(backEnd.name, () => conformance(backEnd));
