import type { Floats } from "./view.js";
import {
  assemble,
  doWhile,
  f32x4,
  f64x2,
  get,
  increase,
  lessThan,
  load,
  set,
  store,
  type Code,
  type Lanes,
} from "./wasm.js";

// The size of the block of sums that stays in registers. It takes 8 of x86-64's 16 vector registers, which leaves room
// for the operands.
export const MICRO_ROWS = 4;
const VECTORS_IN_ROW = 2;

/**
 * Adds the product of two packed panels to a dense block of sums. All four are byte addresses. For each step of the
 * inner dimension, `a` holds MICRO_ROWS values and `b` two vectors; there is at least one step.
 */
type Run = (a: number, aEnd: number, b: number, sums: number) => void;

export interface MicroKernel {
  readonly run: Run;
  /** The memory that `run` works in. */
  readonly heap: Floats;
  /** The width of the block of sums. */
  readonly columns: number;
}

// Node's types leave WebAssembly out.
declare const WebAssembly: {
  validate(bytes: Uint8Array): boolean;
  Memory: new (limits: { initial: number }) => { readonly buffer: ArrayBuffer };
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: { readonly run: Run } };
};

const PAGE_BYTES = 65_536;
const VECTOR_BYTES = 16;
const SUMS = MICRO_ROWS * VECTORS_IN_ROW;

const repeat = (count: number, emit: (index: number) => Code): Code =>
  Array.from({ length: count }, (_, index) => emit(index)).flat();

function microKernelBytes({ count, loadSplat, add, multiplyAdd }: Lanes): Uint8Array {
  const valueBytes = VECTOR_BYTES / count;
  const [a, aEnd, b, sums, aValue] = [0, 1, 2, 3, 4];
  const bVector = (column: number): number => aValue + 1 + column;
  const sum = (index: number): number => bVector(VECTORS_IN_ROW) + index;

  const updateRow = (row: number): Code => [
    ...set(aValue, loadSplat(get(a), valueBytes * row)),
    ...repeat(VECTORS_IN_ROW, (column) => {
      const target = sum(row * VECTORS_IN_ROW + column);
      return set(target, multiplyAdd(get(aValue), get(bVector(column)), get(target)));
    }),
  ];
  const step = [
    repeat(VECTORS_IN_ROW, (column) => set(bVector(column), load(get(b), VECTOR_BYTES * column))),
    repeat(MICRO_ROWS, updateRow),
    increase(a, valueBytes * MICRO_ROWS),
    increase(b, VECTOR_BYTES * VECTORS_IN_ROW),
  ];
  return assemble(4, 1 + VECTORS_IN_ROW + SUMS, [
    doWhile(step, lessThan(get(a), get(aEnd))),
    repeat(SUMS, (index) =>
      store(get(sums), VECTOR_BYTES * index, add(load(get(sums), VECTOR_BYTES * index), get(sum(index)))),
    ),
  ]);
}

/** Builds the kernel, with fused multiply-add if this Node has it, over a memory of at least `length` values. */
export function createMicroKernel(
  Values: Float32ArrayConstructor | Float64ArrayConstructor,
  length: number,
): MicroKernel {
  const lanes = Values === Float32Array ? f32x4 : f64x2;
  const fused = microKernelBytes(lanes);
  const bytes = WebAssembly.validate(fused)
    ? fused
    : microKernelBytes({
        ...lanes,
        multiplyAdd: (left, right, addend) => lanes.add(addend, lanes.multiply(left, right)),
      });
  const memory = new WebAssembly.Memory({ initial: Math.ceil((Values.BYTES_PER_ELEMENT * length) / PAGE_BYTES) });
  const { run } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory } }).exports;
  return { run, heap: new Values(memory.buffer), columns: VECTORS_IN_ROW * lanes.count };
}
