import { constant, isFloat, isInteger } from "../ir/evaluate.js";
import type { Assign, Kernel, Register, Value } from "../ir/ir.js";
import type { Operation } from "../ir/operations.js";
import { FlowMap } from "./flow-map.js";
import { fixedRange, type Range } from "./ranges.js";

/** How far a condition is taken apart. */
const CONDITION_DEPTH = 16;

/** Values are the same if their keys are. */
export function keyOf(value: Value): number | string {
  switch (value.kind) {
    case "register":
      return value.id;
    case "constant":
      return `${value.type}:${Object.is(value.value, -0) ? "-0" : value.value}`;
    case "position":
      return `${value.name}:${value.axis}`;
    default:
      return `length:${value.memory.group}:${value.memory.binding}`;
  }
}

/** What is known at one point about values that never change: registers here are assigned by one statement each. */
export class Facts {
  readonly #kernel: Kernel;
  readonly #definitions = new Map<number, Assign>();
  /** The ranges that registers have from their definitions on. */
  readonly #ranges = new Map<number, Range>();
  /** The tighter ranges, and the least differences between two integers, that follow from conditions. */
  readonly #narrowed = new FlowMap<number | string, Range>();
  readonly #gaps = new FlowMap<string, number>();
  /** The results of the expressions that have been computed on every path to here. */
  readonly available = new FlowMap<string, readonly Register[]>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Forgets afterwards what was learnt within. */
  scoped<Result>(within: () => Result): Result {
    const maps = [this.#narrowed, this.#gaps, this.available];
    const marks = maps.map((map) => map.mark());
    const result = within();
    for (const [place, map] of maps.entries()) map.rewind(marks[place]);
    return result;
  }

  define(register: Register, range: Range, definition?: Assign): void {
    if (!isFloat(register.type)) this.#ranges.set(register.id, range);
    if (definition) this.#definitions.set(register.id, definition);
  }

  /** The operands, if the value is the result of this operation. */
  match(operation: Operation, value: Value): readonly Value[] | undefined {
    const definition = value.kind === "register" ? this.#definitions.get(value.id) : undefined;
    return definition?.operation === operation ? definition.operands : undefined;
  }

  range(value: Value): Range {
    if (value.kind === "constant" || isFloat(value.type)) return fixedRange(this.#kernel, value);
    const defined = value.kind === "register" ? this.#ranges.get(value.id) : undefined;
    return this.#narrowed.get(keyOf(value)) ?? defined ?? fixedRange(this.#kernel, value);
  }

  /** A constant in place of a value that can only be one thing. */
  refine(value: Value): Value {
    if (value.kind === "constant" || isFloat(value.type)) return value;
    const [least, most] = this.range(value);
    return least === most ? constant(value.type, least) : value;
  }

  /** The least that `b - a` can be, for two integers, without wrapping. So `a < b` is certain if that is 1 or more. */
  gap(a: Value, b: Value): number {
    if (keyOf(a) === keyOf(b)) return 0;
    const direct = this.#directGap(a, b);
    // A clamp compares an index with `length - 1`, where a condition has compared it with `length`.
    const [whole, part] = this.match("sub", b) ?? [];
    if (part?.kind !== "constant" || part.value < 0 || this.range(whole)[0] < part.value) return direct;
    return Math.max(direct, this.#directGap(a, whole) - part.value);
  }

  #directGap(a: Value, b: Value): number {
    return Math.max(this.range(b)[0] - this.range(a)[1], this.#gaps.get(`${keyOf(a)} ${keyOf(b)}`) ?? -Infinity);
  }

  /** Learns that a condition holds, or that it does not. */
  assume(condition: Value, holds: boolean, depth = CONDITION_DEPTH): void {
    if (depth === 0 || condition.kind !== "register" || this.refine(condition) !== condition) return;
    this.#narrow(condition, Number(holds), Number(holds));
    const definition = this.#definitions.get(condition.id);
    if (!definition) return;
    const { operation, operands } = definition;
    const [a, b] = operands;
    if (operation === "not") this.assume(a, !holds, depth - 1);
    else if (operation === (holds ? "and" : "or")) operands.forEach((part) => this.assume(part, holds, depth - 1));
    else if (isInteger(a.type)) this.#assumeComparison(operation, a, b, holds);
  }

  #assumeComparison(operation: Operation, a: Value, b: Value, holds: boolean): void {
    if (operation === "lt" || operation === "le") {
      const gap = operation === "lt" ? 1 : 0;
      if (holds) this.#assumeGap(a, b, gap);
      else this.#assumeGap(b, a, 1 - gap);
    } else if (operation === (holds ? "eq" : "ne")) {
      this.#assumeGap(a, b, 0);
      this.#assumeGap(b, a, 0);
    }
  }

  #assumeGap(a: Value, b: Value, gap: number): void {
    if (this.#directGap(a, b) >= gap) return;
    this.#gaps.set(`${keyOf(a)} ${keyOf(b)}`, gap);
    this.#narrow(a, -Infinity, this.range(b)[1] - gap);
    this.#narrow(b, this.range(a)[0] + gap, Infinity);
  }

  #narrow(value: Value, least: number, most: number): void {
    const before = this.range(value);
    const range = [Math.max(before[0], least), Math.min(before[1], most)] as const;
    // A range is empty only in code that never runs.
    if (range[0] <= range[1]) this.#narrowed.set(keyOf(value), range);
  }
}
