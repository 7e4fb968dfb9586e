import type { ErrorCode, Shape } from "@millrace/base";
import type { DataHandle, Replica, Space } from "@millrace/memory";
import type { Preparation } from "../graph/tracer.js";
import type { DeviceLabel } from "./device-info.js";
import type { EncodedParams, Program } from "./program.js";
import type { Traits } from "./traits.js";

/** What a device that awaits its inputs is told of a job. Other devices get `PLAIN_LAUNCH`. */
export interface LaunchOptions {
  /** It depends on jobs that are still in flight on its lane. */
  readonly follows: boolean;
  /** It may share the launch of the job before it. The two then succeed or fail together. */
  readonly joins: boolean;
  /** The next job may join its launch. If not, the executor need not wait for `flush` to start it. */
  readonly isOpen: boolean;
  /** Measure it with the device's own clock, even if that costs a little. */
  readonly timed: boolean;
  /**
   * The slots whose results are about to be read off the device, which may start reading them back early. None is over
   * `largestEarlyRead`.
   */
  readonly wanted: readonly number[];
}

export const PLAIN_LAUNCH: LaunchOptions = { follows: true, joins: false, isOpen: false, timed: true, wanted: [] };

/** A program with its arguments, on replicas that are pinned in the executor's space. */
export interface Call {
  readonly program: Program;
  readonly operands: readonly DataHandle[];
  /** By slot, the shapes that the program must see, if they are not the operands' own. */
  readonly shapes?: readonly Shape[];
  /** By slot. For an operand that is used in place, this is its backing handle's replica: see `byteOffsetIn`. */
  readonly replicas: readonly Replica[];
  readonly params: EncodedParams;
  /** The workgroup counts of a `gpu` body that is a whole shader. They are computed each time that this is read. */
  readonly workgroups: readonly number[];
  /** For a `cuda` body: the grid's x, y and z, the block's, and the shared bytes. They too are computed each time. */
  readonly cudaLaunch: readonly number[];
}

/** One run of a program. */
export interface Job extends Call {
  /** If its program has passes: what to run in its place, in order. They are computed each time that this is read. */
  readonly passes?: readonly Call[];
  /** In milliseconds, or Infinity. A job with a limit is the last on its lane, and on a batch lane the only one. */
  readonly timeout: number;
  readonly options: LaunchOptions;
  /** If its program `returns`, this is given the value before the job is reported `done`. */
  keepReturned?(value: unknown): void;
}

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  readonly cause?: unknown;
  readonly failCode?: number;
}

/** `returned`: it did not run, or its device is gone, and nothing outside that device has changed. */
export type JobOutcome = "done" | "returned" | Failure;

/** How an executor reports to the core. It never does so from inside one of its own `Executor` methods. */
export interface ExecutorListener {
  /** `measuredMs` is the time of the kernel alone, which can be learnt from, or NaN. */
  finished(job: Job, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void;
  /** The job has passed its time limit and cannot be stopped. It keeps its place in its lane until `finished`. */
  overdue(job: Job): void;
  /**
   * A lane's oldest job, or one beside it, has failed, but its code cannot be stopped and may still use its memory. The lane goes on
   * without it, and `finished` follows at any later time.
   */
  abandoned(job: Job, failure: Failure, startedAt: number, now: number): void;
  /**
   * The system had no memory for a block: this replica's, unless it has been freed meanwhile. The jobs and transfers
   * that needed it are reported afterwards.
   */
  allocationFailed(replica: Replica | undefined): void;
  /**
   * The device is gone. Its jobs are reported afterwards as `returned`, and its transfers as `DEVICE_LOST`. If it works in
   * a host's memory, all of that host is gone, with its disk and its other devices.
   */
  lost(reason: string): void;
  /**
   * The device's host wants to leave. `gone` is called once its jobs have ended and no value needs it. From then on it
   * counts as lost.
   */
  leaving(gone: () => void): void;
  /** Takes what a kernel has printed. Without this method, that goes to the process's own streams. */
  printed?(stream: "stdout" | "stderr", chunk: Uint8Array): void;
  /**
   * The compiler cannot take the program's WGSL, so `refusal` refuses it from now on. It is said once for a program,
   * whose jobs are then reported as `returned`.
   */
  declined(program: Program, reason: string): void;
  /** It has compiled or loaded a program, or started a thread. That time is no part of any job's. */
  prepared?(preparation: Preparation, startedAt: number, endedAt: number): void;
  /** Something has gone wrong that fails no job. */
  warning(message: string, cause: unknown): void;
  /** Up to `most` programs that pending tasks may soon ask of this device. It may be called at any time. */
  upcomingPrograms(most: number): Iterable<Program>;
}

/**
 * A device, as the core uses it: a GPU, the CPU workers, or a virtual one. It decides nothing. The conformance suite
 * holds each executor to these rules:
 *
 * 1. Every job that is launched and not recalled is reported `finished` once.
 * 2. A lane runs its jobs in order, and reports them in order.
 * 3. After a job that is not `done`, a lane runs none that `follows` it. They are recalled, or reported `returned`.
 * 4. If it `awaitsInputs`, a job is reported only after the transfers into its replicas, and is `returned` if one fails.
 */
export interface Executor {
  readonly label: DeviceLabel;
  readonly space: Space;
  readonly traits: Traits;
  /** If each lane has a thread: how long they took to start, divided by their number. */
  readonly startMsPerLane?: number;
  /** Called once, before anything is launched. */
  attach(listener: ExecutorListener): void;
  /**
   * Why it cannot run the program on these operands, as a clause that names the device, or undefined if it can. It may
   * refuse an operand only for being over `label.maxBufferBytes`. The core checks that itself on the hot path, and
   * passes no operands there.
   */
  refusal(program: Program, operands: readonly DataHandle[]): string | undefined;
  launch(job: Job, lane: number): void;
  /**
   * Starts a job of a kernel that has `concurrency` beside a lane, which goes on with its own. Such jobs are reported in
   * any order, and never recalled. Without this method they are launched like any others.
   */
  launchBeside?(job: Job, lane: number): void;
  /**
   * Takes back the lane's unstarted jobs, which are its newest, and says how many. It is called after every job that is
   * not `done`, if the executor `canRecall`.
   */
  recall(lane: number): number;
  /**
   * For a device that is too far away to `recall`. The lane's unstarted jobs are reported `returned`, in their turn, and
   * it is given no others until it is empty.
   */
  requestRecall?(lane: number): void;
  /** Frees whatever it has compiled for a program. No job of that program is in flight. */
  release(program: Program): void;
  /** How many of its lanes, counting from the first, may be given new work now. Without this method, all of them. */
  usableLanes?(now: number): number;
}
