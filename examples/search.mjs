// Finds the ten rows of an .npy file that are nearest to a query, by cosine. The file is eight times the GPU's budget.
import assert from "node:assert/strict";
import { createRuntime } from "millrace";
import { map, matmul, topk } from "millrace/kernels";
import { noise, npyFile } from "./samples/files.mjs";

const [ROWS, WIDTH] = [32_768, 64];
const gpuMemory = (4 * ROWS * WIDTH) / 8;
const PIECE_ROWS = gpuMemory / 8 / (4 * WIDTH);

const runtime = await createRuntime({ gpuMemory });
const file = await npyFile(runtime, [ROWS, WIDTH], noise);
const wanted = new Float32Array(WIDTH).map((_, k) => Math.cos(k));

// As a batch of 1 × WIDTH matrices, each vector's product with itself is its squared length.
const pieces = runtime.buffer({ file }).reshape([ROWS, 1, WIDTH]).tiles([PIECE_ROWS, 1, WIDTH]);
const query = runtime.buffer({ data: wanted, shape: [1, WIDTH] });
const [dots, squares] = [0, 1].map(() => runtime.buffer({ type: "f32", shape: [ROWS, 1, 1] }));
// Both products of a piece come together, so that the file is read and sent only once.
for (let at = 0; at < pieces.grid[0]; at++) {
  const [a, partOf] = [pieces.at(at, 0, 0), (all) => all.tiles([PIECE_ROWS, 1, 1]).at(at, 0, 0)];
  runtime.submit(matmul, { a, b: query, c: partOf(dots) }, { transposeB: 1 });
  runtime.submit(matmul, { a, b: a, c: partOf(squares) }, { transposeB: 1 });
}
const cosine = { formula: "a / (sqrt(b) * p)", p: Math.hypot(...wanted) };
const cosines = runtime.submit(map, { a: dots, b: squares }, cosine).outputs.y;
const { y, indices } = runtime.submit(topk, { x: cosines.reshape([ROWS]) }, { k: 10 }).outputs;
const [rows, scores] = [await runtime.read(indices), await runtime.read(y)];
await runtime.close();
rows.forEach((row, rank) => console.log(`row ${row}: ${scores[rank].toFixed(4)}`));

const plain = Array.from({ length: ROWS }, (_, row) => {
  const vector = Array.from(wanted, (__, k) => noise(row * WIDTH + k));
  return vector.reduce((sum, value, k) => sum + value * wanted[k], 0) / Math.hypot(...vector);
});
assert.deepEqual([...rows], [...plain.keys()].toSorted((a, b) => plain[b] - plain[a]).slice(0, 10));
