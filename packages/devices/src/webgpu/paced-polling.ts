import { setImmediate } from "node:timers";
import type { Clock } from "../clock.js";

/** A tiny kernel is over by then. */
const UNPACED_MS = 0.04;
const LONGEST_PAUSE_MS = 0.5;

/** After a long wait, news comes only a few percent late. */
function pauseAfter(waitedMs: number): number {
  return Math.min((waitedMs - UNPACED_MS) / 2, 0.05 + waitedMs / 64, LONGEST_PAUSE_MS);
}

/**
 * While a promise is pending, the binding polls by handing a new native function to the global `setImmediate` on every
 * turn. Only a full collection frees those, and at full speed they stop the thread for 90 ms in every 700. This
 * stand-in polls less often the longer it has been since the GPU was last asked for something.
 */
export function pacedImmediate(now: Clock, gpu: { readonly lastWorkAt: number }): (poll: () => void) => void {
  const callWhenDue = (poll: () => void, since: number): void => {
    const time = now();
    if (time - since >= pauseAfter(time - gpu.lastWorkAt)) poll();
    else setImmediate(callWhenDue, poll, since);
  };
  return (poll) => void setImmediate(callWhenDue, poll, now());
}
