import { CompileError } from "../errors.js";
import { Builder } from "../ir/builder.js";
import { constant } from "../ir/evaluate.js";
import type { Constant, ScalarType, Statement, Value } from "../ir/ir.js";
import type { Operation } from "../ir/operations.js";
import type { SizedBy } from "./types.js";

/** Inlining can make a short source exponentially large or deep, which these limits cut short. */
export const MAX_STATEMENTS = 200_000;
const MAX_DEPTH = 300;

/** An abstract integer. It passes for a constant until it is converted, and never reaches the IR as it is. */
interface AbstractInt extends Constant {
  readonly exact: bigint;
}

export function exactValue(part: Value): bigint {
  return (part as Partial<AbstractInt>).exact ?? BigInt((part as Constant).value);
}

const EXACT: Partial<Record<Operation, (a: bigint, b: bigint) => bigint | boolean>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  neg: (a) => BigInt.asIntN(64, -a),
  abs: (a) => BigInt.asIntN(64, a < 0n ? -a : a),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a < b ? b : a),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => ~a,
  shl: (a, b) => a << (b < 64n ? b : 64n),
  shr: (a, b) => a >> b,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
};

/** A builder that knows abstract integers, and where in the source it is. */
export class Code extends Builder {
  line = 1;
  /** What must run before the entry point's body. */
  readonly prologue: Statement[] = [];
  /** `local_invocation_index`, once the entry point has computed it. */
  localIndex: Value = constant("u32", 0);
  #isSkipping = false;
  #spent = 0;
  #depth = 0;

  constructor(
    /** A draft is written only to find mistakes. It inlines no call, and knows no override's value. */
    readonly isDraft: boolean,
    readonly extensions: ReadonlySet<string>,
  ) {
    super();
  }

  fail(message: string, line = this.line): never {
    throw new CompileError(message, line);
  }

  unsupported(message: string): never {
    throw new CompileError(message, this.line, "unsupported");
  }

  require(extension: string, what: string): void {
    if (!this.extensions.has(extension)) this.fail(`${what} needs 'enable ${extension};' at the start of the shader.`);
  }

  /** Fails for a value that a constant expression may not have, unless the expression is never evaluated. */
  reject(message: string): void {
    if (!this.#isSkipping) this.fail(message);
  }

  /** Runs `write` for an expression that needs a type, but whose value does not count. */
  skipping<Result>(write: () => Result): Result {
    const was = this.#isSkipping;
    this.#isSkipping = true;
    try {
      return write();
    } finally {
      this.#isSkipping = was;
    }
  }

  knowsSize({ sizedBy }: { readonly sizedBy: SizedBy }): boolean {
    return sizedBy === "constant" || (sizedBy === "override" && !this.isDraft);
  }

  spend(statements: number): void {
    this.#spent += statements;
    if (this.#spent <= MAX_STATEMENTS) return;
    this.unsupported(`With its calls inlined, the shader has more than ${MAX_STATEMENTS} operations.`);
  }

  abstractInt(exact: bigint): Constant {
    const wrapped = BigInt.asIntN(64, exact);
    if (wrapped !== exact) this.reject(`The value ${exact} is too large for a 64-bit integer.`);
    const part: AbstractInt = { kind: "constant", type: "i32", value: Number(wrapped), exact: wrapped };
    return part;
  }

  override compute(operation: Operation, type: ScalarType, operands: readonly Value[]): Value {
    const [first, second = first, third] = operands;
    if (operation === "select" && first.kind === "constant") return first.value ? second : third;
    if (!("exact" in first)) return super.compute(operation, type, operands);
    const result = EXACT[operation]!(exactValue(first), exactValue(second));
    return typeof result === "boolean" ? constant("bool", result) : this.abstractInt(result);
  }

  override emit(...statements: readonly Statement[]): void {
    this.spend(statements.length);
    super.emit(...statements);
  }

  /** Emits what `collect` gave, which has been counted already. */
  append(statements: readonly Statement[]): void {
    for (const statement of statements) super.emit(statement);
  }

  override collect(write: () => void): Statement[] {
    if (this.#depth >= MAX_DEPTH)
      this.unsupported(`With its calls inlined, the shader nests more than ${MAX_DEPTH} deep.`);
    this.#depth++;
    try {
      return super.collect(write);
    } finally {
      this.#depth--;
    }
  }
}
