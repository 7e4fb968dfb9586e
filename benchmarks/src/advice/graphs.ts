import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { expectEqual, type Trial } from "../harness/trial.js";

// Graphs whose tasks take a given time. Each task adds its input's first element and 1 to its output's, so that the
// result tells whether all of them ran, and in order.

const SLOTS = { from: { access: "read", type: "u32" }, to: { access: "readwrite", type: "u32" } } as const;

/** It holds a worker and no core, as a task that waits for a server does. */
export const wait = defineKernel({
  name: "wait",
  buffers: SLOTS,
  params: { ms: "f64" },
  cpu: ({ from, to }, { ms }) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    to[0] += from[0] + 1;
  },
});

export function computing(name: string): typeof wait {
  return defineKernel({
    name,
    buffers: SLOTS,
    params: { ms: "f64" },
    cpu: ({ from, to }, { ms }) => {
      // This is an amount of work, so it takes longer on a core that is shared.
      let state = 1;
      for (let round = 0; round < ms * 3e5; round++) state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + round;
      to[1] = state;
      to[0] += from[0] + 1;
    },
  });
}

export type Submit = (kernel: typeof wait, from: number, to: number, ms: number) => { readonly done: Promise<void> };

/** Runs `program` on `count` buffers of `length` elements, which it names by number. */
export function graphTrial(
  runtime: Runtime,
  { count, length = 2 }: { count: number; length?: number },
  program: (submit: Submit) => unknown,
): Trial {
  const buffers: TaskBuffer<"u32">[] = Array.from({ length: count }, () =>
    runtime.buffer({ type: "u32", shape: [length] }),
  );
  const expected = new Uint32Array(count);
  const submit: Submit = (kernel, from, to, ms) => {
    expected[to] += expected[from] + 1;
    return runtime.submit(kernel, { from: buffers[from], to: buffers[to] }, { ms });
  };
  return {
    run: async () => {
      await program(submit);
      await runtime.wait();
    },
    check: async () => {
      for (const [at, buffer] of buffers.entries())
        expectEqual((await runtime.read(buffer))[0], expected[at], `buffer ${at}`);
    },
  };
}
