import { defineKernel, record, type Recording, type Runtime } from "@millrace/library";
import { ONE_WORKER, smallBuffers } from "../data/empty-tasks.js";
import { liveBytes } from "../harness/live-bytes.js";
import { expectEqual, perTask, timeOnce, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const [PLAIN, RECORDED] = ["a task", "a task while recording"];
const [KEPT, EDGES, PATH] = ["memory for each recorded task", "dependencies kept", "tasks on the critical path"];
const LENGTH = 100;

const link = defineKernel({ name: "link", buffers: { x: { access: "readwrite", type: "f32" } }, cpu: () => {} });

/** Each task has finished before its successor is submitted, so that no `dependency` event tells of their edge. */
function chainsTrial(runtime: Runtime, chains: number): Trial {
  const buffers = smallBuffers(runtime, chains);
  let doneBefore = 0;
  return {
    prepare: () => (doneBefore = runtime.stats().tasks.done),
    async run() {
      for (let step = 0; step < LENGTH; step++) {
        for (const x of buffers) runtime.submit(link, { x });
        await runtime.wait();
      }
    },
    check: () => expectEqual(runtime.stats().tasks.done - doneBefore, chains * LENGTH, "the count of tasks done"),
  };
}

function arrowsOf(recording: Recording): number {
  const { traceEvents } = JSON.parse(recording.trace()) as { traceEvents: { ph: string }[] };
  return traceEvents.filter(({ ph }) => ph === "s").length;
}

export const recordingCosts: Workload = {
  name: "recording",
  summary: "what a recording of many empty tasks keeps, and what it costs",
  targets: [
    { claim: EDGES, of: EDGES, atLeast: 100 },
    { claim: PATH, of: PATH, atLeast: 100 },
    { claim: "time for each task, against that without a recording", of: RECORDED, over: PLAIN },
    { claim: KEPT, of: KEPT },
  ],
  async run(bench) {
    const chains = bench.size(1000, 10);
    const scale = perTask(chains * LENGTH);
    bench.note(
      `${chains} chains of ${LENGTH} empty tasks on one worker, with a wait after each step of all the chains.`,
    );
    await bench.withRuntime("chains", ONE_WORKER, async (runtime) => {
      const trial = chainsTrial(runtime, chains);
      await bench.time(PLAIN, trial, { scale });
      const recordRun = async (): Promise<Recording> => {
        const recording = record(runtime);
        await trial.run();
        recording.stop();
        return recording;
      };
      await bench.time(RECORDED, { ...trial, run: recordRun }, { scale });
      const before = liveBytes();
      const recording = await recordRun();
      bench.value(KEPT, "B", (liveBytes() - before) / (chains * LENGTH));
      bench.value(EDGES, "%", (100 * arrowsOf(recording)) / (chains * (LENGTH - 1)));
      bench.value(PATH, "%", (100 * recording.profile().criticalPath.tasks) / LENGTH);
      // The report uses the advice that has just been made, so its time is that of the page alone.
      for (const view of ["advice", "report"] as const)
        bench.value(`making the ${view}`, "ms", await timeOnce({ run: () => recording[view](), check() {} }));
    });
  },
};
