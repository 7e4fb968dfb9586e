import { assemble, doWhile, f32x4, get, increase, lessThan, set, type Code } from "./wasm.js";

// The size of the block of sums that stays in registers. It takes 8 of x86-64's 16 vector registers, which leaves room
// for the operands.
export const MICRO_ROWS = 4;
export const MICRO_COLUMNS = 8;

/**
 * Adds the product of two packed panels to a dense block of sums. All four are byte addresses. For each step of the
 * inner dimension, `a` holds MICRO_ROWS values and `b` MICRO_COLUMNS; there is at least one step.
 */
export type MicroKernel = (a: number, aEnd: number, b: number, sums: number) => void;

// Node's types leave WebAssembly out.
declare const WebAssembly: {
  validate(bytes: Uint8Array): boolean;
  Memory: new (limits: { initial: number }) => { readonly buffer: ArrayBuffer };
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: { readonly run: MicroKernel } };
};

const PAGE_BYTES = 65_536;
const VECTORS_IN_ROW = MICRO_COLUMNS / 4;
const SUMS = MICRO_ROWS * VECTORS_IN_ROW;

const repeat = (count: number, emit: (index: number) => Code): Code =>
  Array.from({ length: count }, (_, index) => emit(index)).flat();

function microKernelBytes(multiplyAdd: typeof f32x4.multiplyAdd): Uint8Array {
  const [a, aEnd, b, sums, aValue] = [0, 1, 2, 3, 4];
  const bVector = (column: number): number => aValue + 1 + column;
  const sum = (index: number): number => bVector(VECTORS_IN_ROW) + index;

  const updateRow = (row: number): Code => [
    ...set(aValue, f32x4.loadSplat(get(a), 4 * row)),
    ...repeat(VECTORS_IN_ROW, (column) => {
      const target = sum(row * VECTORS_IN_ROW + column);
      return set(target, multiplyAdd(get(aValue), get(bVector(column)), get(target)));
    }),
  ];
  const step = [
    repeat(VECTORS_IN_ROW, (column) => set(bVector(column), f32x4.load(get(b), 16 * column))),
    repeat(MICRO_ROWS, updateRow),
    increase(a, 4 * MICRO_ROWS),
    increase(b, 4 * MICRO_COLUMNS),
  ];
  return assemble(4, 1 + VECTORS_IN_ROW + SUMS, [
    doWhile(step, lessThan(get(a), get(aEnd))),
    repeat(SUMS, (index) =>
      f32x4.store(get(sums), 16 * index, f32x4.add(f32x4.load(get(sums), 16 * index), get(sum(index)))),
    ),
  ]);
}

/** Builds the kernel, with fused multiply-add if this Node has it, over a memory of at least `length` values. */
export function createMicroKernel(length: number): { run: MicroKernel; heap: Float32Array } {
  const fused = microKernelBytes(f32x4.multiplyAdd);
  const bytes = WebAssembly.validate(fused)
    ? fused
    : microKernelBytes((left, right, addend) => f32x4.add(addend, f32x4.multiply(left, right)));
  const memory = new WebAssembly.Memory({ initial: Math.ceil((4 * length) / PAGE_BYTES) });
  const { run } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory } }).exports;
  return { run, heap: new Float32Array(memory.buffer) };
}
