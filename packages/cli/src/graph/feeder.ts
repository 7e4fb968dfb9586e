import { statSync } from "node:fs";
import { checkUnchanged } from "@millrace/formats";
import {
  type ExpandScope,
  type FillSource,
  MillraceError,
  type Task,
  type TaskBuffer,
  type Tiles,
} from "@millrace/library";
import { InputError } from "../input-error.js";
import type { BufferDeclaration } from "./buffer-declaration.js";
import { submitCall } from "./library-calls.js";
import { LIMITS } from "./limits.js";
import type { Graph } from "./load-graph.js";
import { unroll } from "./loops.js";
import {
  type AfterDependency,
  type BufferArgument,
  type TaskTemplate,
  describeTurn,
  isWritten,
  paramsAt,
  tileAt,
} from "./plan.js";
import { formatCount } from "./wording.js";

/** A buffer that has been made and has uses to come. */
interface LiveBuffer {
  readonly buffer: TaskBuffer;
  /** Whether a task that may change it has been submitted. */
  isWritten: boolean;
  tilings?: Map<string, Tiles>;
}

/** The tasks that an `AfterDependency` stands for. */
interface AwaitedTasks {
  readonly turn: string;
  tasks: Task[];
  pruneAt: number;
}

interface FeedTarget extends Pick<ExpandScope, "buffer" | "submit"> {
  /** Is told of each copy and fill while it is being submitted, because no event reports those. */
  onCall?(name: string, step: Task): void;
}

/** Gets each output once every task that names it is submitted. The buffer is then disposed, unless `leavesOutputs`. */
type OutputListener = (buffer: TaskBuffer) => void;

/** A result that a task has left out has been made all the same, and no later task can name it. */
function disposeUnnamed(outputs: Record<string, TaskBuffer>, named: Record<string, TaskBuffer>): void {
  for (const slot in outputs) if (!named[slot]) outputs[slot].dispose();
}

/** Feeds a graph to a runtime or a simulation. A buffer is made at its first use and disposed after its last. */
export class GraphFeeder {
  /** How many of the graph's tasks have been submitted. To go on from a checkpoint, set it before the first. */
  submitted = 0;
  /** Whether `after` goes on naming tasks that have succeeded, for a recording to show those dependencies. */
  keepsFinished = false;
  readonly #graph: Graph;
  readonly #scope: FeedTarget;
  readonly #onOutput: OutputListener | undefined;
  readonly #leavesOutputs: boolean;
  readonly #counters: number[] = [];
  readonly #live = new Map<BufferDeclaration, Map<number, LiveBuffer>>();
  readonly #awaited = new Map<AfterDependency, AwaitedTasks>();

  constructor(graph: Graph, scope: FeedTarget, onOutput?: OutputListener, { leavesOutputs = false } = {}) {
    this.#graph = graph;
    this.#scope = scope;
    this.#onOutput = onOutput;
    this.#leavesOutputs = leavesOutputs;
    for (const declaration of graph.buffers) this.#live.set(declaration, new Map());
  }

  /** Submits one task for each value taken, so the caller sets the pace and may stop. */
  *submitEach(): Generator<void> {
    for (const template of this.remaining()) yield void this.submit(template);
    yield* this.releaseUnused();
  }

