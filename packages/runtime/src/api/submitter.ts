import {
  type ArrayOf,
  checkIntegers,
  checkKeys,
  checkOneOf,
  ChurnSet,
  type ElementType,
  invalid,
  MillraceError,
  serialName,
} from "@millrace/base";
import { READ, WRITE } from "@millrace/memory";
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
import type { ExpandScope, TaskOptions } from "../types/task.js";
import { constraintsOf, operandsOf, paramsOf, workOf } from "./arguments.js";
import type { Context } from "./context.js";
import { checkArray, checkFill, createOperand, storeCopy } from "./create-buffer.js";
import { shareMemory } from "./overlap.js";
import { checkKernel, runValidate } from "./task-rules.js";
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
  protected readonly owned: ChurnSet<UserBuffer> | undefined;
  readonly #requester: Requester;

  constructor(
    protected readonly context: Context,
    protected readonly waitGroup: WaitGroup,
    protected readonly inherited = context.defaults,
    /** What a recursive task declared that it only reads. */
    private readonly readOnly: readonly Operand[] = [],
  ) {
    this.owned = waitGroup.parent && new ChurnSet();
    this.#requester = { scope: inherited.scope, counter: waitGroup };
  }

  get devices(): readonly DeviceInfo[] {
    return this.context.devicesNamedBy(this.inherited.on);
  }

  buffer<T extends ElementType>(source: unknown): TaskBuffer<T> {
    this.checkOpen();
    const buffer = new UserBuffer(this.context, createOperand(this.context, source), this.#requester);
    if (this.owned) buffer.registerIn(this.owned);
    return buffer as TaskBuffer as TaskBuffer<T>;
  }

  submit(kernel: unknown, buffers: unknown, params?: unknown, options?: TaskOptions): UserTask {
    const { context } = this;
    this.checkOpen();
    checkKernel(kernel, "submit");
    const values = paramsOf(kernel, params);
    const operands = operandsOf(context, kernel, buffers, values);
    const constraints = constraintsOf(context, options, this.inherited);
    if (kernel.validate) runValidate(kernel, operands, values);
    if (kernel.expand) return this.#expand(kernel, buffers as BuffersOf<Slots>, operands, values, constraints);
    const instance = kernel.instanceFor(operands);
    const task = new Task(instance.work, operands, values, constraints, this.waitGroup);
    task.work = workOf(context, instance, task);
    return this.enter(task);
  }

  write(buffer: TaskBuffer, data: ArrayOf): UserTask {
    const target = this.operand(buffer, "the buffer to write");
    const snapshot = new Operand(target.name, target.type, target.shape);
    this.#checkWritable(WRITE_SNAPSHOT, [target]);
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
    const box = boxOf(source, target, options);
    if (!shareMemory(source, target)) return this.step(copyOf(target, box), [source, target]);
    const between = new Operand(`${source.name} (copy)`, source.type, box.shape);
    const corner = box.shape.map(() => 0);
    const secondHalf = copyOf(target, { ...box, from: corner });
    this.#checkWritable(secondHalf, [between, target]);
    const waitGroup = new WaitGroup(this.waitGroup, "expansion");
    this.step(copyOf(between, { ...box, to: corner }), [source, between], waitGroup);
    const { id } = this.step(secondHalf, [between, target], waitGroup);
    this.context.core.graph.dispose(between);
    return new UserTask(this.context, new ExpandedTask(this.context, id, waitGroup));
  }

  stage(buffer: TaskBuffer, device?: string): void {
    const operand = this.operand(buffer, "the buffer to stage");
    const { devices, residency } = this.context.core;
    const name = checkOneOf(
      device ?? this.inherited.on ?? "gpu",
      [...new Set(["cpu", "gpu", ...devices.map(({ id }) => id)])],
      "the device to stage to",
    );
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
  }

  protected operand(buffer: unknown, what: string): Operand {
    this.checkOpen();
    return UserBuffer.require(buffer, this.context, what);
  }

  protected step(work: Work, operands: readonly Operand[], waitGroup = this.waitGroup): UserTask {
    return this.enter(new Task(work, operands, NO_PARAMS, { ...this.inherited, timeout: Infinity }, waitGroup));
  }

  protected enter(task: Task): UserTask {
    const { context } = this;
    if (this.readOnly.length > 0) this.#checkWritable(task.work, task.operands);
    context.core.submit(task);
    task.counter?.added(task);
    context.engine.requestPump();
    return new UserTask(context, task);
  }

  protected disposeOwned(): void {
    for (const buffer of this.owned ?? []) buffer.dispose();
  }

  #checkWritable({ name, modes }: Work, operands: readonly Operand[]): void {
    for (const [slot, operand] of operands.entries()) {
      if (modes[slot] & WRITE && this.readOnly.some((other) => shareMemory(operand, other))) {
        throw invalid(`${name} would change "${operand.name}", which its parent task declares as read`);
      }
    }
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
    this.#checkWritable(kernel.work, operands);
    if (this.waitGroup.depth >= MAX_DEPTH) {
      throw invalid(
        `expand of ${kernel.name} is nested ${MAX_DEPTH} deep; does it lack a base case?`,
        "INVALID_KERNEL",
      );
    }
    const id = constraints.id ?? serialName(`${kernel.name}#`, context.core.graph.nextIndex);
    const waitGroup = new WaitGroup(this.waitGroup, "expansion");
    const readOnly = [...this.readOnly, ...operands.filter((_, slot) => kernel.work.modes[slot] === READ)];
    const inherited = { ...constraints, id: undefined };
    const scope = new ChildSubmitter(context, waitGroup, inherited, readOnly, constraints.id);
    const values = decodeParams(kernel.program.params, params);
    // If a prerequisite fails, this step is skipped, and so the task counts as skipped even if it has no children.
    const gate = constraints.after && UserTask.prerequisiteOf(scope.step(AWAIT_PREREQUISITES, []), context);
    if (gate && (constraints.after?.length ?? 0) > MOST_PREREQUISITES_INHERITED) inherited.after = [gate];
    const firstChild = context.core.graph.nextIndex;
    try {
      const result: unknown = kernel.expand?.(scope, { ...buffers }, values);
      if (result instanceof Promise) {
        result.catch(() => {});
        throw invalid(
          `expand of ${kernel.name} must not be async: its children take its place in the order`,
          "INVALID_KERNEL",
        );
      }
    } catch (cause) {
      const error = new MillraceError("CANCELLED", `expand of task "${id}" threw`, { task: id, cause });
      cancelAll(context, waitGroup.tasks ?? [], error);
      // Some children may have run already, and half a result must not pass for a whole one.
      if (context.core.graph.nextIndex > firstChild) this.#poisonResults(kernel, operands, error);
      throw cause;
    } finally {
      scope.refusal = new MillraceError("CLOSED", `the scope of ${kernel.name} ended when its expand returned`);
      scope.disposeOwned();
    }
    return new UserTask(context, new ExpandedTask(context, id, waitGroup));
  }
}

