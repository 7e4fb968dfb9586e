/** How a workgroup shares out its square block of the result. */
export interface Blocking {
  readonly side: number;
  /** How much of the inner dimension is staged in workgroup memory at a time. */
  readonly depth: number;
  /** The sums that one thread keeps in registers. Both are multiples of 4. */
  readonly threadRows: number;
  readonly threadColumns: number;
  /**
   * Whether the buffers are arrays of `vec4`. Rows must then be multiples of 4 long, and the inner dimension a multiple
   * of `depth`.
   */
  readonly vector: boolean;
}

export function threadsOf({ side, threadRows, threadColumns }: Blocking): number {
  return (side * side) / threadRows / threadColumns;
}

/**
 * A quad is four neighbouring rows or columns. This gives the index in the block of a thread's `quad`-th quad of rows.
 * Neighbouring threads take neighbouring quads.
 */
export function rowQuad({ side, threadRows }: Blocking, quad: number): string {
  return `(y + ${(quad * side) / threadRows}u)`;
}

export function columnQuad({ side, threadColumns }: Blocking, quad: number): string {
  return `(x + ${(quad * side) / threadColumns}u)`;
}

/** The variable for four neighbouring sums. */
export function sumAt(row: number, quad: number): string {
  return `sum${row}_${quad}`;
}
