// Solves A·x = b by conjugate gradients in f64, for a sparse, symmetric and positive definite A in a Matrix Market file.
// The vectors and the step sizes stay on the devices; each iteration reads back one number, to test for convergence.
//
//   node examples/conjugate-gradients.mjs [MATRIX.mtx]
import assert from "node:assert/strict";
import { createRuntime } from "millrace";
import { map, matmul, sparseMatmul } from "millrace/kernels";
import { laplacianFile } from "./samples/files.mjs";

const TOLERANCE = 1e-13;
const file = process.argv[2] ?? laplacianFile(30);
const runtime = await createRuntime();

const [indptr, indices] = ["indptr", "indices"].map((key) => runtime.buffer({ file, key }));
const data = runtime.buffer({ file, key: "data", type: "f64" });
const size = indptr.length - 1;

const times = (x) => runtime.submit(sparseMatmul, { indptr, indices, data, x }).outputs.y;
const compute = (formula, inputs) => runtime.submit(map, inputs, { formula }).outputs.y;
function dot(a, b) {
  const c = runtime.buffer({ type: "f64", shape: [] });
  runtime.submit(matmul, { a, b, c });
  return c;
}

// With this b, the solution is all ones.
const b = times(runtime.buffer({ type: "f64", shape: [size], fill: 1 }));
let [x, r, p, rr] = [runtime.buffer({ type: "f64", shape: [size] }), b, compute("a", { a: b }), dot(b, b)];
const [first] = await runtime.read(rr);

let iterations = 0;
while (!((await runtime.read(rr))[0] <= first * TOLERANCE ** 2)) {
  assert.ok(++iterations <= 10 * size, "it does not converge");
  const ap = times(p);
  const pap = dot(p, ap);
  const spent = [x, r, p, rr, ap, pap];
  x = compute("a + c / d * b", { a: x, b: p, c: rr, d: pap });
  r = compute("a - c / d * b", { a: r, b: ap, c: rr, d: pap });
  const next = dot(r, r);
  [p, rr] = [compute("a + c / d * b", { a: r, b: p, c: next, d: rr }), next];
  for (const buffer of spent) buffer.dispose();
}

const error = (await runtime.read(x)).reduce((worst, value) => Math.max(worst, Math.abs(value - 1)), 0);
await runtime.close();
console.log(`Converged in ${iterations} iterations, with a largest error of ${error.toExponential(1)}.`);
// How near that is depends on the matrix's condition, which is known only for the sample.
if (!process.argv[2]) assert.ok(error < 1e-11, `the solution is off by ${error}`);
