import { tileGrid, tileShapeAt, volume } from "@millrace/base";
import { type BufferDescription, checkTask, type Shape, type TaskProblem } from "@millrace/library";
import { memberProblem } from "./buffer-declaration.js";
import { reportMissingFact } from "./buffer-facts.js";
import type { LibraryCall, LoopExtents } from "./graph-kernel.js";
import type { JsonLocation } from "./json-location.js";
import { LIMITS } from "./limits.js";
import { checkLoops, unroll } from "./loops.js";
import { overflowProblem, valueProblem } from "./numbers.js";
import { describeTurn, paramsAt, type Statement, type TaskTemplate, tileAt } from "./plan.js";
import { formatCount, formatShape, quote } from "./wording.js";

type Descriptions = Readonly<Record<string, BufferDescription>>;

/**
 * Checks every repetition of every task, against the library's rules and the graph file's own. On the way it notes
 * each buffer's last use. Returns the number of repetitions.
 */
export function checkRepetitions(statements: readonly Statement[]): number {
  return checkLoops(statements) ? new RepetitionChecker().checkAll(statements) : 0;
}

class RepetitionChecker {
  readonly #counters: number[] = [];
  /** A task is reported for its first bad repetition only. */
  readonly #faulty = new Set<TaskTemplate>();
  readonly #checkedOnce = new Set<TaskTemplate>();
  #task!: TaskTemplate;
  #repetitions = 0;
  #tileTasks = 0;

