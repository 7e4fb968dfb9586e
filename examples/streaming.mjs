// A stream of frames goes through three stages: decode on the CPU, filter on a GPU if there is one, and add to one
// histogram. `ready()` holds the producer back, so the stream can be any length and memory stays the same.
import assert from "node:assert/strict";
import { createRuntime, defineKernel } from "millrace";

const [FRAMES, PIXELS, MEMORY] = [300, 16_384, 2 ** 21];

// The bodies are plain functions, so the check at the end can call them too.
function decodeFrame({ deltas, pixels }) {
  for (let i = 0, level = 0; i < pixels.length; i++) pixels[i] = level = (level + deltas[i]) % 256;
}

function blurFrame({ pixels, blurred }) {
  for (let i = 0; i < pixels.length; i++) blurred[i] = (pixels[i] + pixels[(i + 1) % pixels.length]) >> 1;
}

function countLevels({ blurred, histogram }) {
  for (const level of blurred) histogram[level]++;
}

const decode = defineKernel({
  name: "decode",
  buffers: { deltas: { access: "read", type: "u8" }, pixels: { access: "write", type: "u32" } },
  cpu: decodeFrame,
});

const blur = defineKernel({
  name: "blur",
  buffers: { pixels: { access: "read", type: "u32" }, blurred: { access: "write", type: "u32" } },
  cpu: blurFrame,
  gpu: { each: "blurred", wgsl: "blurred[i] = (pixels[i] + pixels[(i + 1) % arrayLength(&pixels)]) >> 1;" },
});

const count = defineKernel({
  name: "count",
  buffers: { blurred: { access: "read", type: "u32" }, histogram: { access: "accumulate", type: "u32" } },
  cpu: countLevels,
  gpu: { each: "blurred", wgsl: "accumulate_histogram(blurred[i], 1);" },
});

function* frames() {
  for (let frame = 0; frame < FRAMES; frame++) yield new Uint8Array(PIXELS).map((_, i) => (frame + i * i) % 251);
}

const runtime = await createRuntime({ maxPending: 24, hostMemory: MEMORY, gpuMemory: MEMORY, spill: false });
const on = runtime.devices[0].kind;
const histogram = runtime.buffer({ type: "u32", shape: [256] });

for (const frame of frames()) {
  await runtime.ready();
  const deltas = runtime.buffer(frame);
  const [pixels, blurred] = [0, 1].map(() => runtime.buffer({ type: "u32", shape: [PIXELS] }));
  runtime.submit(decode, { deltas, pixels });
  runtime.submit(blur, { pixels, blurred }, {}, { on });
  runtime.submit(count, { blurred, histogram });
  // Each is freed after its last task.
  for (const buffer of [deltas, pixels, blurred]) buffer.dispose();
}

const plain = { pixels: new Uint32Array(PIXELS), blurred: new Uint32Array(PIXELS), histogram: new Uint32Array(256) };
const counted = await runtime.read(histogram);
for (const deltas of frames()) for (const stage of [decodeFrame, blurFrame, countLevels]) stage({ ...plain, deltas });
assert.deepEqual(counted, plain.histogram);

console.log(`The histogram of ${FRAMES} frames matches a plain loop.`);
for (const { id, tasks, memory } of runtime.stats().devices)
  console.log(`${id} ran ${tasks} tasks in at most ${Math.ceil(memory.peak / 1024)} KiB.`);
await runtime.close();
