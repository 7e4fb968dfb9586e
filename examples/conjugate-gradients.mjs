// Solves A·x = b by conjugate gradients. The vectors and the step sizes stay on the devices; each iteration reads back
// one number, to test for convergence.
import assert from "node:assert/strict";
import { createRuntime, defineKernel } from "millrace";

const [LENGTH, TILE, TOLERANCE] = [40_000, 10_000, 1e-5];
const f32 = (access) => ({ access, type: "f32" });

/** y = A·x, where A has 2.5 on its diagonal and -1 on either side. */
function multiplyOnCpu({ x, y }) {
  for (let i = 0; i < y.length; i++) y[i] = 2.5 * x[i] - (x[i - 1] ?? 0) - (x[i + 1] ?? 0);
}

const multiply = defineKernel({
  name: "multiply",
  buffers: { x: f32("read"), y: f32("write") },
  cpu: multiplyOnCpu,
  gpu: {
    each: "y",
    wgsl: `
      y[i] = 2.5 * x[i];
      if (i > 0) { y[i] -= x[i - 1]; }
      if (i + 1 < arrayLength(&x)) { y[i] -= x[i + 1]; }`,
  },
});

const addProducts = defineKernel({
  name: "add-products",
  buffers: { x: f32("read"), y: f32("read"), total: f32("accumulate") },
  cpu: ({ x, y, total }) => (total[0] += x.reduce((sum, value, i) => sum + value * y[i], 0)),
  gpu: { each: "x", wgsl: "accumulate_total(0, x[i] * y[i]);" },
});

/** Moves x along the direction p, and the residual r with it. */
const advance = defineKernel({
  name: "advance",
  buffers: {
    x: f32("readwrite"),
    r: f32("readwrite"),
    p: f32("read"),
    ap: f32("read"),
    rr: f32("read"),
    pap: f32("read"),
  },
  cpu({ x, r, p, ap, rr, pap }) {
    for (let i = 0; i < x.length; i++) {
      x[i] += (rr[0] / pap[0]) * p[i];
      r[i] -= (rr[0] / pap[0]) * ap[i];
    }
  },
  gpu: { each: "x", wgsl: "x[i] += rr[0] / pap[0] * p[i]; r[i] -= rr[0] / pap[0] * ap[i];" },
});

/** Chooses the next direction. */
const turn = defineKernel({
  name: "turn",
  buffers: { p: f32("readwrite"), r: f32("read"), rr: f32("read"), before: f32("read") },
  cpu: ({ p, r, rr, before }) => p.forEach((value, i) => (p[i] = r[i] + (rr[0] / before[0]) * value)),
  gpu: { each: "p", wgsl: "p[i] = r[i] + rr[0] / before[0] * p[i];" },
});

const runtime = await createRuntime();

/** x·y, as tasks that accumulate into one number at the same time. */
function dot(x, y) {
  const total = runtime.buffer({ type: "f32", shape: [1] });
  const [xs, ys] = [x.tiles([TILE]), y.tiles([TILE])];
  for (let i = 0; i < xs.grid[0]; i++) runtime.submit(addProducts, { x: xs.at(i), y: ys.at(i), total });
  return total;
}

const solution = Float32Array.from({ length: LENGTH }, (_, i) => Math.sin(i * i));
const b = new Float32Array(LENGTH);
multiplyOnCpu({ x: solution, y: b });

const [r, p] = [runtime.buffer(b), runtime.buffer(b)];
const [x, ap] = [0, 1].map(() => runtime.buffer({ type: "f32", shape: [LENGTH] }));
let rr = dot(r, r);
const [first] = await runtime.read(rr);

let iterations = 0;
while ((await runtime.read(rr))[0] > first * TOLERANCE ** 2) {
  assert.ok(++iterations < 100, "it does not converge");
  runtime.submit(multiply, { x: p, y: ap });
  const [pap, before] = [dot(p, ap), rr];
  runtime.submit(advance, { x, r, p, ap, rr, pap });
  rr = dot(r, r);
  runtime.submit(turn, { p, r, rr, before });
  pap.dispose();
  before.dispose();
}

const error = (await runtime.read(x)).reduce((worst, value, i) => Math.max(worst, Math.abs(value - solution[i])), 0);
assert.ok(error < 1e-3, `the solution is off by ${error}`);
console.log(`Converged in ${iterations} iterations, with a largest error of ${error.toExponential(1)}.`);
await runtime.close();
