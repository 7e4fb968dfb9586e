// Heat spreading through a 3-D volume that is four times the GPU's memory budget. The volume is cut into blocks, and
// each task gets one block with a halo of its neighbours' cells, so only a few blocks are ever on the GPU.
import assert from "node:assert/strict";
import { createRuntime, defineKernel } from "millrace";

const [SIDE, BLOCK, STEPS] = [64, 16, 4];
const shape = [SIDE, SIDE, SIDE];

const diffuse = defineKernel({
  name: "diffuse",
  buffers: { halo: { access: "read", type: "f32" }, block: { access: "write", type: "f32" } },
  cpu({ halo, block }, _, { shapes }) {
    const [n, row] = [shapes.block[0], shapes.halo[0]];
    const plane = row * row;
    for (let i = 0; i < block.length; i++) {
      const at = (Math.floor(i / n / n) + 1) * plane + ((Math.floor(i / n) % n) + 1) * row + (i % n) + 1;
      const around =
        halo[at - 1] + halo[at + 1] + halo[at - row] + halo[at + row] + halo[at - plane] + halo[at + plane];
      block[i] = halo[at] / 4 + around / 8;
    }
  },
  gpu: {
    each: "block",
    wgsl: `
      let n = shapes.block[0];
      let row = shapes.halo[0];
      let plane = row * row;
      let at = (i / n / n + 1) * plane + (i / n % n + 1) * row + i % n + 1;
      let around = halo[at - 1] + halo[at + 1] + halo[at - row] + halo[at + row] + halo[at - plane] + halo[at + plane];
      block[i] = halo[at] / 4 + around / 8;`,
  },
});

/** Submits one time step, and returns the new volume. */
function step(runtime, volume, on) {
  const next = runtime.buffer({ type: "f32", shape });
  const size = [BLOCK, BLOCK, BLOCK];
  const [halos, blocks] = [volume.tiles(size, { halo: 1, edge: "zero" }), next.tiles(size)];
  const n = SIDE / BLOCK;
  for (let count = 0; count < n ** 3; count++) {
    const index = [Math.floor(count / n / n), Math.floor(count / n) % n, count % n];
    runtime.submit(diffuse, { halo: halos.at(...index), block: blocks.at(...index) }, {}, { on });
  }
  volume.dispose();
  return next;
}

/** The same step as a plain loop. */
function plainStep(cells) {
  return cells.map((cell, i) => {
    let around = 0;
    for (const stride of [1, SIDE, SIDE * SIDE]) {
      const at = Math.floor(i / stride) % SIDE;
      around += (at > 0 ? cells[i - stride] : 0) + (at < SIDE - 1 ? cells[i + stride] : 0);
    }
    return cell / 4 + around / 8;
  });
}

// Small whole numbers keep every sum exact, so the results can be compared bit for bit.
let expected = Float32Array.from({ length: SIDE ** 3 }, (_, i) => (i * 7919) % 101);
const runtime = await createRuntime({ gpuMemory: expected.byteLength / 4 });
const { id } = runtime.devices[0];

let volume = runtime.buffer({ data: expected, shape });
for (let time = 0; time < STEPS; time++) {
  volume = step(runtime, volume, id);
  expected = plainStep(expected);
}
assert.deepEqual(await runtime.read(volume), expected);

const { tasks, memory } = runtime.stats().devices[0];
console.log(`${STEPS} steps on ${volume.byteLength / 1024} KiB match a plain loop.`);
console.log(
  `${id} ran ${tasks} tasks in at most ${Math.ceil(memory.peak / 1024)} KiB, with ${memory.evictions} evictions.`,
);
await runtime.close();
