// A small graph on every device of this machine: make two matrices, multiply them, and check the product.
import { createRuntime, defineKernel } from "millrace";
import { matmul } from "millrace/kernels";

const SIDE = 1024;
const TILE = 256;

// One kernel with two bodies, so the scheduler may run it anywhere. Small integers keep f32 arithmetic exact.
const pattern = defineKernel({
  name: "pattern",
  buffers: { out: { access: "write", type: "f32" } },
  params: { seed: "u32" },
  cpu: ({ out }, { seed }) => {
    for (let i = 0; i < out.length; i++) out[i] = ((((i + seed) % 251) * seed) % 9) - 4;
  },
  gpu: { each: "out", wgsl: "out[i] = f32((i + params.seed) % 251u * params.seed % 9u) - 4.0;" },
});

const runtime = await createRuntime();
const [a, b, c] = [0, 1, 2].map(() => runtime.buffer({ type: "f32", shape: [SIDE, SIDE] }));

// Nothing here says what waits for what: that follows from the buffers each task reads and writes.
const started = performance.now();
runtime.submit(pattern, { out: a }, { seed: 7 });
runtime.submit(pattern, { out: b }, { seed: 11 });
runtime.submit(matmul, { a, b, c }, { tile: TILE });
const product = await runtime.read(c);
const elapsed = performance.now() - started;

const [left, right] = await Promise.all([runtime.read(a), runtime.read(b)]);
const { tasks, devices } = runtime.stats();
const hasHardware = runtime.devices.some(({ kind, software }) => kind === "gpu" && !software);
await runtime.close();

/** A matrix times a vector, in f64. */
function apply(matrix, vector) {
  return vector.map((_, row) => vector.reduce((sum, value, column) => sum + matrix[row * SIDE + column] * value, 0));
}

// c·x = a·(b·x) for a random x involves every entry of c, at a fraction of the product's cost.
const x = Array.from({ length: SIDE }, () => 1 + Math.floor(Math.random() * 1000));
const expected = apply(left, apply(right, x));
const isExact = expected.some(Boolean) && apply(product, x).every((value, row) => value === expected[row]);

console.log(`Multiplied two ${SIDE}×${SIDE} matrices as ${tasks.done} tasks in ${elapsed.toFixed(0)} ms, cold.`);
console.log(isExact ? "The result is correct: c·x equals a·(b·x) exactly, for a random x." : "The result is WRONG.");
console.log("\nWho did the work:");
for (const device of devices) {
  console.log(`  ${device.id.padEnd(5)}${String(device.tasks).padStart(4)} tasks   ${device.name}`);
}
if (!hasHardware) console.log("\nNo GPU was found, so the CPU did the work.");
for (const warning of runtime.warnings) console.log(`  ${warning}`);
process.exitCode = isExact ? 0 : 1;
