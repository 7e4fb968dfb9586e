// Just enough of the WebAssembly binary format to assemble one function over an imported memory.
// Instructions nest as they do in the folded text format: operands first, then the opcode.

export type Code = readonly number[];

const I32 = 0x7f;
const V128 = 0x7b;
const END = 0x0b;

/** LEB128. The signed form needs room for a sign bit in its last byte; no value here is negative. */
function integer(value: number, lastByteLimit = 0x80): Code {
  return value < lastByteLimit ? [value] : [(value & 0x7f) | 0x80, ...integer(value >>> 7, lastByteLimit)];
}

const sized = (bytes: Code): Code => [...integer(bytes.length), ...bytes];
const list = (...items: Code[]): Code => [...integer(items.length), ...items.flat()];
const text = (name: string): Code => sized([...Buffer.from(name)]);
const simd = (opcode: number, ...operands: Code[]): Code => [...operands.flat(), 0xfd, ...integer(opcode)];
const memoryOperand = (offset: number): Code => [2, ...integer(offset)];

export const get = (local: number): Code => [0x20, ...integer(local)];
export const set = (local: number, value: Code): Code => [...value, 0x21, ...integer(local)];
export const increase = (local: number, by: number): Code =>
  set(local, [...get(local), 0x41, ...integer(by, 0x40), 0x6a]);
export const lessThan = (left: Code, right: Code): Code => [...left, ...right, 0x49];
export const doWhile = (body: Code[], condition: Code): Code => [
  0x03,
  0x40,
  ...body.flat(),
  ...condition,
  0x0d,
  0,
  END,
];

export const load = (address: Code, offset: number): Code => [...simd(0x00, address), ...memoryOperand(offset)];
export const store = (address: Code, offset: number, value: Code): Code => [
  ...simd(0x0b, address, value),
  ...memoryOperand(offset),
];

/** The instructions for a vector of one type of float. */
export interface Lanes {
  readonly count: number;
  readonly loadSplat: (address: Code, offset: number) => Code;
  readonly add: (left: Code, right: Code) => Code;
  readonly multiply: (left: Code, right: Code) => Code;
  /** Relaxed SIMD, which Node has from version 22. */
  readonly multiplyAdd: (left: Code, right: Code, addend: Code) => Code;
}

function lanes(count: number, opcodes: Record<Exclude<keyof Lanes, "count">, number>): Lanes {
  return {
    count,
    loadSplat: (address, offset) => [...simd(opcodes.loadSplat, address), ...memoryOperand(offset)],
    add: (left, right) => simd(opcodes.add, left, right),
    multiply: (left, right) => simd(opcodes.multiply, left, right),
    multiplyAdd: (left, right, addend) => simd(opcodes.multiplyAdd, left, right, addend),
  };
}

export const f32x4 = lanes(4, { loadSplat: 0x09, add: 0xe4, multiply: 0xe6, multiplyAdd: 0x105 });
export const f64x2 = lanes(2, { loadSplat: 0x0a, add: 0xf0, multiply: 0xf2, multiplyAdd: 0x107 });

/** A module that imports `env.memory` and exports `run`. Its locals are the i32 parameters, then the vectors. */
export function assemble(parameters: number, vectors: number, body: Code[]): Uint8Array<ArrayBuffer> {
  const signature = [0x60, ...sized(Array.from({ length: parameters }, () => I32)), ...list()];
  const sections = {
    types: [1, ...sized(list(signature))],
    imports: [2, ...sized(list([...text("env"), ...text("memory"), 0x02, 0, 0]))],
    functions: [3, ...sized(list([0]))],
    exports: [7, ...sized(list([...text("run"), 0x00, 0]))],
    code: [10, ...sized(list(sized([...list([...integer(vectors), V128]), ...body.flat(), END])))],
  };
  return Uint8Array.from([...Buffer.from("\0asm"), 1, 0, 0, 0, ...Object.values(sections).flat()]);
}
