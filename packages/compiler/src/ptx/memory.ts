import type { Builder } from "../ir/builder.js";
import type { Address, Atomic, Kernel, Load, Memory, OwnMemory, ScalarType, Store, Value } from "../ir/ir.js";
import { BYTES } from "../ir/ir.js";
import { isReadOnly } from "../passes/addresses.js";
import { ARGUMENTS, roundUp, WIDEST_ACCESS } from "./arguments.js";
import { type Assembly, carried, SUFFIX } from "./assembly.js";
import { converted, emitConversion } from "./operations.js";

type Space = "global" | "param" | "shared" | "local";

/** PTX's `.const` would serve a warp's different indices one after another, and holds only 64 KiB. */
const OWN_SPACES = { workgroup: "shared", private: "local", constant: "global" } as const;
/** The offset within an instruction is a signed 32-bit number. */
const MAX_OFFSET = 2 ** 31 - 1;

function isOwn(memory: Memory): memory is OwnMemory {
  return "id" in memory;
}

function symbolOf(memory: OwnMemory): string {
  return `memory${memory.id}`;
}

export function paddedBytes({ bytes }: OwnMemory): number {
  return roundUp(bytes, WIDEST_ACCESS);
}

export function declareMemory(memory: OwnMemory): string {
  const contents = memory.words ? ` = {${memory.words.join(", ")}}` : "";
  return `.${OWN_SPACES[memory.space]} .align ${WIDEST_ACCESS} .b32 ${symbolOf(memory)}[${paddedBytes(memory) / 4}]${contents};`;
}

/** Has the whole workgroup zero its memories, with neighbouring invocations writing neighbouring vectors. */
export function zeroWorkgroupMemory(b: Builder, kernel: Kernel, invocation: Value, invocations: number): void {
  const memories = kernel.memories.filter(({ space }) => space === "workgroup");
  const zeros = Array.from({ length: WIDEST_ACCESS / 4 }, () => b.constant("u32", 0));
  for (const memory of memories) {
    const index = b.variable(invocation);
    b.loop((label) => {
      b.exitIf(b.op("le", paddedBytes(memory) / WIDEST_ACCESS, index), label);
      b.store({ memory, offset: 0, terms: [{ index, stride: WIDEST_ACCESS }] }, zeros);
      b.assign(index, b.op("add", index, invocations));
    });
  }
  if (memories.length > 0) b.emit({ kind: "barrier", line: 0 });
}

interface Place {
  readonly space: Space;
  /** What goes before an instruction, so that it runs only if the guard holds. */
  readonly predicate: string;
  /** The operand for the address, `bytes` further on. */
  at(bytes: number): string;
}

function locate(code: Assembly, { memory, offset, terms, guard }: Address): Place {
  let space: Space = "global";
  let base: string;
  if (isOwn(memory)) {
    [space, base] = [OWN_SPACES[memory.space], symbolOf(memory)];
  } else if (code.args.isByValue(memory)) {
    [space, base] = ["param", ARGUMENTS];
    offset += code.args.at(memory);
  } else {
    const pointer = `[${ARGUMENTS}+${code.args.at(memory)}]`;
    base = code.invariant(pointer, () => code.compute("u64", "ld.param.u64", pointer));
  }

  // Shared memory is small, and 32-bit arithmetic is quicker.
  const [type, multiply] = space === "shared" ? (["u32", "mul.lo.u32"] as const) : (["u64", "mul.wide.u32"] as const);
  const isFar = offset + 2 * WIDEST_ACCESS > MAX_OFFSET;
  const isSymbol = isOwn(memory) || space === "param";
  if (isSymbol && (terms.length > 0 || isFar)) base = code.compute(type, `mov.${type}`, base);
  for (const { index, stride } of terms) {
    // The assembler makes better code of these two instructions than of one `mad`.
    base = code.compute(type, `add.${type}`, base, code.compute(type, multiply, code.operand(index), stride));
  }
  if (isFar) [base, offset] = [code.compute(type, `add.${type}`, base, offset), 0];

  return { space, predicate: guard ? `@${code.operand(guard)} ` : "", at: (bytes) => `[${base}+${offset + bytes}]` };
}

function storedType(type: ScalarType): ScalarType {
  return type === "bool" ? "u32" : type;
}

