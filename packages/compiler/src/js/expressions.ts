import { isFloat, isInteger } from "../ir/evaluate.js";
import type { Assign, Register, Statement, Value } from "../ir/ir.js";
import { type Body, visit } from "../ir/walk.js";
import type { Definitions } from "./definitions.js";
import { conversion, expressionOf, smallPower, wrapAround } from "./operations.js";

/** How many operations deep a condition is written as one expression. */
const CONDITION_DEPTH = 16;

/** Writes assignments and conditions. Where two operations are quicker as one expression, it writes them as one. */
export class Expressions {
  /** The operations that are written within their only reader. */
  readonly #absorbed = new Set<Statement>();
  /** The multiplications of floats that need no rounding of their own. */
  readonly #unrounded = new Set<Assign>();

  /** `saved` has the registers that are assigned in one step and read in another. */
  constructor(
    body: Body,
    private readonly definitions: Definitions,
    private readonly saved: ReadonlyMap<number, Register>,
    private readonly nameOf: (value: Value) => string,
  ) {
    visit(body, (statement) => {
      if (statement.kind === "if") this.#absorbLogic(statement.condition, CONDITION_DEPTH);
      if (statement.kind !== "assign") return;
      this.#absorbConversion(statement);
      this.#fuseProduct(statement);
    });
  }

  isAbsorbed(statement: Statement): boolean {
    return this.#absorbed.has(statement);
  }

  /** A name, or the expression that stands in its place. */
  operand(value: Value): string {
    const definition = this.definitions.of(value);
    return definition && this.#absorbed.has(definition) ? `(${this.of(definition)})` : this.nameOf(value);
  }

  of(assign: Assign): string {
    const { to, operation, operands } = assign;
    const [first, second] = operands;
    const inner = this.definitions.of(first);
    if (inner?.operation === "convert" && this.#absorbed.has(inner) && second.kind === "constant") {
      return conversion(to.type, inner.operands[0].type, this.nameOf(inner.operands[0]), second.value);
    }
    const texts = operands.map((operand) => this.operand(operand));
    if (operation === "rem" && to.type === "u32" && second.kind !== "constant") return wrapAround(texts[0], texts[1]);
    const power = operation === "pow" && second.kind === "constant" && smallPower(to.type, texts[0], second.value);
    if (power) return power;
    return expressionOf(operation, this.#unrounded.has(assign) ? "f64" : to.type, first.type, texts);
  }

  /** V8 compiles a chain of `&&` and `||` into plain jumps only if it stands in the `if` itself. */
  #absorbLogic(value: Value, depth: number): void {
    const logic = this.#movable(value);
    if (depth === 0 || (logic?.operation !== "and" && logic?.operation !== "or")) return;
    this.#absorbed.add(logic);
    for (const operand of logic.operands) this.#absorbLogic(operand, depth - 1);
  }

  /** WGSL converts a float to no greater an integer than the float's type can hold, which takes a `min` in the IR. */
  #absorbConversion({ to, operation, operands: [value, limit] }: Assign): void {
    if (operation !== "min" || !isInteger(to.type) || limit.kind !== "constant" || limit.value <= 0) return;
    const converted = this.#movable(value);
    if (converted?.operation === "convert" && isFloat(converted.operands[0].type)) this.#absorbed.add(converted);
  }

  /** A product may be fused with an addition. Scaling by a power of two on the way to an integer loses nothing. */
  #fuseProduct({ to, operation, operands }: Assign): void {
    const product = operands.map(this.definitions.of).findLast((each) => {
      return each?.operation === "mul" && isFloat(each.to.type) && this.definitions.readsOf(each.to) === 1;
    });
    if (!product) return;
    const isScaling = product.to.type === "f32" && product.operands.some(isPowerOfTwo);
    const isTruncated = operation === "convert" && isInteger(to.type);
    if (operation === "add" || operation === "sub" || (isScaling && isTruncated)) this.#unrounded.add(product);
  }

  /** The operation that gives a value to its only reader, if its operands are still at hand there. */
  #movable(value: Value): Assign | undefined {
    const { definitions } = this;
    const definition = definitions.of(value);
    if (!definition || this.saved.has(definition.to.id) || definitions.readsOf(value) > 1) return undefined;
    return definition.operands.every(definitions.isFixed) ? definition : undefined;
  }
}

function isPowerOfTwo(value: Value): boolean {
  return value.kind === "constant" && value.value > 0 && 2 ** Math.round(Math.log2(value.value)) === value.value;
}
