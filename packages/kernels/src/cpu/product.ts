import { createMicroKernel, MICRO_ROWS, type MicroKernel } from "./micro-kernel.js";
import type { View } from "./view.js";

// WebAssembly cannot reach shared memory, so blocks are packed into its own, in the order that the kernel reads them.
export const BLOCK = 512;
const DEPTH = 256;

const PACKED_A = 0;
const PACKED_B = PACKED_A + BLOCK * DEPTH;
const SUMS = PACKED_B + BLOCK * DEPTH;

const single = createMicroKernel(Float32Array, SUMS + BLOCK * BLOCK);
const double = createMicroKernel(Float64Array, SUMS + BLOCK * BLOCK);

export interface ProductOptions {
  readonly alpha?: number;
  /** With 0, `c` is not read, so a NaN in it does not come through. */
  readonly beta?: number;
  /** Entries above the diagonal may or may not be updated. */
  readonly lower?: boolean;
}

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

/** Multiplies the packed blocks, leaving out what lies wholly right of column `row + diagonalOffset`. */
function multiplyPacked(
  { run, heap, columns: width }: MicroKernel,
  rows: number,
  columns: number,
  depth: number,
  diagonalOffset: number,
): void {
  const bytes = heap.BYTES_PER_ELEMENT;
  const height = Math.ceil(rows / MICRO_ROWS) * MICRO_ROWS;
  for (let column = 0; column < columns; column += width) {
    const b = PACKED_B + column * depth;
    for (let row = 0; row < rows; row += MICRO_ROWS) {
      if (column >= row + MICRO_ROWS + diagonalOffset) continue;
      const a = PACKED_A + row * depth;
      run(bytes * a, bytes * (a + MICRO_ROWS * depth), bytes * b, bytes * (SUMS + column * height + row * width));
    }
  }
}

function unpack({ heap, columns: width }: MicroKernel, target: View, alpha: number, beta: number): void {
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

/** Computes c = alpha·a·b + beta·c, for views of one element type. Neither `a` nor `b` may overlap `c`. */
export function multiply(c: View, a: View, b: View, { alpha = 1, beta = 0, lower = false }: ProductOptions = {}): void {
  const kernel = c.data instanceof Float32Array ? single : double;
  for (let row = 0; row < c.rows; row += BLOCK) {
    for (let column = 0; column < c.columns && !(lower && column > row); column += BLOCK) {
      const block = c.part(row, column, BLOCK, BLOCK);
      kernel.heap.fill(0, SUMS, SUMS + (block.rows + MICRO_ROWS) * (block.columns + kernel.columns));
      for (let k = 0; k < a.columns; k += DEPTH) {
        const left = a.part(row, k, BLOCK, DEPTH);
        pack(kernel, left, PACKED_A, MICRO_ROWS);
        pack(kernel, b.part(k, column, DEPTH, BLOCK).transposed(), PACKED_B, kernel.columns);
        multiplyPacked(kernel, block.rows, block.columns, left.columns, lower ? row - column : BLOCK);
      }
      unpack(kernel, block, alpha, beta);
    }
  }
}
