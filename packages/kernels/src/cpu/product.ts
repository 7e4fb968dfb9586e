import type { ProductForm } from "../conventions.js";
import { createMicroKernel, MICRO_COLUMNS, MICRO_ROWS } from "./micro-kernel.js";
import type { View } from "./view.js";

// WebAssembly cannot reach shared memory, so blocks are packed into its own, in the order that the kernel reads them.
export const BLOCK = 512;
const DEPTH = 256;

const PACKED_A = 0;
const PACKED_B = PACKED_A + BLOCK * DEPTH;
const SUMS = PACKED_B + BLOCK * DEPTH;

const { run, heap } = createMicroKernel(SUMS + BLOCK * BLOCK);

/**
 * Packs the rows into panels of `height` rows, each stored column by column. The last panel's padding may hold
 * anything, because it affects only sums that are never read.
 */
function pack(source: View, target: number, height: number): void {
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
function multiplyPacked(rows: number, columns: number, depth: number, diagonalOffset: number): void {
  const height = Math.ceil(rows / MICRO_ROWS) * MICRO_ROWS;
  for (let column = 0; column < columns; column += MICRO_COLUMNS) {
    const b = PACKED_B + column * depth;
    for (let row = 0; row < rows; row += MICRO_ROWS) {
      if (column >= row + MICRO_ROWS + diagonalOffset) continue;
      const a = PACKED_A + row * depth;
      run(4 * a, 4 * (a + MICRO_ROWS * depth), 4 * b, 4 * (SUMS + column * height + row * MICRO_COLUMNS));
    }
  }
}

function unpack(target: View, assign: ProductForm["assign"]): void {
  const { data, rows, columns, columnStride } = target;
  const height = Math.ceil(rows / MICRO_ROWS) * MICRO_ROWS;
  const [overwrite, sign] = [assign === "=", assign === "-=" ? -1 : 1];
  for (let row = 0; row < rows; row++) {
    let to = target.index(row, 0);
    for (let column = 0; column < columns; column += MICRO_COLUMNS) {
      let from = SUMS + column * height + row * MICRO_COLUMNS;
      for (const end = from + Math.min(MICRO_COLUMNS, columns - column); from < end; from++, to += columnStride) {
        data[to] = overwrite ? heap[from] : data[to] + sign * heap[from];
      }
    }
  }
}

/** Computes c = a·b, c += a·b or c -= a·b. With `lower`, entries above the diagonal may or may not be updated. */
export function multiply(c: View, assign: ProductForm["assign"], a: View, b: View, lower = false): void {
  for (let row = 0; row < c.rows; row += BLOCK) {
    for (let column = 0; column < c.columns && !(lower && column > row); column += BLOCK) {
      const block = c.part(row, column, BLOCK, BLOCK);
      heap.fill(0, SUMS, SUMS + (block.rows + MICRO_ROWS) * (block.columns + MICRO_COLUMNS));
      for (let k = 0; k < a.columns; k += DEPTH) {
        const left = a.part(row, k, BLOCK, DEPTH);
        pack(left, PACKED_A, MICRO_ROWS);
        pack(b.part(k, column, DEPTH, BLOCK).transposed(), PACKED_B, MICRO_COLUMNS);
        multiplyPacked(block.rows, block.columns, left.columns, lower ? row - column : BLOCK);
      }
      unpack(block, assign);
    }
  }
}
