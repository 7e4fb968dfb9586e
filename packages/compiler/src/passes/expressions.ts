import type { Builder } from "../ir/builder.js";
import { constant, fold, isFloat, isInteger } from "../ir/evaluate.js";
import type { Assign, ScalarType, Value } from "../ir/ir.js";
import type { Operation } from "../ir/operations.js";
import { type Facts, keyOf } from "./facts.js";
import { onesUpTo, resultRange } from "./ranges.js";

const COMMUTATIVE = new Set<Operation>(["add", "mul", "min", "max", "and", "or", "xor", "eq", "ne"]);

/** Those that leave their first operand as it is if the second is zero. */
const UNCHANGED_BY_ZERO = new Set<Operation>(["add", "sub", "or", "xor", "shl", "shr"]);

/** Finds the cheapest way to each result. Every rule is exact, so arithmetic on floats is left as it was written. */
export class Expressions {
  readonly #builder: Builder;
  readonly #facts: Facts;

  constructor(builder: Builder, facts: Facts) {
    this.#builder = builder;
    this.#facts = facts;
  }

  /** Emits a statement only if the result is not already at hand. */
  compute(operation: Operation, type: ScalarType, operands: readonly Value[]): Value {
    if (operation === "move") return operands[0];
    const simpler = fold(operation, type, operands) ?? this.#simplify(operation, type, operands);
    if (simpler) return simpler;

    const facts = this.#facts;
    const ranges = isFloat(type) ? [] : operands.map((operand) => facts.range(operand));
    const range = resultRange(operation, type, ranges);
    if (range[0] === range[1]) return constant(type, range[0]);

    const key = `${operation} ${type} ${operands.map(keyOf).join(" ")}`;
    const earlier = facts.available.get(key);
    if (earlier) return facts.refine(earlier[0]);
    const definition: Assign = { kind: "assign", to: this.#builder.register(type), operation, operands };
    this.#builder.emit(definition);
    facts.define(definition.to, range, definition);
    facts.available.set(key, [definition.to]);
    return definition.to;
  }

  #simplify(operation: Operation, type: ScalarType, [a, b, c]: readonly Value[]): Value | undefined {
    switch (operation) {
      case "select":
        if (a.kind === "constant") return a.value === 0 ? c : b;
        return keyOf(b) === keyOf(c) ? b : undefined;
      case "not":
        return this.#facts.match("not", a)?.[0];
      case "convert":
        return isInteger(type) && isInteger(a.type) ? this.compute("bitcast", type, [a]) : undefined;
      case "bitcast": {
        if (a.type === type) return a;
        const original = this.#facts.match("bitcast", a)?.[0];
        const keepsAllBits = original && ![type, a.type, original.type].includes("f16");
        return keepsAllBits ? this.compute("bitcast", type, [original]) : undefined;
      }
    }
    if (!b || isFloat(a.type) || isFloat(type)) return undefined;
    if (a.kind === "constant" && COMMUTATIVE.has(operation)) return this.compute(operation, type, [b, a]);
    return (
      this.#byOrder(operation, a, b) ?? (b.kind === "constant" ? this.#byConstant(operation, a, b.value) : undefined)
    );
  }

  /** The rules that need to know which operand is the greater. */
  #byOrder(operation: Operation, a: Value, b: Value): Value | undefined {
    const isLess = (x: Value, y: Value): boolean => this.#facts.gap(x, y) >= 1;
    const isAtMost = (x: Value, y: Value): boolean => this.#facts.gap(x, y) >= 0;
    switch (operation) {
      case "lt":
        return verdict(isLess(a, b), isAtMost(b, a));
      case "le":
        return verdict(isAtMost(a, b), isLess(b, a));
      case "eq":
        return verdict(isAtMost(a, b) && isAtMost(b, a), isLess(a, b) || isLess(b, a));
      case "ne":
        return verdict(isLess(a, b) || isLess(b, a), isAtMost(a, b) && isAtMost(b, a));
      case "min":
        return isAtMost(a, b) ? a : isAtMost(b, a) ? b : undefined;
      case "max":
        return isAtMost(a, b) ? b : isAtMost(b, a) ? a : undefined;
      case "rem":
        return this.#facts.range(a)[0] >= 0 && isLess(a, b) ? a : undefined;
      default:
        return undefined;
    }
  }

  /** The rules for a second operand that is a constant. */
  #byConstant(operation: Operation, a: Value, by: number): Value | undefined {
    if (by === 0 && UNCHANGED_BY_ZERO.has(operation)) return a;
    if (by === 1 && (operation === "mul" || operation === "div")) return a;
    const { type } = a;
    const [least, most] = this.#facts.range(a);
    const dividesBits = least >= 0 && by > 0 && (by & (by - 1)) === 0;
    switch (operation) {
      case "add": {
        const [first, second] = this.#facts.match("add", a) ?? [];
        if (second?.kind !== "constant") return undefined;
        return this.compute("add", type, [first, constant(type, second.value + by)]);
      }
      case "div":
        return dividesBits ? this.compute("shr", type, [a, constant("u32", 31 - Math.clz32(by))]) : undefined;
      case "rem":
        return dividesBits ? this.compute("and", type, [a, constant(type, by - 1)]) : undefined;
      case "and":
        return least >= 0 && (onesUpTo(most) & ~by) === 0 ? a : undefined;
      default:
        return undefined;
    }
  }
}

function verdict(surelyHolds: boolean, surelyFails: boolean): Value | undefined {
  return surelyHolds || surelyFails ? constant("bool", surelyHolds) : undefined;
}
