import { toHalfBits } from "@millrace/base";
import type { Constant, Position, ScalarType, Value } from "../ir/ir.js";
import { ARGUMENTS, type Arguments, FIRST_GROUP_AT, GROUPS_AT, LENGTH_AFTER } from "./arguments.js";

/** The types of the IR, and that of an address. */
export type RegisterType = ScalarType | "u64";

/** Each type as the suffix of an instruction. */
export const SUFFIX = { bool: "pred", i32: "s32", u32: "u32", u64: "u64", f16: "f16", f32: "f32", f64: "f64" } as const;

/** The suffix of an instruction that only carries a value. PTX cannot move, load or store an `f16` as such. */
export function carried(type: RegisterType): string {
  return type === "f16" ? "b16" : SUFFIX[type];
}

const PREFIX = { bool: "%p", i32: "%i", u32: "%u", u64: "%a", f16: "%h", f32: "%f", f64: "%d" } as const;
const AXES = "xyz";

const bits = new DataView(new ArrayBuffer(8));

/** A float is written as its bits, so that nothing is rounded on the way. */
function literal({ type, value }: Constant): string {
  switch (type) {
    case "f16":
      return String(toHalfBits(value));
    case "f32":
      bits.setFloat32(0, value);
      return `0f${bits.getUint32(0).toString(16).padStart(8, "0")}`;
    case "f64":
      bits.setFloat64(0, value);
      return `0d${bits.getBigUint64(0).toString(16).padStart(16, "0")}`;
    default:
      return String(value);
  }
}

/** The instructions of one entry, and the registers that they use. */
export class Assembly {
  readonly #prologue: string[] = [];
  readonly #body: string[] = [];
  readonly #counts = new Map<RegisterType, number>();
  readonly #names = new Map<number | string, string>();
  #lines = this.#body;
  #labels = 0;

  constructor(readonly args: Arguments) {}

  emit(instruction: string, ...operands: readonly (string | number)[]): void {
    this.#lines.push(`  ${instruction} ${operands.join(", ")};`);
  }

  /** Emits an instruction whose result goes to a new register, and returns that. */
  compute(type: RegisterType, instruction: string, ...operands: readonly (string | number)[]): string {
    const to = this.register(type);
    this.emit(instruction, to, ...operands);
    return to;
  }

  register(type: RegisterType): string {
    const count = this.#counts.get(type) ?? 0;
    this.#counts.set(type, count + 1);
    return PREFIX[type] + count;
  }

  label(): string {
    return `$L${this.#labels++}`;
  }

  place(label: string): void {
    this.#lines.push(`${label}:`);
  }

  /** A value that is fixed for an invocation. `write` is called once for each key, and emits at the entry's start. */
  invariant(key: string, write: () => string): string {
    return this.#named(key, () => {
      const outer = this.#lines;
      this.#lines = this.#prologue;
      const name = write();
      this.#lines = outer;
      return name;
    });
  }

  /** The register or literal for a value. */
  operand(value: Value): string {
    switch (value.kind) {
      case "register":
        return this.#named(value.id, () => this.register(value.type));
      case "constant":
        // Few instructions take a literal of these types.
        if (value.type !== "bool" && value.type !== "f16") return literal(value);
        return this.compute(value.type, `mov.${carried(value.type)}`, literal(value));
      case "length":
        return this.#word(this.args.at(value.memory) + LENGTH_AFTER);
      case "position":
        return this.invariant(value.name + value.axis, () => this.#position(value));
    }
  }

  toString(): string {
    const registers = [...this.#counts].map(([type, count]) => `  .reg .${carried(type)} ${PREFIX[type]}<${count}>;`);
    return [...registers, ...this.#prologue, ...this.#body].join("\n");
  }

  #named(key: number | string, make: () => string): string {
    const name = this.#names.get(key) ?? make();
    this.#names.set(key, name);
    return name;
  }

  #word(at: number): string {
    return this.invariant(`word${at}`, () => this.compute("u32", "ld.param.u32", `[${ARGUMENTS}+${at}]`));
  }

  #position({ name, axis }: Position): string {
    if (name === "groups") return this.#word(GROUPS_AT + 4 * axis);
    if (name === "local") return this.compute("u32", "mov.u32", `%tid.${AXES[axis]}`);
    const inLaunch = this.compute("u32", "mov.u32", `%ctaid.${AXES[axis]}`);
    return this.compute("u32", "add.u32", inLaunch, this.#word(FIRST_GROUP_AT + 4 * axis));
  }
}
