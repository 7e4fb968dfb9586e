import { defineKernel, type Runtime, type RuntimeOptions, type TaskBuffer } from "@millrace/library";
import { expectEqual, type Trial } from "../harness/trial.js";

export const ONE_WORKER: RuntimeOptions = { gpus: "none", workers: 1 };

/** Independent tasks take this many outputs in turn, so that this many are ready at any time. */
export const OUTPUTS = 1024;

const readwrite = { access: "readwrite", type: "f32" } as const;
const read = { access: "read", type: "f32" } as const;

export const chainedTask = defineKernel({
  name: "chained",
  buffers: { a: readwrite, b: readwrite, c: readwrite },
  cpu: () => {},
});

const independentTask = defineKernel({
  name: "independent",
  buffers: { a: read, b: read, c: readwrite },
  cpu: () => {},
});

export function smallBuffers(runtime: Runtime, count: number): TaskBuffer<"f32">[] {
  return Array.from({ length: count }, () => runtime.buffer(new Float32Array(1)));
}

/** Submits empty tasks with three buffers each, all at once, and waits for them. */
export function emptyTasks(runtime: Runtime, pattern: "independent" | "chained", tasks: number): Trial {
  const [a, b] = smallBuffers(runtime, 2);
  const outputs = smallBuffers(runtime, pattern === "chained" ? 1 : OUTPUTS);
  let doneBefore = 0;
  return {
    prepare: () => (doneBefore = runtime.stats().tasks.done),
    run: () => {
      for (let task = 0; task < tasks; task++) {
        if (pattern === "chained") runtime.submit(chainedTask, { a, b, c: outputs[0] });
        else runtime.submit(independentTask, { a, b, c: outputs[task % OUTPUTS] });
      }
      return runtime.wait();
    },
    check: () => expectEqual(runtime.stats().tasks.done - doneBefore, tasks, "the count of tasks done"),
  };
}
