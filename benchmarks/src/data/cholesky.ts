import { cholesky } from "@millrace/kernels";
import type { Runtime, TaskBuffer } from "@millrace/library";
import { expectEqual } from "../harness/trial.js";
import { Factorisation } from "./factorisation.js";
import { tileParams } from "./product.js";
import { randomAt } from "./random.js";

/**
 * A random symmetric matrix. The eigenvalues of the part off the diagonal lie within about 1.16 √side, so a diagonal of
 * 2 √side makes it positive definite. A much larger diagonal would hide wrong updates from the check.
 */
function positiveDefinite(side: number): Float32Array {
  const matrix = new Float32Array(side * side);
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < row; column++) matrix[row * side + column] = randomAt(row * side + column);
    matrix[row * side + row] = 2 * Math.sqrt(side);
    for (let column = row + 1; column < side; column++) matrix[row * side + column] = randomAt(column * side + row);
  }
  return matrix;
}

export class Cholesky extends Factorisation {
  constructor(
    side: number,
    readonly tile?: number,
  ) {
    super(side, positiveDefinite(side));
  }

  protected factorise(runtime: Runtime, a: TaskBuffer<"f32">): void {
    runtime.submit(cholesky, { a }, tileParams(this.tile));
  }

  protected checkEntry(row: number, column: number): void {
    const { side, factors } = this;
    const entry = this.matrix[row * side + column];
    let sum = 0;
    for (let k = 0; k < side; k++) sum += factors[row * side + k] * factors[column * side + k];
    expectEqual(sum, entry, `(l·lᵀ)[${row}, ${column}]`, 1e-4 * Math.max(10, entry));
    if (column > row) expectEqual(factors[row * side + column], 0, `l[${row}, ${column}]`);
  }
}
