import { lu } from "@millrace/kernels";
import type { Runtime, TaskBuffer } from "@millrace/library";
import { expectEqual } from "../harness/trial.js";
import { Factorisation } from "./factorisation.js";
import { tileParams } from "./product.js";
import { ordinaryFloats, randomFloats } from "./random.js";

/** Against |L|·|U|. */
const TOLERANCE = 2e-6;

/** A random matrix has no heavy diagonal, so nearly every column needs an interchange. */
export class Lu extends Factorisation {
  #pivots: ArrayLike<number> = [];

  constructor(
    side: number,
    readonly tile?: number,
  ) {
    super(side, randomFloats(side * side, 1, ordinaryFloats));
  }

  protected async factorise(runtime: Runtime, a: TaskBuffer<"f32">): Promise<void> {
    const pivots = runtime.buffer({ name: "pivots", type: "i32", shape: [this.side] });
    runtime.submit(lu, { a, pivots }, tileParams(this.tile));
    this.#pivots = await runtime.read(pivots);
    pivots.dispose();
  }

  protected checkEntry(row: number, column: number): void {
    const { side, factors } = this;
    let [sum, magnitude] = [0, 0];
    for (let k = 0; k <= Math.min(row, column); k++) {
      const term = (k === row ? 1 : factors[row * side + k]) * factors[k * side + column];
      sum += term;
      magnitude += Math.abs(term);
    }
    const entry = this.matrix[this.#sourceOf(row) * side + column];
    expectEqual(sum, entry, `(l·u)[${row}, ${column}]`, TOLERANCE * magnitude);
    // Partial pivoting leaves no multiplier larger than 1, but for the rounding of a division.
    if (column < row) expectEqual(factors[row * side + column], 0, `l[${row}, ${column}]`, 1 + TOLERANCE);
  }

  /** The row of the matrix that the interchanges bring to this row. */
  #sourceOf(row: number): number {
    let source = row;
    for (let step = row; step >= 0; step--) {
      if (source === step) source = this.#pivots[step];
      else if (source === this.#pivots[step]) source = step;
    }
    return source;
  }
}