/** The children of a named task carry its name in front of theirs, so that an error leads back to it. */
class ChildSubmitter extends Submitter {
  #count = 0;

  constructor(
    context: Context,
    waitGroup: WaitGroup,
    inherited: Constraints,
    readOnly: readonly Operand[],
    private readonly parentId?: string,
  ) {
    super(context, waitGroup, inherited, readOnly);
  }

  override submit(kernel: unknown, buffers: unknown, params?: unknown, options?: TaskOptions): UserTask {
    if (this.parentId === undefined) return super.submit(kernel, buffers, params, options);
    return super.submit(kernel, buffers, params, {
      ...options,
      id: `${this.parentId}/${options?.id ?? this.#count++}`,
    });
  }
}

function copyOf(target: Operand, box: CopyBox): Work {
  return copyWork(target, box, deviceCopy(target.type, box));
}

function boxOf(source: Operand, target: Operand, options: CopyOptions): CopyBox {
  checkKeys(options, ["from", "to", "shape"], "the block of a copy");
  const describe = ({ name, type, shape }: Operand): string => `"${name}" (${type} [${shape.join(", ")}])`;
  const refuse = (reason: string): MillraceError =>
    invalid(`cannot copy ${describe(source)} to ${describe(target)}: ${reason}`);
  const rank = source.shape.length;
  if (source.type !== target.type || target.shape.length !== rank)
    throw refuse("their types and ranks must be the same");
  const from = checkIntegers(options.from ?? source.shape.map(() => 0), 0, "from", rank);
  const to = checkIntegers(options.to ?? source.shape.map(() => 0), 0, "to", rank);
  const shape = checkIntegers(
    options.shape ?? source.shape.map((extent, axis) => Math.max(0, extent - from[axis])),
    0,
    "shape",
    rank,
  );
  for (const [corner, { name, shape: extents }] of [
    [from, source],
    [to, target],
  ] as const) {
    if (shape.some((extent, axis) => corner[axis] + extent > extents[axis])) {
      throw refuse(`a block of [${shape.join(", ")}] at [${corner.join(", ")}] does not lie inside "${name}"`);
    }
  }
  return { from, to, shape };
}
