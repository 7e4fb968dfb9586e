import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeGpu, fastGpu } from "../../../test/support/gpu.js";
import { folderWith, millrace, npy } from "./support/command.js";

// `SIDE=16384 pnpm vitest run large-product` is the full size, for a real GPU.
const SIDE = Number(process.env.SIDE ?? 200);
const SAMPLES = 256;

let state = 1;
const random = () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
const randomMatrix = () => new Float32Array(SIDE * SIDE).map(() => 2 * random() - 1);

const GRAPH = {
  version: 1,
  buffers: { a: { file: "a.npy" }, b: { file: "b.npy" }, c: { shape: [SIDE, SIDE] } },
  tasks: [{ kernel: "linalg.matmul", buffers: { a: "a", b: "b", c: "c" } }],
  outputs: ["c"],
};

function productTest(flags) {
  test(`of two ${SIDE}² .npy files matches f64 at sampled entries`, { timeout: 60_000 + 50 * SIDE }, async () => {
    const [a, b] = [randomMatrix(), randomMatrix()];
    const shape = [SIDE, SIDE];
    const folder = folderWith({ "g.json": GRAPH, "a.npy": npy("<f4", shape, a), "b.npy": npy("<f4", shape, b) });
    const { status, stderr } = await millrace(folder, "run", "g.json", ...flags, "--no-costs", "--out", ".");
    expect(status, stderr).toBe(0);
    const file = readFileSync(join(folder, "c.npy"));
    const c = file.subarray(10 + file.readUInt16LE(8));
    expect(c.length).toBe(a.byteLength);
    const indices = [0, a.length - 1, ...Array.from({ length: SAMPLES }, () => Math.floor(random() * a.length))];
    for (const index of indices) {
      const column = index % SIDE;
      let sum = 0;
      for (let k = 0; k < SIDE; k++) sum += a[index - column + k] * b[k * SIDE + column];
      expect(Math.abs(c.readFloatLE(4 * index) - sum), `entry ${index}`).toBeLessThan(SIDE * 2e-7);
    }
  });
}

describe("a product on CPU workers", () => productTest(["--gpus", "none"]));
describeGpu("a product on a GPU", () => productTest(["--gpus", String(fastGpu), "--workers", "0"]));
