import { randomInt } from "node:crypto";
import { defineKernel, type Runtime } from "@millrace/library";
import { axpyTrial } from "../data/axpy.js";
import { Cholesky } from "../data/cholesky.js";
import { Product } from "../data/product.js";
import { sharedFloats } from "../data/random.js";
import type { Bench } from "../harness/bench.js";
import { expectEqual, type Trial } from "../harness/trial.js";
import type { Case } from "./method.js";

const PIECES = 8;

const addFirst = defineKernel({
  name: "add-first",
  buffers: { piece: { access: "read", type: "f32" }, total: { access: "readwrite", type: "f32" } },
  gpu: { each: "total", wgsl: "total[i] += piece[0];" },
});

/** The side of a matrix, and of its tiles. */
function sides(bench: Bench, tilesInSide: number): [side: number, tile: number] {
  const side = bench.side(bench.gpuSize(8192, 128));
  return [side, bench.settings.tile ?? Math.ceil(side / tilesInSide)];
}

/** Sends the pieces of a host array to the GPU, for a kernel that takes next to no time. */
function streamTrial(runtime: Runtime, length: number): Trial {
  const data = sharedFloats(PIECES * length).fill(1);
  let sum = Number.NaN;
  return {
    run: async () => {
      const pieces = runtime.buffer({ name: "pieces", data, borrow: true });
      const total = runtime.buffer({ name: "total", type: "f32", shape: [1] });
      for (let at = 0; at < PIECES; at++) runtime.submit(addFirst, { piece: pieces.tiles([length]).at(at), total });
      [sum] = await runtime.read(total);
      for (const buffer of [pieces, total]) buffer.dispose();
    },
    check: () => expectEqual(sum, PIECES, "the total"),
  };
}

/** A chain of kernels that each take many rounds of a random number generator, with a multiplier of their own. */
function manyKernelsTrial(runtime: Runtime, count: number, rounds: number): Trial {
  // No cache on the disk can have compiled these before.
  const multipliers = Array.from({ length: count }, () => 2 * randomInt(2 ** 30) + 1);
  const kernels = multipliers.map((multiplier, at) =>
    defineKernel({
      name: `stir${at}`,
      buffers: { state: { access: "readwrite", type: "u32" } },
      gpu: {
        each: "state",
        wgsl: `var x = state[i]; for (var k = 0u; k < ${rounds}u; k++) { x = (x ^ (x >> 15u)) * ${multiplier}u + k; } state[i] = x;`,
      },
    }),
  );
  const state = runtime.buffer({ type: "u32", shape: [64] });
  let expected = 0;
  return {
    run() {
      for (const kernel of kernels) runtime.submit(kernel, { state });
      return runtime.wait();
    },
    async check() {
      for (const multiplier of multipliers)
        for (let k = 0; k < rounds; k++) expected = (Math.imul(expected ^ (expected >>> 15), multiplier) + k) >>> 0;
      expectEqual((await runtime.read(state))[0], expected, "the state");
    },
  };
}

export const GPU_CASES: readonly Case[] = [
  {
    name: "a product at a window of 1; a wider window",
    change: "window",
    prepare(bench) {
      const problem = new Product(...sides(bench, 4));
      return { options: { workers: 0, window: 1 }, trialOn: (runtime) => problem.on(runtime) };
    },
  },
  {
    name: "a Cholesky factorisation with room for a sixth of it; a larger budget",
    change: "gpuMemory",
    prepare(bench) {
      const [side, tile] = sides(bench, 8);
      const problem = new Cholesky(side, tile);
      return {
        options: { workers: 0, gpuMemory: Math.ceil((4 * side * side) / 6) },
        trialOn: (runtime) => problem.on(runtime),
      };
    },
  },
  {
    name: "a chain of tiny tasks; coalescing",
    change: "coalesce",
    prepare(bench) {
      const values = Float32Array.from({ length: 64 }, (_, index) => 1 + index);
      const calls = bench.gpuSize(20_000, 100);
      return {
        options: { workers: 0 },
        trialOn: (runtime) => axpyTrial(runtime, runtime.buffer(values), values, { calls }),
      };
    },
  },
  {
    name: "a stream of uploads; links twice as fast",
    change: "links",
    prepare(bench) {
      bench.note("No link can be made faster, so the stream's rerun has half as many bytes.");
      const length = bench.gpuSize(2 ** 26, 2 ** 12);
      return {
        options: { workers: 0 },
        trialOn: (runtime, isChanged) => streamTrial(runtime, isChanged ? length / 2 : length),
      };
    },
  },
  {
    name: "a first run of many kernels; compiling them beforehand",
    change: "warm",
    prepare(bench) {
      const [kernels, rounds] = [bench.gpuSize(12, 2), bench.gpuSize(2 ** 19, 4)];
      return { options: { workers: 0 }, trialOn: (runtime) => manyKernelsTrial(runtime, kernels, rounds) };
    },
  },
];
