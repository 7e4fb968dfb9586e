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
import type { Declaration } from "./buffers.js";
import { LIMITS } from "./limits.js";
import type { Graph } from "./load-graph.js";
import { unroll } from "./loops.js";
import { type AfterLink, type Operand, type TaskStep, turnOf } from "./plan.js";
import { formatCount } from "./wording.js";

/** A buffer that has been made and has uses to come. */
interface Live {
  readonly buffer: TaskBuffer;
  tilings?: Map<string, Tiles>;
}

/** The tasks that an `AfterLink` stands for. */
interface Awaited {
  readonly turn: string;
  tasks: Task[];
  pruneAt: number;
}

type Target = Pick<ExpandScope, "buffer" | "submit">;
/** Gets each output once every task that names it is submitted. The buffer is disposed when this returns. */
type OutputListener = (buffer: TaskBuffer) => void;

/** Feeds a graph to a runtime or a simulation. A buffer is made at its first use and disposed after its last. */
export class Submitter {
  /** How many of the graph's tasks have been submitted. */
  submitted = 0;
  readonly #graph: Graph;
  readonly #scope: Target;
  readonly #onOutput: OutputListener | undefined;
  readonly #counters: number[] = [];
  readonly #live = new Map<Declaration, Map<number, Live>>();
  readonly #awaited = new Map<AfterLink, Awaited>();

  constructor(graph: Graph, scope: Target, onOutput?: OutputListener) {
    this.#graph = graph;
    this.#scope = scope;
    this.#onOutput = onOutput;
    for (const declaration of graph.buffers) this.#live.set(declaration, new Map());
  }

  /** Submits one task for each value taken, so the caller sets the pace and may stop. */
  *submitEach(): Generator<void> {
    for (const step of unroll(this.#graph.steps, this.#counters)) {
      try {
        this.#submit(step);
      } catch (error) {
        if (!(error instanceof MillraceError)) throw error;
        const message = error.message + turnOf(step.variables, this.#counters);
        throw this.#graph.document.errorFor([{ path: step.place.path, message }]);
      }
      yield;
    }
    for (const declaration of this.#graph.buffers) {
      for (let member = 0; member < declaration.count; member++) {
        if (declaration.wanted[member] && declaration.lastUse[member] === 0) yield this.#release(declaration, member);
      }
    }
  }

  /** For a simulation, which holds every task until it is run. */
  submitAll(): void {
    const { taskCount, document } = this.#graph;
    if (taskCount > LIMITS.simulatedTasks) {
      const limit = `the limit of ${formatCount(LIMITS.simulatedTasks)} for simulating and drawing`;
      throw new InputError(`${document.file} has ${formatCount(taskCount)} tasks, over ${limit}`);
    }
    for (const tasks = this.submitEach(); !tasks.next().done;);
  }

  #submit(step: TaskStep): void {
    const counters = this.#counters;
    const buffers: Record<string, TaskBuffer> = {};
    for (const operand of step.operands) buffers[operand.name] = this.#bufferFor(operand);
    const params = { ...step.fixedParams };
    for (const { name, formula } of step.computedParams) params[name] = formula(counters);

    const task = this.#scope.submit(step.kernel.kernel!, buffers, params as never, {
      id: step.variables.length === 0 ? step.id : `${step.id}[${this.#turn(step.variables.length)}]`,
      priority: step.priority?.(counters),
      after: step.after.length === 0 ? undefined : step.after.flatMap((link) => this.#current(link).tasks),
      on: step.on,
      timeout: step.timeout,
    });
    this.submitted++;
    for (const link of step.awaitedBy) this.#remember(task, this.#current(link));
    for (const operand of step.operands) {
      const { declaration } = operand;
      const member = this.#memberOf(operand);
      // One task may name a buffer twice.
      const isLast = declaration.lastUse[member] === this.submitted && this.#live.get(declaration)!.has(member);
      if (isLast) this.#release(declaration, member);
    }
  }

  #turn(depth: number): string {
    return depth === 1 ? String(this.#counters[0]) : this.#counters.slice(0, depth).join();
  }

  #current(link: AfterLink): Awaited {
    const turn = this.#turn(link.depth);
    let awaited = this.#awaited.get(link);
    if (awaited?.turn !== turn) this.#awaited.set(link, (awaited = { turn, tasks: [], pruneAt: 1024 }));
    return awaited;
  }

  /** Tasks that have succeeded hold nobody up, so a long loop need not keep them. */
  #remember(task: Task, awaited: Awaited): void {
    if (awaited.tasks.push(task) < awaited.pruneAt) return;
    awaited.tasks = awaited.tasks.filter(({ status }) => status !== "done");
    awaited.pruneAt = 2 * awaited.tasks.length + 1024;
  }

  #memberOf({ member }: Operand): number {
    return member?.(this.#counters) ?? 0;
  }

  #bufferFor(operand: Operand): TaskBuffer {
    const live = this.#open(operand.declaration, this.#memberOf(operand));
    if (operand.tile === undefined) return live.buffer;
    const shape = operand.tile.shape.map((formula) => formula(this.#counters));
    const key = shape.join();
    live.tilings ??= new Map();
    if (!live.tilings.has(key)) live.tilings.set(key, live.buffer.tiles(shape));
    return live.tilings.get(key)!.at(...operand.tile.at.map((formula) => formula(this.#counters)));
  }

  #open(declaration: Declaration, member: number): Live {
    const members = this.#live.get(declaration)!;
    let live = members.get(member);
    if (live === undefined) {
      const { source, file } = declaration.contentsOf(member);
      // `buffer` takes every kind of source, but no one overload says so.
      const buffer = this.#scope.buffer({ ...source, name: declaration.nameOf(member) } as FillSource);
      // The runtime watches a file only from here, which may be long after the run began.
      if (file) checkUnchanged(file.path, file.stamp, statSync(file.path));
      members.set(member, (live = { buffer }));
    }
    return live;
  }

  #release(declaration: Declaration, member: number): void {
    const { buffer } = this.#open(declaration, member);
    if (declaration.wanted[member]) this.#onOutput?.(buffer);
    buffer.dispose();
    this.#live.get(declaration)!.delete(member);
  }
}
