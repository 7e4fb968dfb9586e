import type { KernelPlan, Program } from "@millrace/scheduler";

const listeners = new Set<(program: Program) => void>();

const registry = new FinalizationRegistry<Program>((program) => {
  for (const listener of listeners) listener(program);
});

export function watchForCollection(kernel: KernelPlan): void {
  registry.register(kernel, kernel.program);
}

/**
 * Calls `listener` with the program of each kernel that is garbage-collected. A task holds its kernel, so no job of
 * that program is in flight. Returns a function that removes the listener.
 */
export function onKernelCollected(listener: (program: Program) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}
