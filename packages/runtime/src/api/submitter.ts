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
  show,
} from "@millrace/base";
import { READ, WRITE } from "@millrace/memory";
import { Operand } from "../core/operand.js";
import { type Block, copyWork, fillWork, stageWork, WRITE_SNAPSHOT } from "../core/operations.js";
import { type Constraints, NO_PARAMS, NOTHING, type ParamValues, type Sponsor, Task, Work } from "../core/task.js";
import { decodeParam } from "../kernel/params.js";
import { KernelPlan } from "../kernel/plan.js";
import type { CopyOptions, TaskBuffer } from "../types/buffer.js";
import type { BuffersOf, Slots, ValuesOf } from "../types/kernel.js";
import type { ExpandScope, TaskOptions } from "../types/runtime.js";
import type { DeviceInfo } from "../types/stats.js";
import { constraintsOf, operandsOf, paramsOf, workOf } from "./arguments.js";
import { BufferHandle } from "./buffer-handle.js";
import type { Context } from "./context.js";
import { checkArray, checkFill, createOperand, storeCopy } from "./create-buffer.js";
import { shareMemory } from "./overlap.js";
import { Tally } from "./tally.js";
import { cancelAll, Group, TaskHandle } from "./task-handle.js";

/** Well short of the stack, which must not run out while the graph is half changed. */
const MAX_DEPTH = 256;
/** Beyond this the children wait for one step instead, so that n children after m tasks do not cost n × m edges. */
const MOST_PREREQUISITES_INHERITED = 8;
const AWAIT_PREREQUISITES = Work.ofStep("after", [], NOTHING);

/** Turns calls into tasks of one tally. A runtime, a scope and the scope of `expand` are all built on it. */
export class Submitter implements ExpandScope {
  /** Why it takes no more work. */
  protected refusal: MillraceError | undefined;
  /** The buffers to dispose of when it ends. The runtime itself keeps no list. */
  protected readonly owned: ChurnSet<BufferHandle> | undefined;
  readonly #sponsor: Sponsor;

  constructor(
    protected readonly context: Context,
    protected readonly tally: Tally,
    protected readonly inherited = context.defaults,
    /** What a recursive task declared that it only reads. */
    private readonly readOnly: readonly Operand[] = [],
  ) {
    this.owned = tally.parent && new ChurnSet();
    this.#sponsor = { scope: inherited.scope, owner: tally };
  }

  get devices(): readonly DeviceInfo[] {
    const { on } = this.inherited;
    return this.context.core.devices
      .filter(({ id, kind, lost, workers }) => !lost && workers > 0 && (on === undefined || on === kind || on === id))
      .map(({ info }) => info);
  }

  buffer<T extends ElementType>(source: unknown): TaskBuffer<T> {
    this.checkOpen();
    const handle = new BufferHandle(this.context, createOperand(this.context, source), this.#sponsor);
    if (this.owned) handle.enrol(this.owned);
    return handle as TaskBuffer as TaskBuffer<T>;
  }

  submit(kernel: unknown, buffers: unknown, params?: unknown, options?: TaskOptions): TaskHandle {
    const { context } = this;
    this.checkOpen();
    if (!(kernel instanceof KernelPlan)) throw invalid(`submit takes a kernel from defineKernel, not ${show(kernel)}`);
    const values = paramsOf(kernel, params);
    const data = operandsOf(context, kernel, buffers, values);
    const constraints = constraintsOf(context, options, this.inherited);
    if (kernel.expand) return this.#expand(kernel, buffers as BuffersOf<Slots>, data, values, constraints);
    const task = new Task(kernel.work, data, values, constraints, this.tally);
    task.work = workOf(context, kernel, task);
    return this.enter(task);
  }

  write(buffer: TaskBuffer, data: ArrayOf): TaskHandle {
    const target = this.operand(buffer, "the buffer to write");
    const snapshot = new Operand(target.name, target.type, target.shape);
    this.#checkWritable(WRITE_SNAPSHOT, [target]);
    storeCopy(this.context, snapshot, checkArray(data, target, "the data to write"));
    return this.step(WRITE_SNAPSHOT, [target, snapshot]);
  }

  fill(buffer: TaskBuffer, value: number): TaskHandle {
    const target = this.operand(buffer, "the buffer to fill");
    return this.step(fillWork(checkFill(target.type, value, target.name)), [target]);
  }

  copy(sourceBuffer: TaskBuffer, targetBuffer: TaskBuffer, options: CopyOptions = {}): TaskHandle {
    const source = this.operand(sourceBuffer, "the source of a copy");
    const target = this.operand(targetBuffer, "the target of a copy");
    const block = blockOf(source, target, options);
    if (!shareMemory(source, target)) return this.step(copyWork(target, block), [source, target]);
    const between = new Operand(`${source.name} (copy)`, source.type, block.shape);
    const corner = block.shape.map(() => 0);
    const landing = copyWork(target, { ...block, from: corner });
    this.#checkWritable(landing, [between, target]);
    const tally = new Tally(this.tally, "group");
    this.step(copyWork(between, { ...block, to: corner }), [source, between], tally);
    const { id } = this.step(landing, [between, target], tally);
    this.context.core.graph.dispose(between);
    return new TaskHandle(this.context, new Group(this.context, id, tally));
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
      ({ id, kind, lost, spec }) => !lost && (id === name || (kind === name && !spec.lastResort)),
    );
    const space = target?.space ?? (device === undefined ? residency.host : undefined);
    if (!space || (target?.kind === "gpu" && (operand.type === "f64" || !target.fits([operand])))) return;
    // Nobody hears of a hint that comes to nothing.
    this.step(stageWork(space), [operand], new Tally(this.tally, "promise"));
  }

