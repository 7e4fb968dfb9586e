/** A register, an immediate, or a vector of registers. */
export type Operand = string | number | readonly string[];

const PREFIXES = { pred: "%p", b32: "%r", u64: "%a", f64: "%d" } as const;
type RegisterType = keyof typeof PREFIXES;

/** Registers of 32 bits have no type, so that the same one can serve as a float and as its bits. */
function resultTypeOf(opcode: string): RegisterType {
  if (opcode.startsWith("setp") || opcode.endsWith("pred")) return "pred";
  if (opcode.includes(".wide") || opcode.includes(".u64")) return "u64";
  return opcode.endsWith("f64") ? "f64" : "b32";
}

/** The body of a PTX kernel as it is written. Registers are virtual, so each value can have its own. */
export class Assembly {
  readonly #lines: string[] = [];
  readonly #counts = { pred: 0, b32: 0, u64: 0, f64: 0 };
  #labels = 0;

  register(type: RegisterType): string {
    return `${PREFIXES[type]}${this.#counts[type]++}`;
  }

  emit(opcode: string, ...operands: Operand[]): void {
    const texts = operands.map((operand) => (typeof operand === "object" ? `{${operand.join(", ")}}` : operand));
    this.#lines.push(`${opcode} ${texts.join(", ")};`);
  }

  /** Emits an instruction whose result goes to a new register, and returns that. */
  compute(opcode: string, ...operands: Operand[]): string {
    const result = this.register(resultTypeOf(opcode));
    this.emit(opcode, result, ...operands);
    return result;
  }

  /** Emits `register = register OP operands`. */
  update(opcode: string, register: string, ...operands: Operand[]): void {
    this.emit(opcode, register, register, ...operands);
  }

  /** A predicate that compares two unsigned integers. */
  test(left: Operand, relation: "lt" | "ge" | "eq" | "ne", right: Operand): string {
    return this.compute(`setp.${relation}.u32`, left, right);
  }

  /** Runs what `body` emits if the predicate holds. */
  when(predicate: string, body: () => void): void {
    const end = this.#label();
    this.emit(`@!${predicate} bra`, end);
    body();
    this.#lines.push(`${end}:`);
  }

  /** Runs what `body` emits `count` times, and at least once, with a register that counts from 0. */
  repeat(count: Operand, body: (index: string) => void): void {
    const [start, index] = [this.#label(), this.compute("mov.u32", 0)];
    this.#lines.push(`${start}:`);
    body(index);
    this.update("add.u32", index, 1);
    this.emit(`@${this.test(index, "lt", count)} bra`, start);
  }

  toString(): string {
    const types = Object.keys(PREFIXES) as RegisterType[];
    const used = types.filter((type) => this.#counts[type] > 0);
    return [...used.map((type) => `.reg .${type} ${PREFIXES[type]}<${this.#counts[type]}>;`), ...this.#lines].join(
      "\n",
    );
  }

  #label(): string {
    return `L${this.#labels++}`;
  }
}
