import { type MillraceError, serialName } from "@millrace/base";
import type { Job, Program } from "@millrace/devices";
import { type Attempt, READ, type Replica, WRITE } from "@millrace/memory";
import type { KernelPlan } from "../kernel/plan.js";
import type { PolicyDevice, PolicyTask } from "../types/policy.js";
import type { TaskOutcome } from "../types/runtime.js";
import type { Core } from "./core.js";
import type { Device, Lane } from "./device.js";
import { ACCUMULATES, COMMUTES } from "./modes.js";
import type { Operand } from "./operand.js";

/** Has unretired predecessors, or has just lost the last one. */
export const WAITING = 0;
/** With the policy. */
export const OFFERED = 1;
/** Next in line on a device or among the steps, or waiting for a commute lock. It holds nothing. */
export const QUEUED = 2;
/** Holds its memory, and is fetching its inputs or running. */
export const IN_FLIGHT = 3;
/** A recomputation that nothing needs yet. */
export const DORMANT = 4;
export const RETIRED = 5;

/** Work that the runtime does itself, on no device. */
export interface Step {
  /** It only changes bookkeeping, so it need not wait its turn among the transfers. */
  readonly instant?: boolean;
  /** It runs even if what it reads is poisoned. */
  readonly ignoresPoison?: boolean;
  /** It takes what it reads off the GPUs, so the producer's write-back can be queued early. */
  readonly readsOnHost?: boolean;
  /** It finishes what a program has already asked for, so it cannot be cancelled. */
  readonly isHousekeeping?: boolean;
  /** Once it has `started` something, it must see to it that the task is concluded or put back. */
  run(task: Task, core: Core): Attempt<"done" | "started">;
  /** Called if it ends in any way but success. */
  abandon?(task: Task, error: MillraceError): void;
  retired?(task: Task): void;
}

export const NOTHING: Step = { instant: true, ignoresPoison: true, run: () => "done" };

/** What a task does: a kernel or a step. Tasks of one kernel share this. */
export class Work {
  readonly isGrouped: boolean;

  constructor(
    readonly name: string,
    /** One for each operand. */
    readonly modes: readonly number[],
    readonly kernel: KernelPlan | undefined,
    readonly step?: Step,
    /** Whether it counts in reports as a task. */
    readonly isLeaf = false,
    readonly runsOnGpu = kernel?.program.gpu !== undefined,
  ) {
    this.isGrouped = modes.some((mode) => mode & (COMMUTES | ACCUMULATES));
  }

  static ofStep(name: string, modes: readonly number[], step: Step): Work {
    return new Work(name, modes, undefined, step);
  }
}

/** Anything that `after` can name. */
export interface Prerequisite {
  readonly outcome: TaskOutcome | undefined;
  readonly error: MillraceError | undefined;
  /** A task that retires no earlier than the prerequisite's own do. */
  readonly gate: Task | undefined;
}

export interface Constraints {
  readonly id?: string;
  /** Stands for the scope whose share of the devices it uses. */
  readonly scope: object;
  readonly priority: number;
  readonly on: string | undefined;
  /** In milliseconds, or Infinity. */
  readonly timeout: number;
  readonly after: readonly Prerequisite[] | undefined;
}

export const UNCONSTRAINED: Constraints = {
  scope: {},
  priority: 0,
  on: undefined,
  timeout: Infinity,
  after: undefined,
};

/** Keeps count of the tasks that a program can wait for. It must not call back into the core. */
export interface Owner {
  added(task: Task): void;
  settled(task: Task): void;
}

/** On whose behalf the runtime does something of its own: a task, or the scope that made a buffer. */
export interface Sponsor {
  readonly scope: object;
  readonly owner?: Owner;
}

export function inScopeOf({ scope }: Sponsor): Constraints {
  return scope === UNCONSTRAINED.scope ? UNCONSTRAINED : { ...UNCONSTRAINED, scope };
}

export type ParamValues = readonly (number | string)[];
export const NO_PARAMS: ParamValues = [];
export const NO_TASKS: Task[] = [];

/** A node of the graph. A million may be waiting, so it has few fields; what it needs in flight is in its Flight. */
export class Task implements PolicyTask, Prerequisite {
  index = -1;
  state = WAITING;
  /** Set once. A task that is cancelled or overdue settles before it retires. */
  outcome: TaskOutcome | undefined = undefined;
  /** Its own error if it failed, and otherwise the first error behind its being skipped or cancelled. */
  error: MillraceError | undefined = undefined;
  /** Unretired predecessors. */
  waiting = 0;
  /** How many of those are in flight on `lane`. It may count too few, but never too many. */
  ahead = 0;
  lane: Lane | undefined = undefined;
  successors = NO_TASKS;
  rank = 0;
  flight: Flight | undefined = undefined;

  constructor(
    public work: Work,
    public data: readonly Operand[],
    public params = NO_PARAMS,
    public constraints = UNCONSTRAINED,
    /** The runtime's own tasks have none. */
    public owner?: Owner,
  ) {}

  get id(): string {
    return this.constraints.id ?? serialName(`${this.work.name}#`, this.index);
  }

  get gate(): Task {
    return this;
  }

  get priority(): number {
    return this.constraints.priority;
  }

  get scope(): object {
    return this.constraints.scope;
  }

  get buffers(): readonly Operand[] {
    return this.data;
  }

  get pending(): boolean {
    return this.state <= OFFERED && this.outcome === undefined;
  }

  reads(slot: number): boolean {
    return (this.work.modes[slot] & READ) !== 0;
  }

  writes(slot: number): boolean {
    return (this.work.modes[slot] & WRITE) !== 0;
  }

  canRunOn(device: PolicyDevice): boolean {
    return (device as Device).accepts(this);
  }
}

/** A task's hold on a device: its memory and, once launched, its place in a lane. */
export class Flight implements Job {
  /** Set at the launch, or earlier when a partial ties it to one lane. */
  lane: Lane | undefined = undefined;
  isLaunched = false;
  /** It shares the window slot of the flight before it. */
  isJoined = false;
  predictedMs = 0;
  startedAt = NaN;
  endedAt = NaN;

  constructor(
    /** It changes only when a runaway kernel outlives its task. */
    public task: Task,
    readonly kernel: KernelPlan,
    readonly device: Device,
    /** The task's operands, with partials in place of what it accumulates into. */
    readonly data: readonly Operand[],
    readonly held: readonly Replica[],
    readonly enteredAt: number,
  ) {}

  get program(): Program {
    return this.kernel.program;
  }

  get params(): ParamValues {
    return this.task.params;
  }

  get timeout(): number {
    return this.task.constraints.timeout;
  }
}
