import { constant, fold } from "./evaluate.js";
import type { Address, Constant, OwnMemory, Region, Register, ScalarType, Statement, Value } from "./ir.js";
import type { Operation } from "./operations.js";

/** A plain number takes the type that its place calls for. */
export type Operand = Value | number;

const RESULT_TYPES: Partial<Record<Operation, ScalarType>> = {
  eq: "bool",
  ne: "bool",
  lt: "bool",
  le: "bool",
  lowWord: "u32",
  highWord: "u32",
  fromWords: "f64",
};

/** The type of the operands at some places, whatever the others are. */
function fixedType(operation: Operation, place: number): ScalarType | undefined {
  if (operation === "select" && place === 0) return "bool";
  if ((operation === "shl" || operation === "shr") && place === 1) return "u32";
  return operation === "fromWords" ? "u32" : undefined;
}

function toValue(operand: Operand, type: ScalarType): Value {
  return typeof operand === "number" ? constant(type, operand) : operand;
}

/** Writes statements one after another. */
export class Builder {
  /** Greater than every id and label that has been given out. */
  nextId: number;
  readonly memories: OwnMemory[] = [];
  #statements: Statement[] = [];

  constructor(nextId = 0) {
    this.nextId = nextId;
  }

  /** What has been written to the innermost body that is open. */
  get statements(): readonly Statement[] {
    return this.#statements;
  }

  register(type: ScalarType): Register {
    return { kind: "register", type, id: this.nextId++ };
  }

  label(): number {
    return this.nextId++;
  }

  memory(space: OwnMemory["space"], bytes: number): OwnMemory {
    const memory = { space, id: this.nextId++, bytes };
    this.memories.push(memory);
    return memory;
  }

  constant(type: ScalarType, value: number | boolean): Constant {
    return constant(type, value);
  }

  emit(...statements: readonly Statement[]): void {
    this.#statements.push(...statements);
  }

  /** The result in a new register, or as a constant if the operands are. Plain numbers alone are `u32`. */
  op(operation: Exclude<Operation, "convert" | "bitcast">, ...operands: readonly Operand[]): Value {
    const typed = operands.find((operand, place): operand is Value => {
      return typeof operand !== "number" && fixedType(operation, place) === undefined;
    });
    const type = typed?.type ?? "u32";
    const values = operands.map((operand, place) => toValue(operand, fixedType(operation, place) ?? type));
    return this.compute(operation, RESULT_TYPES[operation] ?? type, values);
  }

  /** As `op`, where the result's type is known. */
  compute(operation: Operation, type: ScalarType, operands: readonly Value[]): Value {
    const folded = fold(operation, type, operands);
    if (folded) return folded;
    const to = this.register(type);
    this.emit({ kind: "assign", to, operation, operands });
    return to;
  }

  /** Gives `value` itself if it has that type. */
  convert(type: ScalarType, value: Value): Value {
    return value.type === type ? value : this.compute("convert", type, [value]);
  }

  /** Gives `value` itself if it has that type. */
  bitcast(type: ScalarType, value: Value): Value {
    return value.type === type ? value : this.compute("bitcast", type, [value]);
  }

  assign(to: Register, value: Operand): void {
    this.emit({ kind: "assign", to, operation: "move", operands: [toValue(value, to.type)] });
  }

  /** A new register that starts with this value. */
  variable(value: Value): Register {
    const to = this.register(value.type);
    this.assign(to, value);
    return to;
  }

  load(type: ScalarType, address: Address, count = 1): readonly Register[] {
    const to = Array.from({ length: count }, () => this.register(type));
    this.emit({ kind: "load", to, address });
    return to;
  }

  store(address: Address, values: readonly Value[]): void {
    this.emit({ kind: "store", values, address });
  }

  /** Returns what `write` emits, and leaves it out of the open body. */
  collect(write: () => void): Statement[] {
    const outer = this.#statements;
    const inner: Statement[] = [];
    this.#statements = inner;
    try {
      write();
    } finally {
      this.#statements = outer;
    }
    return inner;
  }

  /** Calls both functions even if the condition is a constant. */
  if(condition: Value, consequent: () => void, alternative: () => void = () => {}): void {
    this.emit({ kind: "if", condition, consequent: this.collect(consequent), alternative: this.collect(alternative) });
  }

  block(write: (label: number) => void): void {
    this.#region("block", write);
  }

  loop(write: (label: number) => void): void {
    this.#region("loop", write);
  }

  exit(label: number): void {
    this.emit({ kind: "exit", label });
  }

  exitIf(condition: Value, label: number): void {
    this.if(condition, () => this.exit(label));
  }

  #region(kind: Region["kind"], write: (label: number) => void): void {
    const label = this.label();
    this.emit({ kind, label, body: this.collect(() => write(label)) });
  }
}
