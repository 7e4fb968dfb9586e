import { expect } from "vitest";
import { Builder } from "../../src/ir/builder.js";
import type { Address, BoundMemory, Kernel, Memory, ScalarType, Value } from "../../src/ir/ir.js";
import { emitPtx } from "../../src/ptx/emit.js";
import { ours } from "../oracle/runners/compare.js";
import { type Buffers, read, type Runner, write } from "../oracle/runners/runner.js";
import { assemble, itWithPtxas } from "./ptxas.js";
import type { Signature } from "./signatures.js";

/** The interpreter, and the card where there is one. */
export const runners = ours.filter(({ name }) => name.includes("PTX"));

const storage = { space: "storage", group: 0, bytes: 4, array: { offset: 0, stride: 4 } } as const;
export const input: BoundMemory = { ...storage, name: "input", binding: 0, isWritable: false };
export const output: BoundMemory = { ...storage, name: "output", binding: 2, isWritable: true };

export function position(name: "local" | "group" | "groups", axis: 0 | 1 | 2 = 0): Value {
  return { kind: "position", type: "u32", name, axis };
}

export function at(memory: Memory, index: Value, stride: number, offset = 0): Address {
  return { memory, offset, terms: [{ index, stride }] };
}

export function kernelOf(build: (b: Builder) => void, rest: Partial<Kernel> = {}): Kernel {
  const b = new Builder();
  build(b);
  const { statements: body, memories, nextId } = b;
  const bindings = [input, output];
  return { workgroupSize: [1, 1, 1], allowsDivergentSubgroups: false, bindings, body, memories, nextId, ...rest };
}

/** Every value has this much room, whatever its type. */
export const CELL = 8;

const stored = (type: ScalarType) => (type === "bool" ? "u32" : type);

export function toCells(values: readonly number[], ...types: ScalarType[]) {
  const bytes = new Uint8Array(values.length * CELL);
  values.forEach((value, i) => write(bytes, stored(types[i % types.length]), i * CELL, value));
  return bytes;
}

export function fromCells(bytes: Uint8Array, type: ScalarType) {
  return Array.from({ length: bytes.length / CELL }, (_, i) => read(bytes, stored(type), i * CELL));
}

const hasRun = new Set<Kernel>();

/** Gives what is left in `output`. */
export async function run(runner: Runner, ir: Kernel, buffers: Buffers, groups = [1]) {
  hasRun.add(ir);
  return (await runner.run({ wgsl: "", ir, buffers: { input: new Uint8Array(4), ...buffers }, groups })).output;
}

/** Applies an operation to each row of operands, which it reads from memory. */
export async function apply(runner: Runner, { operation, from, to }: Signature, rows: readonly number[][]) {
  const row = position("group");
  const kernel = kernelOf((b) => {
    const operands = from.flatMap((type, i) => b.load(type, at(input, row, from.length * CELL, i * CELL)));
    b.store(at(output, row, CELL), [b.compute(operation, to, operands)]);
  });
  const buffers = { input: toCells(rows.flat(), ...from), output: new Uint8Array(rows.length * CELL) };
  return fromCells(await run(runner, kernel, buffers, [rows.length]), to);
}

/** The last test of a file. The oldest target shows that nothing newer is used. */
export function itAssemblesWhatRan() {
  itWithPtxas("ptxas assembles every kernel above", async ({ skip }) => {
    skip(hasRun.size === 0, "The other tests were filtered out.");
    const kernels = new Set([...hasRun].map((kernel) => emitPtx(kernel, { capability: 60, byValue: [1] }).ptx));
    expect(await assemble([...kernels])).toHaveLength(kernels.size);
  });
}
