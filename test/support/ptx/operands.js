// Operands as JavaScript. A register of up to 32 bits holds its bits as a signed integer, whatever its type, so a NaN
// keeps its payload. A register of 64 bits holds its value, and a predicate holds a boolean.
import { toF32 } from "./arithmetic.js";

/** Each variable has a window of this many addresses, so that an overrun meets no other. */
export const WINDOW = 2 ** 24;

/** The windows of global variables lie above every address that a launch is given. */
const GLOBAL_WINDOWS = 2 ** 52;

function firstWindow(space) {
  return space === "global" ? GLOBAL_WINDOWS : WINDOW;
}

/** The index of the variable in whose window an address lies. It is negative below them all. */
export function windowAt(space, address) {
  return Math.floor((address - firstWindow(space)) / WINDOW);
}

const SPECIAL = /^%(?:(tid|ntid|ctaid|nctaid)\.([xyz])|laneid)$/;

/** From a register's contents to the value that they stand for as this type. */
export function decode(type, bits) {
  if (type === "f32") return `fromF32(${bits})`;
  if (type === "f16") return `fromF16(${bits})`;
  const spare = 32 - type.slice(1);
  if (!(spare >= 0) || type === "s32") return bits;
  return `(${bits} << ${spare} ${type[0] === "s" ? ">>" : ">>>"} ${spare})`;
}

/** Rounds or wraps a value to a register's contents. */
export function encode(type, value) {
  if (type === "f32") return `toF32(${value})`;
  if (type === "f16") return `toF16(${value})`;
  return type === "pred" || type.endsWith("64") ? value : `(${decode(type, `(${value})`)} | 0)`;
}

function literal(text, type) {
  if (/^0f[\da-f]{8}$/i.test(text)) return Number.parseInt(text.slice(2), 16) | 0;
  if (/^0d[\da-f]{16}$/i.test(text)) {
    return `fromWords(0x${text.slice(10)}, 0x${text.slice(2, 10)})`;
  }
  const value = text[0] === "-" ? -Number(text.slice(1)) : Number(text);
  if (Number.isNaN(value)) throw new Error(`"${text}" is not declared`);
  if (type === "pred") return value !== 0;
  return type === "f32" ? toF32(value) : type.endsWith("64") ? value : value | 0;
}

/** The names within one entry. */
export class Operands {
  #registers;
  #locals;
  #variables;

  constructor({ registers, variables }) {
    this.#registers = registers;
    this.#locals = new Map([...registers.keys()].map((name, index) => [name, `r${index}`]));
    this.#variables = new Map(variables.map(({ name, space }, index) => [name, firstWindow(space) + index * WINDOW]));
  }

  /** A register starts with a value that no test expects. */
  declarations() {
    const initial = (name) => (this.typeOf(name) === "pred" ? "false" : "0x2badbad");
    return [...this.#locals].map(([name, local]) => `let ${local} = ${initial(name)};`).join("\n");
  }

  typeOf(register) {
    return this.#registers.get(register);
  }

  /** What a register would hold of this operand. */
  bits(operand, type) {
    if (this.#locals.has(operand)) return this.#locals.get(operand);
    if (this.#variables.has(operand)) return String(this.#variables.get(operand));
    const special = SPECIAL.exec(operand);
    if (special) return special[1] ? `thread.${special[1]}[${"xyz".indexOf(special[2])}]` : "thread.lane";
    return `(${literal(operand, type)})`;
  }

  read(operand, type) {
    return decode(type, this.bits(operand, type));
  }

  /** Assigns a register's contents. */
  set(register, bits) {
    if (register === "_") return "";
    if (!this.#locals.has(register)) throw new Error(`"${register}" is not a register`);
    return `${this.#locals.get(register)} = ${bits};`;
  }

  write(register, type, value) {
    return this.set(register, encode(type, value));
  }

  address(operand) {
    const [, base, offset = 0] = /^\[\s*([^+\s]+)\s*(?:\+\s*(-?\w+)\s*)?\]$/.exec(operand);
    return `${this.bits(base, "u64")} + ${literal(String(offset), "u64")}`;
  }
}
