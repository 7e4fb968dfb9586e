import { defineKernel, type Runtime } from "@millrace/library";
import { chainedTask, emptyTasks, ONE_WORKER, smallBuffers } from "../data/empty-tasks.js";
import { liveBytes } from "../harness/live-bytes.js";
import { expectEqual, perTask } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const FEW = "a tenth of the tasks";
const ALL = "all the tasks";
const WAITING = "memory for each waiting task";

const hold = defineKernel({
  name: "hold",
  buffers: { gate: { access: "read", type: "i32" }, held: { access: "readwrite", type: "f32" } },
  cpu: ({ gate }) => void Atomics.wait(gate, 0, 0),
});

async function bytesForEachWaitingTask(runtime: Runtime, tasks: number): Promise<number> {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const [a, b, c] = smallBuffers(runtime, 3);
  const before = liveBytes();
  try {
    runtime.submit(hold, { gate: runtime.buffer({ data: gate, borrow: true }), held: a });
    for (let task = 0; task < tasks; task++) runtime.submit(chainedTask, { a, b, c });
    expectEqual(runtime.stats().pending, tasks + 1, "the count of waiting tasks");
    return (liveBytes() - before) / tasks;
  } finally {
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
    await runtime.wait();
  }
}

export const million: Workload = {
  name: "million",
  summary: "a million tasks submitted at once",
  targets: [
    { claim: "time for each task, against that at 100,000", of: ALL, over: FEW, atMost: 1.3 },
    { claim: WAITING, of: WAITING, atMost: 400 },
  ],
  async run(bench) {
    const tasks = bench.size(1_000_000, 10_000);
    bench.note(`${tasks} chained empty tasks with three buffers, on one worker.`);
    await bench.withRuntime("time", ONE_WORKER, async (runtime) => {
      await bench.time(FEW, emptyTasks(runtime, "chained", tasks / 10), { scale: perTask(tasks / 10) });
      await bench.time(ALL, emptyTasks(runtime, "chained", tasks), { scale: perTask(tasks), mostRepeats: 5 });
    });
    await bench.withRuntime(WAITING, ONE_WORKER, async (runtime) => {
      bench.value(WAITING, "B", await bytesForEachWaitingTask(runtime, tasks));
    });
  },
};
