export interface Times {
  readonly startedAt: number;
  readonly endedAt: number;
  /**
   * The kernel's duration. It can exceed `endedAt - startedAt`, which is cut short to keep kernels from overlapping.
   */
  readonly ms: number;
}

/** Gives the kernels or copies of one queue start and end times on the runtime's clock, such that no two overlap. */
export class Timeline {
  #lastEndedAt = 0;
  /**
   * What to add to the GPU's clock to get the runtime's. A kernel's end is always observed late, so the smallest
   * difference seen is the best estimate.
   */
  #offset = Infinity;

  /** The kernel ran between `submittedAt` and `observedAt`. If it was timed, `span` is by the GPU's own clock. */
  timesOf(span: readonly [number, number] | undefined, submittedAt: number, observedAt: number): Times {
    const earliest = Math.max(submittedAt, this.#lastEndedAt);
    let startedAt = earliest;
    let endedAt = observedAt;
    if (span) {
      const [start, end] = span;
      // A kernel cannot start before it is submitted. That bound lets the offset also grow when the clocks drift apart.
      this.#offset = Math.min(observedAt - end, Math.max(this.#offset, submittedAt - start));
      startedAt = Math.max(start + this.#offset, earliest);
      endedAt = Math.min(observedAt, startedAt + (end - start));
    }
    endedAt = this.#lastEndedAt = Math.max(startedAt, endedAt);
    return { startedAt, endedAt, ms: span ? span[1] - span[0] : endedAt - startedAt };
  }
}
