/** How a workgroup shares out its block of the result. */
export interface Blocking {
  readonly height: number;
  readonly width: number;
  /** How much of the inner dimension is staged in workgroup memory at a time. */
  readonly depth: number;
  /** The sums that one thread keeps in registers. Both are multiples of 4. */
  readonly threadRows: number;
  readonly threadColumns: number;
  /**
   * Whether the buffers are arrays of `vec4`. The form must then be aligned, and the inner dimension a multiple of
   * `depth`.
   */
  readonly vector: boolean;
  /** How many groups of threads work on the block, each on its own terms. More than one needs scalar accesses. */
  readonly partitions: number;
}

/** The threads of one partition. */
export function threadsOf({ height, width, threadRows, threadColumns }: Blocking): number {
  return (height * width) / threadRows / threadColumns;
}

/** The quads of padding after a staged line that is written across, which spread those writes over the memory banks. */
export function paddingOf({ depth }: Blocking): number {
  return 32 / depth;
}

/** The most entries of workgroup memory that a form needs: two banks of each operand for each partition, and `parts`. */
export function stagedEntriesOf(blocking: Blocking): number {
  const { depth, height, width, partitions } = blocking;
  return (
    2 * partitions * depth * (height + width + 8 * paddingOf(blocking)) + 4 * (partitions - 1) * threadsOf(blocking)
  );
}

/**
 * A quad is four rows or four columns of the block, which are staged as one vector. This gives the line that is the
 * `member`-th of a quad. With vector accesses a quad's lines are neighbours. With scalar ones they lie a quarter of the
 * block apart, so that neighbouring threads still load and store neighbouring entries.
 */
export function lineOf({ vector }: Blocking, side: number, quad: string, member: string | number): string {
  return vector ? `(${quad} * 4u + ${member})` : `(${quad} + ${member} * ${side / 4}u)`;
}

/** The index in the block of a thread's `quad`-th quad of rows. Neighbouring threads take neighbouring quads. */
export function rowQuad({ height, threadRows }: Blocking, quad: number): string {
  return `(y + ${(quad * height) / threadRows}u)`;
}

export function columnQuad({ width, threadColumns }: Blocking, quad: number): string {
  return `(x + ${(quad * width) / threadColumns}u)`;
}

/** The variable for four neighbouring sums. */
export function sumAt(row: number, quad: number): string {
  return `sum${row}_${quad}`;
}
