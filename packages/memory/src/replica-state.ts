/**
 * - `blank`: it holds nothing of use, or is being written for the first time.
 * - `arriving`: a transfer is filling it.
 * - `outdated`: that transfer carries a version that has since been replaced.
 * - `valid`: it holds the current version.
 * - `broken`: its memory may not exist, so its block must not be reused.
 */
export type ReplicaState = "blank" | "arriving" | "outdated" | "valid" | "broken";

/** The states that each state may change to. docs/architecture.md says what causes each change. */
export const REPLICA_TRANSITIONS: Readonly<Record<ReplicaState, readonly ReplicaState[]>> = {
  blank: ["arriving", "valid", "broken"],
  arriving: ["valid", "outdated", "blank", "broken"],
  outdated: ["blank", "broken"],
  valid: ["blank", "broken"],
  broken: [],
};
