// Products in WebAssembly, for machines without a BLAS and for views that a BLAS cannot take.
import type { Method, Update } from "./method.js";
import { createMicroKernel, MICRO_ROWS, type MicroKernel } from "./micro-kernel.js";
import type { View } from "./view.js";

// WebAssembly cannot reach shared memory, so blocks are packed into its own, in the order that the kernel reads them.
export const BLOCK = 512;
const DEPTH = 256;

const PACKED_A = 0;
const PACKED_B = PACKED_A + BLOCK * DEPTH;
const SUMS = PACKED_B + BLOCK * DEPTH;
const HEAP_LENGTH = SUMS + BLOCK * BLOCK;

let single: MicroKernel | undefined;
let double: MicroKernel | undefined;

/**
 * Packs the rows into panels of `height` rows, each stored column by column. The last panel's padding may hold
 * anything, because it affects only sums that are never read.
 */
function pack({ heap }: MicroKernel, source: View, target: number, height: number): void {
  const { data, rows, columns, rowStride, columnStride } = source;
  for (let row = 0; row < rows; row += 4) {
    let to = target + (row - (row % height)) * columns + (row % height);
    let from = source.index(row, 0);
    const last = rows - 1 - row;
    const second = Math.min(1, last) * rowStride;
    const third = Math.min(2, last) * rowStride;
    const fourth = Math.min(3, last) * rowStride;
    for (let column = 0; column < columns; column++, from += columnStride, to += height) {
      heap[to] = data[from];
      heap[to + 1] = data[from + second];
      heap[to + 2] = data[from + third];
      heap[to + 3] = data[from + fourth];
    }
  }
}

/** Multiplies the packed blocks. With `lower`, it leaves out what lies wholly above the diagonal. */
function multiplyPacked(
  { run, heap, columns: width }: MicroKernel,
  { rows, columns }: View,
  depth: number,
  lower: boolean,
): void {
  const bytes = heap.BYTES_PER_ELEMENT;
  const height = Math.ceil(rows / MICRO_ROWS) * MICRO_ROWS;
  for (let column = 0; column < columns; column += width) {
    const b = PACKED_B + column * depth;
    for (let row = 0; row < rows; row += MICRO_ROWS) {
      if (lower && column >= row + MICRO_ROWS) continue;
      const a = PACKED_A + row * depth;
      run(bytes * a, bytes * (a + MICRO_ROWS * depth), bytes * b, bytes * (SUMS + column * height + row * width));
    }
  }
}

function unpack({ heap, columns: width }: MicroKernel, target: View, { alpha, beta }: Update): void {
  const { data, rows, columns, columnStride } = target;
  const height = Math.ceil(rows / MICRO_ROWS) * MICRO_ROWS;
  for (let row = 0; row < rows; row++) {
    let to = target.index(row, 0);
    for (let column = 0; column < columns; column += width) {
      let from = SUMS + column * height + row * width;
      for (const end = from + Math.min(width, columns - column); from < end; from++, to += columnStride) {
        data[to] = beta === 0 ? alpha * heap[from] : alpha * heap[from] + beta * data[to];
      }
    }
  }
}

function multiplyBlock(c: View, a: View, b: View, update: Update): void {
  const kernel =
    c.data instanceof Float32Array
      ? (single ??= createMicroKernel(Float32Array, HEAP_LENGTH))
      : (double ??= createMicroKernel(Float64Array, HEAP_LENGTH));
  kernel.heap.fill(0, SUMS, SUMS + (c.rows + MICRO_ROWS) * (c.columns + kernel.columns));
  for (let k = 0; k < a.columns; k += DEPTH) {
    const left = a.part(0, k, BLOCK, DEPTH);
    pack(kernel, left, PACKED_A, MICRO_ROWS);
    pack(kernel, b.part(k, 0, DEPTH).transposed(), PACKED_B, kernel.columns);
    multiplyPacked(kernel, c, left.columns, update.lower);
  }
  unpack(kernel, c, update);
}

export const packed: Method = { side: BLOCK, run: multiplyBlock };
