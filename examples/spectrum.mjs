// Blurs a volume that is larger than the budgets of the GPU and the host, and finds the strongest wave in its spectrum.
import assert from "node:assert/strict";
import { createRuntime } from "millrace";
import { convolve, fft, map, reduce, topk } from "millrace/kernels";
import { noise, npyFile } from "./samples/files.mjs";

const SHAPE = [48, 60, 128];
const COUNT = SHAPE[0] * SHAPE[1] * SHAPE[2];
/** The periods that the sample's wave has along each axis. */
const WAVE = [3, 5, 7];
const placeOf = (i) => [Math.floor(i / (SHAPE[1] * SHAPE[2])), Math.floor(i / SHAPE[2]) % SHAPE[1], i % SHAPE[2]];
const phaseAt = (i) => placeOf(i).reduce((sum, at, axis) => sum + (2 * Math.PI * WAVE[axis] * at) / SHAPE[axis], 0);

const runtime = await createRuntime({ gpuMemory: "1MiB", hostMemory: "1MiB" });
const file = await npyFile(runtime, SHAPE, (i) => Math.cos(phaseAt(i)) + noise(i));
const call = (kernel, buffers, params) => runtime.submit(kernel, buffers, params).outputs.y;

const bell = [0.25, 0.5, 0.25];
const data = Float32Array.from(bell.flatMap((a) => bell.flatMap((b) => bell.map((c) => a * b * c))));
const weights = runtime.buffer({ data, shape: [3, 3, 3] });
const blurred = call(convolve, { x: runtime.buffer({ file }), weights }, { edge: "wrap" });

// Broadcasting against [1, 0] gives each value an imaginary part of 0.
const parts = { a: blurred.reshape([...SHAPE, 1]), b: runtime.buffer(Float32Array.of(1, 0)) };
const spectrum = call(fft, { x: call(map, parts, { formula: "a * b" }) }, { axes: [0, 1, 2] });
const power = call(reduce, { x: call(map, { a: spectrum }, { formula: "a * a" }) }, { op: "sum" });
// A real wave has two peaks, at opposite frequencies.
const { y, indices } = runtime.submit(topk, { x: power.reshape([COUNT]) }, { k: 2 }).outputs;
const found = placeOf(Math.min(...(await runtime.read(indices))));
const amplitude = (2 * Math.sqrt((await runtime.read(y))[0])) / COUNT;
await runtime.close();
console.log(
  `The strongest wave has ${found.join(", ")} periods, and the blur has left it ${amplitude.toFixed(3)} high.`,
);

const damping = WAVE.reduce((product, periods, axis) => product * Math.cos((Math.PI * periods) / SHAPE[axis]) ** 2, 1);
assert.deepEqual(found, WAVE);
assert.ok(Math.abs(amplitude - damping) < 0.01, `the blur should have left it ${damping} high`);
