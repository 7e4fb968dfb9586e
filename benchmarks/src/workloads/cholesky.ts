import { cholesky as factorize } from "@millrace/kernels";
import type { Runtime } from "@millrace/library";
import { largeMatrix, tileParams } from "../data/product.js";
import { randomAt, samplePlaces, sharedFloats } from "../data/random.js";
import { expectEqual, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const BORROWED = "borrowed array";
const PYTORCH = "PyTorch, ordinary tensors";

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

function checkFactor(factor: Float32Array, matrix: Float32Array, side: number): void {
  for (const index of samplePlaces(matrix.length, 256)) {
    const [row, column] = [Math.floor(index / side), index % side];
    let sum = 0;
    for (let k = 0; k < side; k++) sum += factor[row * side + k] * factor[column * side + k];
    expectEqual(sum, matrix[index], `(l·lᵀ)[${row}, ${column}]`, 1e-4 * Math.max(10, matrix[index]));
    if (column > row) expectEqual(factor[index], 0, `l[${row}, ${column}]`);
  }
}

export const cholesky: Workload = {
  name: "cholesky",
  summary: "a large Cholesky factorisation, from a host array to a host array",
  targets: [
    { claim: "time, against PyTorch from ordinary tensors", of: BORROWED, over: PYTORCH, atMost: 0.8 },
    { claim: "time, against PyTorch from pinned tensors", of: BORROWED, over: "PyTorch, pinned tensors" },
  ],
  async run(bench) {
    const { side, tile } = largeMatrix(bench);
    const matrix = positiveDefinite(side);
    const data = sharedFloats(matrix.length);
    const trialOn = (runtime: Runtime): Trial => ({
      prepare: () => data.set(matrix),
      run: async () => {
        const a = runtime.buffer({ name: "a", data, shape: [side, side], borrow: true });
        runtime.submit(factorize, { a }, tileParams(tile));
        await runtime.read(a, { into: data });
        a.dispose();
      },
      check: () => checkFactor(data, matrix, side),
    });
    await bench.withRuntime(BORROWED, {}, async (runtime) => {
      await bench.time(BORROWED, trialOn(runtime));
      await bench.profile(`${side}² Cholesky factorisation`, runtime, trialOn(runtime));
    });
    await bench.sweep(BORROWED, trialOn);
    await runPyTorch(bench, "cholesky", side, { mostRepeats: 5 });
  },
};