  checkAll(statements: readonly Statement[]): number {
    for (const task of unroll(statements, this.#counters)) {
      this.#task = task;
      this.#repetitions++;
      try {
        if (!this.#faulty.has(task)) this.#check(task);
      } catch (error) {
        this.#faulty.add(task);
        reportMissingFact(error, describeTurn(task.variables, this.#counters));
      }
    }
    return this.#repetitions;
  }

  #report(location: JsonLocation, message: string): void {
    this.#faulty.add(this.#task);
    location.report(message + describeTurn(this.#task.variables, this.#counters));
  }

  #check(task: TaskTemplate): void {
    const { kernel, loopExtents, call } = task.kernel;
    const buffers = this.#describeBuffers(task);
    const params = paramsAt(task, this.#counters);
    const isNew = !this.#isRepeat(task);
    const problems = kernel && isNew ? checkTask(kernel, buffers, params) : [];
    for (const problem of problems) this.#locate(problem, buffers);
    for (const { name, type, formula } of task.computedParams) {
      const problem = overflowProblem(params[name], type, formula.namesNonFinite);
      if (problem) this.#report(task.location.at("params").at(name), problem);
    }
    const isWhole = problems.length === 0 && task.hasAllParams && !this.#faulty.has(task);
    if (call && isNew && isWhole) this.#checkCall(call, buffers, params);
    const timeout = task.timeout?.(this.#counters) ?? Infinity;
    if (!(timeout > 0)) this.#report(task.location.at("timeout"), `expected more than 0, not ${timeout}`);
    const badPriority = task.priority && valueProblem(task.priority(this.#counters), "f64");
    if (badPriority) this.#report(task.location.at("priority"), badPriority);
    if (loopExtents && problems.length === 0) this.#countTileTasks(loopExtents, buffers, params);
  }

  #checkCall(call: LibraryCall, buffers: Descriptions, params: Readonly<Record<string, unknown>>): void {
    // The library has checked every slot as one that is read.
    const misused = this.#task.bufferArguments.find(({ slot, tile }) => tile?.halo && slot.access !== "read");
    if (misused) return this.#report(misused.location, "a tile with a halo is read-only");
    const given = Object.entries(buffers).map(([slot, buffer]) => {
      const { name, type, tile } = buffer;
      const suffix = tile ? `[${tile.at.join()}]${tile.halo === undefined ? "" : "+halo"}` : "";
      return [slot, { name: name + suffix, type, shape: shapeOf(buffer) }];
    });
    const refusal = call.refusal(Object.fromEntries(given), params);
    if (refusal === undefined) return;
    const location = refusal.path.reduce((outer, key) => outer.at(key), this.#task.location);
    this.#report(location, refusal.message);
  }

  /** Whether the task has been checked before, with the very same buffers and parameters. */
  #isRepeat(task: TaskTemplate): boolean {
    if (task.variables.length === 0 || task.argumentsVary) return false;
    if (this.#checkedOnce.has(task)) return true;
    this.#checkedOnce.add(task);
    return false;
  }

  /** A member that does not exist is reported and left out. */
  #describeBuffers({ bufferArguments }: TaskTemplate): Descriptions {
    const counters = this.#counters;
    const buffers: Record<string, BufferDescription> = {};
    for (const argument of bufferArguments) {
      const { declaration } = argument;
      const member = argument.member?.(counters) ?? 0;
      const problem = memberProblem(declaration, member);
      if (problem) {
        this.#report(argument.location, problem);
        continue;
      }
      declaration.lastUse[member] = this.#repetitions;
      const { type, shape } = declaration.contentsOf(member);
      const tile = argument.tile && tileAt(argument.tile, counters);
      buffers[argument.name] = { name: declaration.nameOf(member), type, shape, tile };
    }
    return buffers;
  }

  /** Reports a problem where it is written. What the library finds missing has been reported already, so it is skipped. */
  #locate({ about, name = "", code, message }: TaskProblem, buffers: Descriptions): void {
    const { location, kernel, bufferArguments, computedParams, hasAllParams } = this.#task;
    if (about === "task") {
      // The rules of linear algebra are all about buffers. Others may have used a default in place of a bad value.
      const advice = kernel.isBuiltIn ? mixedFloatsAdvice(buffers) : "";
      if (kernel.loopExtents) this.#report(location.at("buffers"), message + advice);
      else if (hasAllParams) this.#report(location, message + advice);
    } else if (about === "param") {
      if (computedParams.some((param) => param.name === name)) this.#report(location.at("params").at(name), message);
    } else if (Object.hasOwn(buffers, name)) {
      const { location: at, declaration, slot } = bufferArguments.find((argument) => argument.name === name)!;
      const { type, shape, tile } = buffers[name];
      const buffer = quote(buffers[name].name);
      if (about === "tile.shape") {
        this.#report(
          at.at("tile"),
          `${message}; a tile has a side for each axis, and ${buffer} is ${formatShape(shape)}`,
        );
      } else if (about === "tile.at") {
        const grid = tileGrid(shape, tile!.shape);
        this.#report(at.at("at"), `${message}; the grid of ${buffer} is ${formatShape(grid)}`);
      } else if (about === "tile.halo" || about === "tile.edge") {
        this.#report(at.at(about.slice("tile.".length)), message);
      } else {
        const types = [slot.type].flat();
        const isConvertible = !types.includes(type) && declaration.contentsOf(0).file && code !== "OVERLAPPING_BUFFERS";
        this.#report(at, isConvertible ? `${message}; "type": "${types[0]}" beside its "file" converts it` : message);
      }
    }
  }

  #countTileTasks(loopExtents: LoopExtents, buffers: Descriptions, params: Readonly<Record<string, unknown>>): void {
    const tile = Number(params.tile);
    if (!(tile > 0)) return;
    const shapes = Object.fromEntries(Object.entries(buffers).map(([slot, buffer]) => [slot, shapeOf(buffer)]));
    this.#tileTasks += volume(loopExtents(shapes, params).map((extent) => Math.ceil(extent / tile)));
    if (this.#repetitions + this.#tileTasks <= LIMITS.tasks) return;
    const limit = `the limit of ${formatCount(LIMITS.tasks)} tasks`;
    this.#report(this.#task.location.at("params").at("tile"), `tiles of ${tile} take the graph over ${limit}`);
  }
}

/** A buffer's type never depends on its use, so an f64 file beside a buffer with no type is an easy mistake. */
function mixedFloatsAdvice(buffers: Descriptions): string {
  const types = Object.values(buffers).map(({ type }) => type);
  if (!types.includes("f32") || !types.includes("f64")) return "";
  return '; give its f32 and f64 buffers the same "type", which beside a "file" converts it';
}

function shapeOf({ shape, tile }: BufferDescription): Shape {
  if (tile === undefined) return shape;
  const { halo = 0 } = tile;
  return tileShapeAt(shape, tile.shape, tile.at).map(
    (extent, axis) => extent + 2 * (typeof halo === "number" ? halo : halo[axis]),
  );
}
