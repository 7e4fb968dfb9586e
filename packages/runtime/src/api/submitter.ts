import {
  type ArrayOf,
  checkOneOf,
  ChurnSet,
  copyBoxOf,
  type ElementType,
  invalid,
  MillraceError,
} from "@millrace/base";
import { WRITE } from "@millrace/memory";
import {
  type Constraints,
  type CopyBox,
  copyWork,
  type DeviceInfo,
  type EncodedParams,
  fillWork,
  NO_OP,
  NO_PARAMS,
  Operand,
  type Prerequisite,
  type Requester,
  stageWork,
  stepWork,
  Task,
  type Work,
  WRITE_SNAPSHOT,
} from "@millrace/scheduler";
import { deviceCopy } from "../kernel/copy.js";
import type { DefinedKernel } from "../kernel/defined-kernel.js";
import { decodeParams } from "../kernel/params.js";
import type { CopyOptions, TaskBuffer } from "../types/buffer.js";
import type { BuffersOf, Slots } from "../types/kernel.js";
import type { ExpandScope, Passes, TaskOptions } from "../types/task.js";
import { completeOperands, constraintsOf, givenOperands, paramsOf, workOf } from "./arguments.js";
import type { Context } from "./context.js";
import { checkArray, checkFill, createOperand, storeCopy } from "./create-buffer.js";
import { checkWritable, type Expansion, namedAsChild } from "./expansion.js";
import { shareMemory } from "./overlap.js";
import { PassRecorder } from "./pass-recorder.js";
import { Replay } from "./replay.js";
import { checkKernel } from "./task-rules.js";
import { UserBuffer } from "./user-buffer.js";
import { cancelAll, ExpandedTask, UserTask } from "./user-task.js";
import { WaitGroup } from "./wait-group.js";

/**
 * How deep recursive tasks may nest. It is far below what the call stack allows, because a stack overflow would leave
 * the graph half changed.
 */
const MAX_DEPTH = 256;
/**
 * If a recursive task comes `after` more tasks than this, its children wait for one step in their place, so that n
 * children after m tasks do not cost n × m edges.
 */
const MOST_PREREQUISITES_INHERITED = 8;
const AWAIT_PREREQUISITES = stepWork("after", [], NO_OP);

/** Turns calls into tasks of one wait group. A runtime, a scope and the scope of `expand` are all built on it. */
export class Submitter implements ExpandScope {
  /** Why it takes no more work. */
  protected refusal: MillraceError | undefined;
  /** The buffers to dispose of when it ends. The runtime itself keeps no list. */
  #owned: ChurnSet<UserBuffer> | undefined;
  #requester: Requester | undefined;

  static contextOf(value: unknown): Context | undefined {
    return value instanceof Submitter ? value.context : undefined;
  }

  constructor(
    protected readonly context: Context,
    protected readonly waitGroup: WaitGroup,
    protected readonly inherited = context.defaults,
    /** Set for the scope of `expand`. */
    private readonly parent?: Expansion,
  ) {}

  get devices(): readonly DeviceInfo[] {
    return this.context.devicesNamedBy(this.inherited.on);
  }

  buffer<T extends ElementType>(source: unknown): TaskBuffer<T> {
    this.checkOpen();
    return this.#own(createOperand(this.context, source)) as TaskBuffer as TaskBuffer<T>;
  }

