interface KernelTimes {
  readonly startedAt: number;
  readonly endedAt: number;
  /** How long the kernel took. Kernels that are noticed together are placed closer than that. */
  readonly ms: number;
}

/** Places one GPU's kernels on the runtime's clock, one after another. */
export class Timeline {
  #lastEndedAt = 0;
  /** From the GPU's clock to the runtime's. A kernel is always noticed late, so the smallest gap seen is the best. */
  #offset = Infinity;

  /** A kernel ran between being submitted and being noticed. `span` is when, by the GPU's clock, if it was timed. */
  timesOf(span: readonly [number, number] | undefined, submittedAt: number, observedAt: number): KernelTimes {
    const earliest = Math.max(submittedAt, this.#lastEndedAt);
    let [startedAt, endedAt] = [earliest, observedAt];
    if (span) {
      const [start, end] = span;
      // The lower bound lets the offset follow a clock that drifts the other way.
      this.#offset = Math.min(observedAt - end, Math.max(this.#offset, submittedAt - start));
      startedAt = Math.max(start + this.#offset, earliest);
      endedAt = Math.min(observedAt, startedAt + (end - start));
    }
    endedAt = this.#lastEndedAt = Math.max(startedAt, endedAt);
    return { startedAt, endedAt, ms: span ? span[1] - span[0] : endedAt - startedAt };
  }
}
