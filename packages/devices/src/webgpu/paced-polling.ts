import { setImmediate } from "node:timers";
import type { Clock } from "../clock.js";

/** For this long after new work, polling runs at full speed. It is enough for a tiny kernel to finish. */
export const UNPACED_MS = 0.04;
export const LONGEST_PAUSE_MS = 0.5;

/** The pause between polls. It is a small share of the time waited, so a long kernel is noticed only a little late. */
function pauseAfter(waitedMs: number): number {
  return Math.min((waitedMs - UNPACED_MS) / 2, 0.05 + waitedMs / 64, LONGEST_PAUSE_MS);
}

/**
 * A replacement for the global `setImmediate`, which polls less often the longer the GPU has had no new work. While a
 * promise is pending, Dawn's binding polls by passing a new native function to `setImmediate` on every turn. Only a
 * full collection frees those functions, and at full speed the collections stop the thread for 90 ms in every 700.
 */
export function pacedImmediate(now: Clock, gpu: { readonly lastWorkAt: number }): (poll: () => void) => void {
  const callWhenDue = (poll: () => void, since: number): void => {
    const time = now();
    if (time - since >= pauseAfter(time - gpu.lastWorkAt)) poll();
    else setImmediate(callWhenDue, poll, since);
  };
  return (poll) => void setImmediate(callWhenDue, poll, now());
}
