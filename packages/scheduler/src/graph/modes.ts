import { READ, WRITE } from "@millrace/memory";

// What a task does with one operand, as bits on top of the memory package's READ and WRITE.

export const UPDATE = READ | WRITE;
/** Consecutive tasks with this mode run one at a time, in any order. It is always combined with UPDATE. */
export const COMMUTES = 4;
/** Consecutive tasks with this mode run at the same time, on partials. It is always combined with UPDATE. */
export const ACCUMULATES = 8;
/** Waits for every earlier use, and holds up every later one, without touching the value. */
export const ORDER = 16;
/** Outside the submission order: the runtime spawned the task, and gave it its edges itself. */
export const UNLISTED = 32;

export function overwrites(mode: number): boolean {
  return (mode & UPDATE) === WRITE;
}