  submit(kernel: unknown, buffers: unknown, params?: unknown, options?: TaskOptions): UserTask {
    const { context, parent } = this;
    const isPlain = options === undefined;
    if (parent?.id !== undefined) options = namedAsChild(parent, options);
    this.checkOpen();
    checkKernel(kernel, "submit");
    const values = paramsOf(kernel, params);
    const operands = givenOperands(context, kernel, buffers);
    const constraints = constraintsOf(context, options, this.inherited);
    if (kernel.expand) return this.#expand(kernel, buffers as BuffersOf<Slots>, operands, values, constraints);
    completeOperands(context, kernel, operands, values);
    const instance = kernel.instanceFor(operands);
    const task = new Task(instance.work, operands, values, constraints, this.waitGroup);
    task.work = workOf(context, instance, task);
    const entered = this.enter(task, isPlain);
    // The promise takes the value over as the task ends. The scheduler's lists let go of ended tasks only now and then.
    if (instance.program.returns) void entered.result;
    if (kernel.shapes) UserTask.setOutputs(entered, this.#outputsOf(kernel, buffers as BuffersOf<Slots>, operands));
    return entered;
  }

  submitPasses(name: string, describe: (passes: Passes) => void, options?: TaskOptions): UserTask {
    const isPlain = options === undefined;
    if (this.parent?.id !== undefined) options = namedAsChild(this.parent, options);
    this.checkOpen();
    const recorder = new PassRecorder(this.context, name, constraintsOf(this.context, options, this.inherited));
    return this.enter(recorder.record(describe, this.waitGroup), isPlain);
  }

  write(buffer: TaskBuffer, data: ArrayOf): UserTask {
    const target = this.operand(buffer, "the buffer to write");
    const snapshot = new Operand(target.name, target.type, target.shape);
    checkWritable(this.parent, WRITE_SNAPSHOT, [target]);
    storeCopy(this.context, snapshot, checkArray(data, target, "the data to write"));
    return this.step(WRITE_SNAPSHOT, [target, snapshot]);
  }

  fill(buffer: TaskBuffer, value: number): UserTask {
    const target = this.operand(buffer, "the buffer to fill");
    return this.step(fillWork(checkFill(target.type, value, target.name)), [target]);
  }

  copy(sourceBuffer: TaskBuffer, targetBuffer: TaskBuffer, options: CopyOptions = {}): UserTask {
    const source = this.operand(sourceBuffer, "the source of a copy");
    const target = this.operand(targetBuffer, "the target of a copy");
    const box = copyBoxOf(source, target, options);
    if (!shareMemory(source, target)) return this.step(copyOf(target, box), [source, target]);
    const between = new Operand(`${source.name} (copy)`, source.type, box.shape);
    const corner = box.shape.map(() => 0);
    const secondHalf = copyOf(target, { ...box, from: corner });
    checkWritable(this.parent, secondHalf, [between, target]);
    const waitGroup = new WaitGroup(this.waitGroup, "expansion");
    this.step(copyOf(between, { ...box, to: corner }), [source, between], waitGroup);
    const { id } = this.step(secondHalf, [between, target], waitGroup);
    this.context.core.graph.dispose(between);
    return new UserTask(this.context, new ExpandedTask(this.context, waitGroup, id));
  }

  stage(buffer: TaskBuffer, device?: string): void {
    const operand = this.operand(buffer, "the buffer to stage");
    const { devices, residency } = this.context.core;
    const name = checkOneOf(device ?? this.inherited.on ?? "gpu", this.context.deviceNames, "the device to stage to");
    const target = devices.find(
      (each) => !each.lost && each.isNamedBy(name) && (each.id === name || !each.label.lastResort),
    );
    const space = target?.space ?? (device === undefined ? residency.programHost.memory : undefined);
    if (!space || (target && ((operand.type === "f64" && !target.traits.hasF64) || !target.fits([operand])))) return;
    // A hint that fails is no error, so it gets a wait group that reports to nobody.
    this.step(stageWork(space), [operand], new WaitGroup(this.waitGroup, "promise"));
  }

  protected checkOpen(): void {
    if (this.context.isClosed) throw new MillraceError("CLOSED", "the runtime has been closed");
    if (this.refusal) throw this.refusal;
    if (this.parent?.hasReturned)
      throw new MillraceError("CLOSED", `the scope of ${this.parent.kernel.name} ended when its expand returned`);
  }

  protected operand(buffer: unknown, what: string): Operand {
    this.checkOpen();
    return UserBuffer.require(buffer, this.context, what);
  }

  protected step(work: Work, operands: readonly Operand[], waitGroup = this.waitGroup): UserTask {
    // It takes no number, so that those of the kernels among its siblings do not depend on it.
    const id = this.parent?.id === undefined ? undefined : `${this.parent.id}/${work.name}`;
    return this.enter(new Task(work, operands, NO_PARAMS, { ...this.inherited, id, timeout: Infinity }, waitGroup));
  }

  /** A plain task is a kernel's, and was given no options. */
  protected enter(task: Task, isPlain = false): UserTask {
    checkWritable(this.parent, task.work, task.operands);
    this.parent?.replay?.noteChild(isPlain ? task : undefined);
    this.#admit(task);
    return new UserTask(this.context, task);
  }

  #admit(task: Task): void {
    this.context.core.submit(task);
    task.counter?.added(task);
    this.context.engine.requestPump();
  }

