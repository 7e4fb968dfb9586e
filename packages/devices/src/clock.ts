// The global of this name is a getter, which costs as much as reading the clock.
import { performance } from "node:perf_hooks";

/** Milliseconds since a moment that all of a runtime's threads share. */
export type Clock = () => number;

/** `epoch` is a reading of `process.hrtime.bigint()`, which is the same on every thread but slow to read. */
export function clockSince(epoch: bigint): Clock {
  performance.now(); // The first reading is slow, and would skew the offset.
  const offset = Number(process.hrtime.bigint() - epoch) / 1e6 - performance.now();
  return () => performance.now() + offset;
}
