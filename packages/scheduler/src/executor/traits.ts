interface CommonTraits {
  /** How many jobs it runs at once. Each lane runs its own in order. */
  readonly lanes: number;
  /** The most launches that one lane can hold. */
  readonly depth: number;
  /** The most jobs that can share one launch. */
  readonly batchSize: number;
  /** Whether `Executor.recall` can take jobs back. */
  readonly canRecall: boolean;
  readonly hasF64: boolean;
  /** Whether it runs thousands of threads at once. If not, each lane is assumed to be about as fast as one CPU core. */
  readonly isAccelerator: boolean;
  /** The time to start a job and to learn that it has ended. */
  readonly launchMs: number;
  /** How many of a short kernel's first runs are mostly compilation, and so say little of its speed. */
  readonly warmUpRuns: number;
  /**
   * What to assume of a kernel that has no `cpu` body, on a device that would prefer one: the time to compile its WGSL,
   * and how many times longer it then takes. Code that is shaped for a GPU seldom suits a core.
   */
  readonly emulation?: { readonly startMs: number; readonly slowness: number };
}

/** A device with one lane, which is given a job while its inputs are still arriving. It is fed through a window. */
export interface WindowTraits extends CommonTraits {
  readonly awaitsInputs: true;
  /** A job shorter than this costs less than a launch of its own, and so shares one where it can. */
  readonly smallJobMs: number;
  /**
   * A job shorter than this is worth holding back for a moment, so that another can share its launch. If it is 0, launches
   * are cheap, and are shared only with `coalesce`: jobs that start apart end apart, so the core can prepare the
   * successor of one while the device runs the other.
   */
  readonly tinyJobMs: number;
  /** The bytes in the largest result that it would read back early, if it has such a limit. */
  readonly largestEarlyRead?: number;
}

/** A device whose lanes are given a job only once its inputs are there. They are fed in batches. */
export interface BatchTraits extends CommonTraits {
  readonly awaitsInputs: false;
  /** A lane is given about this much work at a time: many short jobs, or one long or unknown one. */
  readonly batchMs: number;
  /** Below this backlog it is quicker to add to a lane's batch than to wake another lane. */
  readonly wakeMs: number;
  /** A batch that has not moved for this long is behind a job that was mispredicted, and is taken back. */
  readonly stuckMs: number;
  /** It is far away, so its batches are long, and while its lanes are busy it fetches the inputs of one more task for each. */
  readonly prefetches?: boolean;
}

/** All that the core needs to know of how a device behaves. */
export type Traits = WindowTraits | BatchTraits;
