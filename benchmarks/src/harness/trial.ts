import type { Unit } from "./findings.js";

/** Turns the time of one run into the figure that is reported. */
export interface Scale {
  readonly unit: Unit;
  readonly fromMs: (ms: number) => number;
}

export const MILLISECONDS: Scale = { unit: "ms", fromMs: (ms) => ms };

export function perTask(tasks: number): Scale {
  return { unit: "µs", fromMs: (ms) => (ms * 1000) / tasks };
}

export function perCall(calls: number): Scale {
  return { unit: "ms", fromMs: (ms) => ms / calls };
}

const PER_MS = { "GB/s": 1e6, "GFLOP/s": 1e6, "TFLOP/s": 1e9 };

/** For a run that moves `amount` bytes, or does `amount` operations. */
export function rate(amount: number, unit: keyof typeof PER_MS): Scale {
  return { unit, fromMs: (ms) => amount / ms / PER_MS[unit] };
}

/** Something to time, any number of times. Only `run` is on the clock. */
export interface Trial {
  /**
   * Restores the inputs and invalidates the outputs, so that a run cannot pass its check with an earlier run's result.
   */
  readonly prepare?: () => unknown;
  readonly run: () => unknown;
  /** Throws if the result is wrong. */
  readonly check: () => unknown;
}

/** The time of one checked run, in milliseconds. */
export async function timeOnce(trial: Trial): Promise<number> {
  await trial.prepare?.();
  const start = performance.now();
  await trial.run();
  const ms = performance.now() - start;
  await trial.check();
  return ms;
}

/** The times of a cold run and of the warm runs after it. */
export async function timeRuns(trial: Trial, repeats: number): Promise<number[]> {
  const times: number[] = [];
  for (let run = 0; run <= repeats; run++) times.push(await timeOnce(trial));
  return times;
}

export function expectEqual(actual: number, expected: number, what: string, tolerance = 0): void {
  if (!(Math.abs(actual - expected) <= tolerance)) {
    throw new Error(`wrong result: ${what} is ${actual}, and should be ${expected}`);
  }
}
