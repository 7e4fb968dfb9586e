// A state is a number so that checking a transition, which every task does four times, is a single bit test.

/** Has unretired predecessors, or has just lost the last one. */
export const WAITING = 0;
/** With the policy. */
export const OFFERED = 1;
/** Next in line on a device or among the steps, or waiting for a commute lock. It holds nothing. */
export const QUEUED = 2;
/** Holds its memory, and is fetching its inputs, running or copying. */
export const ACTIVE = 3;
/** A recomputation that nothing needs yet. */
export const DORMANT = 4;
/** Out of the graph, with its successors released. */
export const RETIRED = 5;

export type TaskState =
  | typeof WAITING
  | typeof OFFERED
  | typeof QUEUED
  | typeof ACTIVE
  | typeof DORMANT
  | typeof RETIRED;

/** By state: its name, and the states that it may change to. docs/architecture.md says what causes each change. */
export const TASK_STATES: readonly { readonly name: string; readonly next: readonly TaskState[] }[] = [
  { name: "waiting", next: [WAITING, OFFERED, QUEUED, ACTIVE, DORMANT, RETIRED] },
  { name: "offered", next: [WAITING, QUEUED] },
  { name: "queued", next: [WAITING, ACTIVE, RETIRED] },
  { name: "active", next: [WAITING, RETIRED] },
  { name: "dormant", next: [WAITING, RETIRED] },
  { name: "retired", next: [] },
];

const NEXT_BITS = TASK_STATES.map(({ next }) => next.reduce<number>((bits, state) => bits | (1 << state), 0));

export function isTransition(from: TaskState, to: TaskState): boolean {
  return (NEXT_BITS[from] & (1 << to)) !== 0;
}

export type TaskOutcome = "done" | "failed" | "skipped" | "cancelled";
