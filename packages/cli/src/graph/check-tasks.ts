import { type Box, overlaps, volume, wholeBox } from "@millrace/base";
import type { Shape } from "@millrace/library";
import type { BufferDeclaration } from "./buffers.js";
import { valueProblem } from "./inline-data.js";
import { LIMITS } from "./limits.js";
import { checkLoops, unroll } from "./loops.js";
import type { JsonLocation } from "./json-location.js";
import { type BufferArgument, type Statement, type TaskTemplate, describeTurn } from "./plan.js";
import { formatCount, formatShape, quote } from "./wording.js";

/** The part of a buffer that one repetition of a task names. */
interface Use {
  readonly argument: BufferArgument;
  readonly member: number;
  readonly shape: Shape;
  /** Absent for the whole buffer. */
  readonly box?: Box;
}

export function memberProblem({ name, count }: BufferDeclaration, member: number): string | undefined {
  if (Number.isInteger(member) && member >= 0 && member < count) return undefined;
  const members = count === 0 ? "no members" : `the members 0 to ${count - 1}`;
  return `the index ${member} is out of range: ${quote(name)} has ${members}`;
}

/**
 * Goes through every repetition of every task, for the mistakes that depend on loop variables. On the way it notes
 * each buffer's last use. Returns the number of tasks.
 */
export function checkTasks(statements: readonly Statement[]): number {
  return checkLoops(statements) ? new RepetitionChecker().checkAll(statements) : 0;
}

class RepetitionChecker {
  readonly #counters: number[] = [];
  /** A task is reported for its first bad repetition only. */
  readonly #faulty = new Set<TaskTemplate>();
  #task!: TaskTemplate;
  #tasks = 0;
  #tileTasks = 0;

  checkAll(statements: readonly Statement[]): number {
    for (const task of unroll(statements, this.#counters)) {
      this.#task = task;
      this.#tasks++;
      if (!this.#faulty.has(task)) this.#check(task);
    }
    return this.#tasks;
  }

  #complain(location: JsonLocation, message: string): undefined {
    this.#faulty.add(this.#task);
    return location.report(message + describeTurn(this.#task.variables, this.#counters));
  }

  #check(task: TaskTemplate): void {
    const uses: Use[] = [];
    for (const argument of task.bufferArguments) {
      const use = this.#resolve(argument);
      if (use === undefined) continue;
      this.#checkFit(use);
      for (const earlier of uses) this.#checkOverlap(earlier, use);
      uses.push(use);
      argument.declaration.lastUse[use.member] = this.#tasks;
    }
    for (const { name, type, formula } of task.computedParams) {
      const problem = valueProblem(formula(this.#counters), type);
      if (problem) this.#complain(task.location.at("params").at(name), problem);
    }
    const badPriority = task.priority && valueProblem(task.priority(this.#counters), "f64");
    if (badPriority) this.#complain(task.location.at("priority"), badPriority);
    if (task.kernel.shapeRule) this.#checkBuiltIn(task, uses);
  }

  #resolve(argument: BufferArgument): Use | undefined {
    const { declaration, tile, location } = argument;
    const member = argument.member?.(this.#counters) ?? 0;
    const problem = memberProblem(declaration, member);
    if (problem) return this.#complain(location, problem);
    const { shape } = declaration.contentsOf(member);
    if (tile === undefined) return { argument, member, shape };

    const sides = tile.shape.map((formula) => formula(this.#counters));
    const at = tile.at.map((formula) => formula(this.#counters));
    if (sides.length !== shape.length || !sides.every((side) => Number.isSafeInteger(side) && side > 0)) {
      const need = `a positive whole number for each axis of ${formatShape(shape)}`;
      return this.#complain(location.at("tile"), `a tile needs ${need}, not ${formatShape(sides)}`);
    }
    const grid = shape.map((extent, axis) => Math.ceil(extent / sides[axis]));
    if (
      at.length !== grid.length ||
      !at.every((index, axis) => Number.isInteger(index) && index >= 0 && index < grid[axis])
    ) {
      const tiles = `the grid of ${quote(declaration.nameOf(member))} is ${formatShape(grid)}`;
      return this.#complain(location.at("at"), `the tile ${formatShape(at)} is out of range: ${tiles}`);
    }
    const start = at.map((index, axis) => index * sides[axis]);
    const box = { start, shape: sides.map((side, axis) => Math.min(side, shape[axis] - start[axis])) };
    return { argument, member, shape: box.shape, box };
  }

  #checkFit({ argument: { name, slot, declaration, location }, member, shape }: Use): void {
    const { type, source } = declaration.contentsOf(member);
    if (type === slot.type && (!slot.vector || volume(shape) % slot.vector === 0)) return;
    const needs = `the kernel ${quote(this.#task.kernel.name)} needs ${quote(name)} to`;
    const buffer = quote(declaration.nameOf(member));
    const fix = "file" in source ? `; "type": "${slot.type}" beside its "file" converts it` : "";
    this.#complain(
      location,
      type === slot.type
        ? `${needs} have a multiple of ${slot.vector} elements, but its shape is ${formatShape(shape)}`
        : `${needs} be ${slot.type}, but ${buffer} is ${type}${fix}`,
    );
  }

  #checkOverlap(first: Use, second: Use): void {
    const [a, b] = [first.argument, second.argument];
    if (a.declaration !== b.declaration || first.member !== second.member) return;
    if (a.slot.access === "read" && b.slot.access === "read") return;
    if (!overlaps(first.box ?? wholeBox(first.shape), second.box ?? wholeBox(second.shape))) return;
    const buffer = quote(a.declaration.nameOf(first.member));
    this.#complain(
      b.location,
      `${quote(a.name)} and ${quote(b.name)} overlap in ${buffer}; only buffers that are read may`,
    );
  }

  #checkBuiltIn({ kernel, location, fixedParams, computedParams }: TaskTemplate, uses: readonly Use[]): void {
    if (uses.length < Object.keys(kernel.buffers).length) return;
    const extents = kernel.shapeRule!(Object.fromEntries(uses.map(({ argument, shape }) => [argument.name, shape])));
    if (typeof extents === "string") return this.#complain(location.at("buffers"), `for ${kernel.name}, ${extents}`);
    const tile = Number(
      computedParams.find(({ name }) => name === "tile")?.formula(this.#counters) ?? fixedParams.tile,
    );
    if (!(tile > 0)) return;
    this.#tileTasks += volume(extents.map((extent) => Math.ceil(extent / tile)));
    if (this.#tasks + this.#tileTasks <= LIMITS.tasks) return;
    const limit = `the limit of ${formatCount(LIMITS.tasks)} tasks`;
    this.#complain(location.at("params").at("tile"), `tiles of ${tile} take the graph over ${limit}`);
  }
}