  /** The tasks after the first `submitted`. Each must be passed to `submit` before the next is taken. */
  remaining(): Generator<TaskTemplate> {
    const templates = unroll(this.#graph.statements, this.#counters);
    for (let skipped = 0; skipped < this.submitted; skipped++) templates.next();
    return templates;
  }

  submit(template: TaskTemplate): Task {
    try {
      return this.#submit(template);
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
      const message = error.message + describeTurn(template.variables, this.#counters);
      throw this.#graph.document.errorFor([{ path: template.location.path, message }]);
    }
  }

  /** Hands over one of the outputs that no task names, for each value taken. */
  *releaseUnused(): Generator<void> {
    for (const declaration of this.#graph.buffers) {
      for (let member = 0; member < declaration.count; member++) {
        if (declaration.isOutput[member] && declaration.lastUse[member] === 0) yield this.#release(declaration, member);
      }
    }
  }

  /** Names the buffers and tiles that the next task writes, if any. Those that it accumulates into do not count. */
  targetOf({ bufferArguments }: TaskTemplate): string | undefined {
    let target = "";
    for (const argument of bufferArguments) {
      if (!isWritten(argument) || argument.slot.access === "accumulate") continue;
      const at = argument.tile?.at.map((formula) => formula(this.#counters)) ?? "";
      target += `${argument.declaration.name}[${this.#memberOf(argument)}]${at} `;
    }
    return target || undefined;
  }

  *liveBuffers(): Generator<Readonly<LiveBuffer>> {
    for (const members of this.#live.values()) yield* members.values();
  }

  /** Makes the buffer now, if it is not live yet. */
  bufferOf(declaration: BufferDeclaration, member: number): TaskBuffer {
    return this.#open(declaration, member).buffer;
  }

  /** Uses a buffer that holds what earlier tasks wrote, in place of the declared contents. */
  adopt(declaration: BufferDeclaration, member: number, buffer: TaskBuffer): void {
    this.#live.get(declaration)!.set(member, { buffer, isWritten: true });
  }

  /** Submits the whole graph to a simulation. That holds every task in memory until it is run, so the limit is lower. */
  submitAll(): void {
    const { taskCount, document } = this.#graph;
    if (taskCount > LIMITS.simulatedTasks) {
      const limit = `the limit of ${formatCount(LIMITS.simulatedTasks)} for simulating and drawing`;
      throw new InputError(`${document.file} has ${formatCount(taskCount)} tasks, over ${limit}`);
    }
    for (const tasks = this.submitEach(); !tasks.next().done;);
  }

  #submit(template: TaskTemplate): Task {
    const counters = this.#counters;
    const buffers: Record<string, TaskBuffer> = {};
    for (const argument of template.bufferArguments) buffers[argument.name] = this.#bufferFor(argument);
    const params = paramsAt(template, counters);

    const options = {
      id: template.variables.length === 0 ? template.id : `${template.id}[${this.#turn(template.variables.length)}]`,
      priority: template.priority?.(counters),
      after:
        template.after.length === 0
          ? undefined
          : template.after.flatMap((dependency) => this.#current(dependency).tasks),
      on: template.on,
      timeout: template.timeout?.(counters),
    };
    const { name, kernel, call, isBuiltIn } = template.kernel;
    const submitted = call
      ? submitCall(this.#scope, (scope) => this.#noteCall(name, call.make(scope, buffers, params)), options)
      : this.#scope.submit(kernel!, buffers, params as never, options);
    this.submitted++;
    if (isBuiltIn) disposeUnnamed(submitted.outputs as Record<string, TaskBuffer>, buffers);
    for (const dependency of template.awaitedBy) this.#remember(submitted, this.#current(dependency));
    for (const argument of template.bufferArguments) {
      const { declaration } = argument;
      const member = this.#memberOf(argument);
      // A task may name a buffer twice, and the buffer must be released only once.
      const isLast = declaration.lastUse[member] === this.submitted && this.#live.get(declaration)!.has(member);
      if (isLast) this.#release(declaration, member);
    }
    return submitted;
  }

  #noteCall(name: string, step: Task): void {
    this.#scope.onCall?.(name, step);
  }

  #turn(depth: number): string {
    return depth === 1 ? String(this.#counters[0]) : this.#counters.slice(0, depth).join();
  }

  #current(dependency: AfterDependency): AwaitedTasks {
    const turn = this.#turn(dependency.depth);
    let awaited = this.#awaited.get(dependency);
    if (awaited?.turn !== turn) this.#awaited.set(dependency, (awaited = { turn, tasks: [], pruneAt: 1024 }));
    return awaited;
  }

  /** Drops the tasks that have succeeded from time to time: nothing waits for them, and a long loop would keep them all. */
  #remember(task: Task, awaited: AwaitedTasks): void {
    if (awaited.tasks.push(task) < awaited.pruneAt || this.keepsFinished) return;
    awaited.tasks = awaited.tasks.filter(({ status }) => status !== "done");
    awaited.pruneAt = 2 * awaited.tasks.length + 1024;
  }

  #memberOf({ member }: BufferArgument): number {
    return member?.(this.#counters) ?? 0;
  }

  #bufferFor(argument: BufferArgument): TaskBuffer {
    const live = this.#open(argument.declaration, this.#memberOf(argument));
    live.isWritten ||= isWritten(argument);
    if (argument.tile === undefined) return live.buffer;
    const { shape, at, halo, edge } = tileAt(argument.tile, this.#counters);
    const key = halo === undefined ? shape.join() : `${shape} ${halo} ${edge}`;
    live.tilings ??= new Map();
    if (!live.tilings.has(key)) live.tilings.set(key, live.buffer.tiles(shape, { halo, edge }));
    return live.tilings.get(key)!.at(...at);
  }

  #open(declaration: BufferDeclaration, member: number): LiveBuffer {
    const members = this.#live.get(declaration)!;
    let live = members.get(member);
    if (live === undefined) {
      const { source, file } = declaration.contentsOf(member);
      // `buffer` takes every kind of source, but no one overload says so.
      const buffer = this.#scope.buffer({ ...source, name: declaration.nameOf(member) } as FillSource);
      // The runtime notices only changes made after this call, which may come long after the graph was checked.
      if (file) checkUnchanged(file.path, file.stamp, statSync(file.path));
      members.set(member, (live = { buffer, isWritten: false }));
    }
    return live;
  }

  #release(declaration: BufferDeclaration, member: number): void {
    const { buffer } = this.#open(declaration, member);
    if (declaration.isOutput[member]) this.#onOutput?.(buffer);
    if (!declaration.isOutput[member] || !this.#leavesOutputs) buffer.dispose();
    this.#live.get(declaration)!.delete(member);
  }
}