  protected disposeOwned(): void {
    if (this.#owned) for (const buffer of this.#owned) buffer.dispose();
  }

  #own(operand: Operand): UserBuffer {
    this.#requester ??= { scope: this.inherited.scope, counter: this.waitGroup };
    const buffer = new UserBuffer(this.context, operand, this.#requester);
    if (this.waitGroup.parent) buffer.registerIn((this.#owned ??= new ChurnSet()));
    return buffer;
  }

  /** The task's outputs by slot. Those that were left out become buffers of this scope. */
  #outputsOf(
    { slots, shapes }: DefinedKernel,
    given: BuffersOf<Slots>,
    operands: readonly Operand[],
  ): BuffersOf<Slots> {
    const outputs: Record<string, TaskBuffer> = {};
    for (const slot of shapes?.outputs ?? [])
      if (operands[slot]) outputs[slots[slot].name] = given[slots[slot].name] ?? this.#own(operands[slot]);
    return outputs;
  }

  #poisonResults({ name, work }: DefinedKernel, operands: readonly Operand[], error: MillraceError): void {
    const results = operands.filter((_, slot) => work.modes[slot] & WRITE);
    const failing = stepWork(
      name,
      results.map(() => WRITE),
      { isInstant: true, run: () => error },
    );
    this.step(failing, results, new WaitGroup(this.waitGroup, "promise"));
  }

  #expand(
    kernel: DefinedKernel,
    buffers: BuffersOf<Slots>,
    operands: Operand[],
    params: EncodedParams,
    constraints: Constraints,
  ): UserTask {
    const { context } = this;
    const replay = kernel.isReplayable ? new Replay(context, kernel, constraints.on, operands, params) : undefined;
    if (replay?.isKnown) replay.makeOutputs();
    else completeOperands(context, kernel, operands, params);
    checkWritable(this.parent, kernel.work, operands);
    this.parent?.replay?.noteChild();
    if (this.waitGroup.depth >= MAX_DEPTH) {
      throw invalid(
        `expand of ${kernel.name} is nested ${MAX_DEPTH} deep; does it lack a base case?`,
        "INVALID_KERNEL",
      );
    }
    const { id, after } = constraints;
    const waitGroup = new WaitGroup(this.waitGroup, "expansion");
    const task = new ExpandedTask(context, waitGroup, id, kernel.name);
    let inherited = id === undefined ? constraints : { ...constraints, id: undefined };
    if (after) inherited = new Submitter(context, waitGroup, inherited).#awaitPrerequisites(after.length);
    const outputs = kernel.shapes && this.#outputsOf(kernel, buffers, operands);
    const expanded = new UserTask(context, task);
    if (outputs) UserTask.setOutputs(expanded, outputs);
    if (replay?.isKnown) {
      this.#admit(replay.task(id === undefined ? inherited : { ...inherited, id: `${id}/0` }, waitGroup));
      return expanded;
    }
    const expansion = { kernel, operands, id, outer: this.parent, replay, numbered: 0, hasReturned: false };
    const scope = new Submitter(context, waitGroup, inherited, expansion);
    const firstChild = context.core.graph.nextIndex;
    try {
      const result: unknown = kernel.expand?.(
        scope,
        { ...buffers, ...outputs },
        decodeParams(kernel.program.params, params),
      );
      if (result instanceof Promise) {
        result.catch(() => {});
        throw invalid(
          `expand of ${kernel.name} must not be async: its children take its place in the order`,
          "INVALID_KERNEL",
        );
      }
    } catch (cause) {
      const error = new MillraceError("CANCELLED", `expand of task "${task.id}" threw`, { task: task.id, cause });
      cancelAll(context, waitGroup.tasks, error);
      // Some children may have run already, and half a result must not pass for a whole one.
      if (context.core.graph.nextIndex > firstChild) this.#poisonResults(kernel, operands, error);
      for (const name in outputs) if (buffers[name] === undefined) outputs[name].dispose();
      throw cause;
    } finally {
      expansion.hasReturned = true;
      scope.disposeOwned();
    }
    replay?.record();
    return expanded;
  }

  /**
   * Adds a step that is skipped if a prerequisite fails, so that a recursive task then counts as skipped even if it has
   * no children. Returns the constraints for its children.
   */
  #awaitPrerequisites(count: number): Constraints {
    const gate = UserTask.prerequisiteOf(this.step(AWAIT_PREREQUISITES, []), this.context) as Prerequisite;
    return count > MOST_PREREQUISITES_INHERITED ? { ...this.inherited, after: [gate] } : this.inherited;
  }
}

function copyOf(target: Operand, box: CopyBox): Work {
  return copyWork(target, box, deviceCopy(target.type, box));
}
