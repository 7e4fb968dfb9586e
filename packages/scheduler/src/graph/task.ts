import { type MillraceError, serialName, type Shape } from "@millrace/base";
import { READ, WRITE } from "@millrace/memory";
import type { EncodedParams } from "../executor/program.js";
import type { PolicyDevice, PolicyTask } from "../policies/policy.js";
import { overwrites } from "./modes.js";
import type { Operand, Use } from "./operand.js";
import { isTransition, OFFERED, TASK_STATES, type TaskOutcome, type TaskState, WAITING } from "./task-state.js";
import type { Work } from "./work.js";

/** Anything that `after` can name. */
export interface Prerequisite {
  readonly outcome: TaskOutcome | undefined;
  readonly error: MillraceError | undefined;
  /** The task to wait for. It retires only once all of the prerequisite's tasks have. */
  readonly gate: Task | undefined;
  /** For a recursive task: the index of its first child, and the one after its last. */
  readonly children?: readonly [first: number, end: number];
}

export interface Constraints {
  readonly id?: string;
  /** The identity of the scope whose share of the devices the task uses. */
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
export interface TaskCounter {
  added(task: Task): void;
  settled(task: Task): void;
}

/** On whose behalf the runtime does something of its own: a task, or the scope that made a buffer. */
export interface Requester {
  readonly scope: object;
  readonly counter?: TaskCounter;
}

export function inScopeOf({ scope }: Requester): Constraints {
  return scope === UNCONSTRAINED.scope ? UNCONSTRAINED : { ...UNCONSTRAINED, scope };
}

export const NO_PARAMS: EncodedParams = [];
export const NO_TASKS: Task[] = [];

/** A lane, as the graph sees it. */
export interface TaskLane {
  /** Whether it is its device's only one. */
  readonly isOnlyLane: boolean;
  /** Called for a task whose unretired predecessors are all in flight on this lane. */
  noteFollower(task: Task): void;
}

/** A job, as the graph sees it. `jobOf` gives all of it. */
export interface TaskJob {
  readonly isLaunched: boolean;
  readonly lane: TaskLane | undefined;
}

/** A node of the graph. A million may be waiting, so it has few fields; what it needs on a device is in its job. */
export class Task implements PolicyTask, Prerequisite, Use {
  /** What the bodies of `returns` kernels have returned, until the runtime takes it. It is rare, so it is no field. */
  static readonly returnedValues = new WeakMap<Task, unknown>();
  index = -1;
  #state: TaskState = WAITING;
  /** Set once, when the task settles. A cancelled task settles at once, and retires only after its predecessors. */
  outcome: TaskOutcome | undefined = undefined;
  /** Its own error if it failed, and otherwise the first error behind its being skipped or cancelled. */
  error: MillraceError | undefined = undefined;
  /** How many of its predecessors have not retired. */
  predecessorsLeft = 0;
  /** How many of those are in flight on `lane`. It may count too few, but never too many. */
  predecessorsOnLane = 0;
  lane: TaskLane | undefined = undefined;
  successors = NO_TASKS;
  rank = 0;
  job: TaskJob | undefined = undefined;
  /** By slot, the shapes that it sees. It is set only if one differs from its operand's own, through a reshape. */
  shapes: readonly Shape[] | undefined = undefined;

  constructor(
    public work: Work,
    public operands: readonly Operand[],
    public params = NO_PARAMS,
    public constraints = UNCONSTRAINED,
    /** The wait group that counts it. Tasks that the runtime adds for itself usually have none. */
    public counter?: TaskCounter,
  ) {}

  get state(): TaskState {
    return this.#state;
  }

  /** The only way in which a task's state changes. */
  moveTo(state: TaskState): void {
    if (!isTransition(this.#state, state)) {
      throw new Error(`task ${this.id} cannot go from ${TASK_STATES[this.#state].name} to ${TASK_STATES[state].name}`);
    }
    this.#state = state;
  }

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
    return this.operands;
  }

  get pending(): boolean {
    return (this.#state === WAITING || this.#state === OFFERED) && this.outcome === undefined;
  }

  reads(slot: number): boolean {
    return (this.work.modes[slot] & READ) !== 0;
  }

  writes(slot: number): boolean {
    return (this.work.modes[slot] & WRITE) !== 0;
  }

  overwrites(operand: Operand): boolean {
    return overwrites(this.work.modes[this.operands.indexOf(operand)]);
  }

  /** The cast is safe because a policy is only ever given the core's own `Device` objects. */
  canRunOn(device: PolicyDevice): boolean {
    return (device as PolicyDevice & { accepts(task: Task): boolean }).accepts(this);
  }
}