  protected checkOpen(): void {
    if (this.context.isClosed) throw new MillraceError("CLOSED", "the runtime has been closed");
    if (this.refusal) throw this.refusal;
  }

  protected operand(buffer: unknown, what: string): Operand {
    this.checkOpen();
    return BufferHandle.require(buffer, this.context, what);
  }

  protected step(work: Work, data: readonly Operand[], tally = this.tally): TaskHandle {
    return this.enter(new Task(work, data, NO_PARAMS, { ...this.inherited, timeout: Infinity }, tally));
  }

  protected enter(task: Task): TaskHandle {
    const { context } = this;
    if (this.readOnly.length > 0) this.#checkWritable(task.work, task.data);
    context.core.graph.submit(task);
    (task.owner as Tally).added(task);
    context.driver.poke();
    return new TaskHandle(context, task);
  }

  protected disposeOwned(): void {
    for (const handle of this.owned ?? []) handle.dispose();
  }

  #checkWritable({ name, modes }: Work, data: readonly Operand[]): void {
    for (const [slot, operand] of data.entries()) {
      if (modes[slot] & WRITE && this.readOnly.some((other) => shareMemory(operand, other))) {
        throw invalid(`${name} would change "${operand.name}", which its parent task declares as read`);
      }
    }
  }

  #poisonResults({ name, work }: KernelPlan, data: readonly Operand[], error: MillraceError): void {
    const results = data.filter((_, slot) => work.modes[slot] & WRITE);
    const failing = Work.ofStep(
      name,
      results.map(() => WRITE),
      { instant: true, run: () => error },
    );
    this.step(failing, results, new Tally(this.tally, "promise"));
  }

  #expand(
    kernel: KernelPlan,
    buffers: BuffersOf<Slots>,
    data: Operand[],
    params: ParamValues,
    constraints: Constraints,
  ): TaskHandle {
    const { context } = this;
    this.#checkWritable(kernel.work, data);
    if (this.tally.depth >= MAX_DEPTH) {
      throw invalid(
        `expand of ${kernel.name} is nested ${MAX_DEPTH} deep; does it lack a base case?`,
        "INVALID_KERNEL",
      );
    }
    const id = constraints.id ?? serialName(`${kernel.name}#`, context.core.graph.nextIndex);
    const tally = new Tally(this.tally, "group");
    const readOnly = [...this.readOnly, ...data.filter((_, slot) => kernel.work.modes[slot] === READ)];
    const inherited = { ...constraints, id: undefined };
    const scope = new ChildSubmitter(context, tally, inherited, readOnly, constraints.id);
    const values = Object.fromEntries(
      kernel.program.params.map((param, at) => [param.name, decodeParam(param, params[at])]),
    );
    // Without children of its own it would have nothing to be skipped with.
    const gate = constraints.after && TaskHandle.prerequisiteOf(scope.step(AWAIT_PREREQUISITES, []), context);
    if (gate && (constraints.after?.length ?? 0) > MOST_PREREQUISITES_INHERITED) inherited.after = [gate];
    const firstChild = context.core.graph.nextIndex;
    try {
      const result: unknown = kernel.expand?.(scope, { ...buffers }, values as ValuesOf<Record<string, never>>);
      if (result instanceof Promise) {
        result.catch(() => {});
        throw invalid(
          `expand of ${kernel.name} must not be async: its children take its place in the order`,
          "INVALID_KERNEL",
        );
      }
    } catch (cause) {
      const error = new MillraceError("CANCELLED", `expand of task "${id}" threw`, { task: id, cause });
      cancelAll(context, tally.tasks ?? [], error);
      // Some children may have run already, and half a result must not pass for a whole one.
      if (context.core.graph.nextIndex > firstChild) this.#poisonResults(kernel, data, error);
      throw cause;
    } finally {
      scope.refusal = new MillraceError("CLOSED", `the scope of ${kernel.name} ended when its expand returned`);
      scope.disposeOwned();
    }
    return new TaskHandle(context, new Group(context, id, tally));
  }
}

/** The children of a named task carry its name in front of theirs, so that an error leads back to it. */
class ChildSubmitter extends Submitter {
  #count = 0;

  constructor(
    context: Context,
    tally: Tally,
    inherited: Constraints,
    readOnly: readonly Operand[],
    private readonly parentId?: string,
  ) {
    super(context, tally, inherited, readOnly);
  }

  override submit(kernel: unknown, buffers: unknown, params?: unknown, options?: TaskOptions): TaskHandle {
    if (this.parentId === undefined) return super.submit(kernel, buffers, params, options);
    return super.submit(kernel, buffers, params, {
      ...options,
      id: `${this.parentId}/${options?.id ?? this.#count++}`,
    });
  }
}

function blockOf(source: Operand, target: Operand, options: CopyOptions): Block {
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
