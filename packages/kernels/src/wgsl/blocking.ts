/** How a workgroup shares out its square block of the result. */
export interface Blocking {
  readonly side: number;
  /** How much of the inner dimension is staged in workgroup memory at a time. */
  readonly depth: number;
  /** The sums that one thread keeps in registers. Both are multiples of 4. */
  readonly threadRows: number;
  readonly threadColumns: number;
  /** Whether the buffers are arrays of `vec4`. That needs rows of whole vectors, and whole stages. */
  readonly vector: boolean;
}

export function threadsOf({ side, threadRows, threadColumns }: Blocking): number {
  return (side * side) / threadRows / threadColumns;
}

/** Which four rows of the block are a thread's `quad`-th. Neighbouring threads take neighbouring fours. */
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