/** Calls `emit` for each of the fewest instructions that can move these neighbouring values. */
function eachVector(
  type: ScalarType,
  names: readonly string[],
  emit: (suffix: string, vector: string, bytes: number) => void,
): void {
  const width = Math.min(names.length, WIDEST_ACCESS / BYTES[type]);
  for (let first = 0; first < names.length; first += width) {
    if (width === 1) emit(carried(type), names[first], 0);
    else emit(`v${width}.${carried(type)}`, `{${names.slice(first, first + width).join(", ")}}`, first * BYTES[type]);
  }
}

/** A register for what an access gives. If the guard fails, it is left at zero. */
function resultRegister(code: Assembly, type: ScalarType, { guard }: Address): string {
  if (!guard) return code.register(type);
  return code.compute(type, `mov.${carried(type)}`, code.operand({ kind: "constant", type, value: 0 }));
}

export function emitLoad(code: Assembly, { to, address }: Load): void {
  const { space, predicate, at } = locate(code, address);
  const type = storedType(to[0].type);
  const cache = space === "global" && isReadOnly(address.memory) ? ".nc" : "";
  const results = to.map(() => resultRegister(code, type, address));
  eachVector(type, results, (suffix, vector, bytes) => {
    code.emit(`${predicate}ld.${space}${cache}.${suffix}`, vector, at(bytes));
  });
  to.forEach((register, i) => emitConversion(code, register.type, code.operand(register), type, results[i]));
}

export function emitStore(code: Assembly, { values, address }: Store): void {
  const { space, predicate, at } = locate(code, address);
  const type = storedType(values[0].type);
  const names = values.map((value) => {
    return value.type === type ? code.operand(value) : converted(code, type, value.type, code.operand(value));
  });
  eachVector(type, names, (suffix, vector, bytes) => code.emit(`${predicate}st.${space}.${suffix}`, at(bytes), vector));
}

export function emitAtomic(code: Assembly, { to, operation, operands, address }: Atomic, isRead: boolean): void {
  const { space, predicate, at } = locate(code, address);
  const names = operands.map((operand) => code.operand(operand));
  const suffix = SUFFIX[to.type];
  if (operation === "store") return code.emit(`${predicate}st.volatile.${space}.${suffix}`, at(0), ...names);

  const isExtreme = operation === "min" || operation === "max";
  const lacksInstruction = isExtreme && to.type === "f64";
  const name = operation === "exchange" ? "exch" : operation === "compareExchange" ? "cas" : operation;
  const action = `${space}.${name}.${isExtreme || operation === "add" ? suffix : `b${BYTES[to.type] * 8}`}`;
  if (!isRead && name === operation && operation !== "load" && !lacksInstruction) {
    return code.emit(`${predicate}red.${action}`, at(0), ...names);
  }

  const old = resultRegister(code, to.type, address);
  if (operation === "load" || lacksInstruction) code.emit(`${predicate}ld.volatile.${space}.${suffix}`, old, at(0));
  else code.emit(`${predicate}atom.${action}`, old, at(0), ...names);
  if (lacksInstruction) swapInExtreme(code, { space, predicate, at }, operation, old, names[0]);
  code.emit(`mov.${suffix}`, code.operand(to), old);
}

/** Compares and swaps until no other thread has come between. `old` holds what was last seen in memory. */
function swapInExtreme(code: Assembly, place: Place, operation: string, old: string, value: string): void {
  const [again, done] = [code.label(), code.label()];
  if (place.predicate) code.emit(`${place.predicate.replace("@", "@!")}bra`, done);
  code.place(again);
  const extreme = code.compute("f64", `${operation}.f64`, old, value);
  // PTX's `min` and `max` drop a NaN, and a sum keeps it.
  code.emit(`@${code.compute("bool", "setp.nan.f64", old, value)} add.rn.f64`, extreme, old, value);
  code.emit(`@${code.compute("bool", "setp.eq.b64", extreme, old)} bra`, done);
  const expected = code.compute("f64", "mov.f64", old);
  code.emit(`atom.${place.space}.cas.b64`, old, place.at(0), expected, extreme);
  code.emit(`@${code.compute("bool", "setp.ne.b64", old, expected)} bra`, again);
  code.place(done);
}
