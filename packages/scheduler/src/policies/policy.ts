export type PolicyName = "auto" | "eager" | "steal" | "data-aware" | "locality" | "heft";

// Times are in milliseconds.

export interface PolicyDevice {
  readonly id: string;
  /** Its index in `PolicyMachine.devices`. */
  readonly index: number;
  readonly kind: "gpu" | "cpu";
  /** The name of the agent that has it, if it is on another machine. */
  readonly agent?: string;
  /** How many tasks it runs at once. */
  readonly workers: number;
  /** Whether it takes a task early and fetches its inputs while the one before it runs, as a GPU does. */
  readonly prefetches: boolean;
  /** Whether it works in the program's own memory, where results have to arrive in the end. */
  readonly inProgramMemory: boolean;
  readonly lost: boolean;
  /** The budget of its memory space, in bytes. */
  readonly budget: number;
  /** The predicted kernel time of the tasks that it has taken and not finished, over all its workers. */
  readonly backlogMs: number;
}

/** A buffer, as an identity with a size. */
export interface PolicyBuffer {
  readonly bytes: number;
}

export interface PolicyTask {
  /** Its place in the submission order. */
  readonly index: number;
  readonly priority: number;
  /** The same object for all the tasks of one scope. At equal priority, scopes should take turns. */
  readonly scope: object;
  readonly buffers: readonly PolicyBuffer[];
  /** The tasks that wait for it. They may include the runtime's own steps, which run on no device. */
  readonly successors: readonly PolicyTask[];
  /** For the policy's own use, such as a critical-path length. Starts at 0. */
  rank: number;
  /** False once it has started or settled. */
  readonly pending: boolean;
  /** Whether the task needs the value of `buffers[slot]`. */
  reads(slot: number): boolean;
  writes(slot: number): boolean;
  /** Takes account of its bodies, `on`, its size and lost devices. */
  canRunOn(device: PolicyDevice): boolean;
}

/** What a policy may ask of the machine. */
export interface PolicyMachine {
  readonly devices: readonly PolicyDevice[];
  readonly now: number;
  /** Whether a kernel or a transfer is under way. If not, some device must be given a task. */
  readonly isBusy: boolean;
  /** How many tasks and steps have been submitted so far. */
  readonly submittedCount: number;
  /** How many of them have yet to finish. */
  readonly unfinishedCount: number;
  /** Changes when predicted times have changed enough to make a plan stale. */
  readonly costsVersion: number;
  /** The tasks and steps that have yet to finish, in submission order. It takes time in proportion to their number. */
  unfinished(): PolicyTask[];
  /** Whether the task has been offered, and since then has been neither taken nor cancelled. */
  isOffered(task: PolicyTask): boolean;
  /** Whether the device is a software adapter, which runs on the CPU's cores. */
  isSoftware(device: PolicyDevice): boolean;
  /** The predicted time until the device could start another task. It is 0 only if a worker is idle. */
  freeInMs(device: PolicyDevice): number;
  /** How many unfinished tasks and steps use the buffer. */
  usesOf(buffer: PolicyBuffer): number;
  /** For a tile of a whole buffer, its index and the counts of the tiles. */
  tileOf(buffer: PolicyBuffer): { readonly at: readonly number[]; readonly grid: readonly number[] } | undefined;
  /** Whether the buffer's value is on the device, or on its way. */
  holds(device: PolicyDevice, buffer: PolicyBuffer): boolean;
  /** The predicted time of the kernel. It is a guess unless `isMeasured`. */
  runMs(task: PolicyTask, device: PolicyDevice): number;
  isMeasured(task: PolicyTask, device: PolicyDevice): boolean;
  /** Whether the task might take this device hundreds of times longer than a GPU that has yet to try it. */
  isRisky(task: PolicyTask, device: PolicyDevice): boolean;
  /** The time to start a kernel and to learn that it has ended, on top of `runMs`. */
  launchMs(device: PolicyDevice): number;
  /** The predicted time to bring all that the task reads to the device. */
  fetchMs(task: PolicyTask, device: PolicyDevice): number;
  /** The predicted time to bring the buffer to the device: from `from`, or else from where it is now. */
  transferMs(buffer: PolicyBuffer, to: PolicyDevice, from?: PolicyDevice): number;
  /** Whether this is the last submitted use of a result, so that running the task lets memory go. */
  releasesMemory(task: PolicyTask): boolean;
  /** Whether the device's memory is nearly full. */
  isShortOfMemory(device: PolicyDevice): boolean;
}

/** Decides where and in what order ready tasks run. The runtime keeps results exact whatever it decides. */
export interface Policy {
  /** Offers a task whose predecessors have finished. A task that comes back from a device is offered again. */
  ready(task: PolicyTask): void;
  /**
   * Takes an offered task that can run on this device, which has room for one, or returns undefined to leave the
   * device idle.
   */
  next(device: PolicyDevice): PolicyTask | undefined;
  /**
   * Asked about a task whose unfinished predecessors are all in flight on this device: before `next` if it prefetches,
   * and otherwise once `next` has nothing. True lets it queue behind them, and if there is room it is then never
   * offered. Without this method, such a task goes when `next` has nothing.
   */
  follow?(task: PolicyTask, device: PolicyDevice): boolean;
  /**
   * Asked about a task whose input this prefetching device is about to write. True says that the task will probably run
   * on another device, so the input is read back as soon as it has been written.
   */
  leaves?(task: PolicyTask, device: PolicyDevice): boolean;
  /** Tells of every task and step as it is submitted, for policies that plan ahead. */
  submitted?(task: PolicyTask): void;
}

/**
 * Called when the runtime starts, and again when a device joins, is lost or shrinks; the new policy hears of all pending
 * work.
 */
export type PolicyFactory = (machine: PolicyMachine) => Policy;
