import { sparseMatmul } from "@millrace/kernels";
import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { RANDOM_WGSL, randomAt } from "../random.js";
import { ANY_GPU } from "../resident.js";
import { isNear } from "./array-calls.js";
import { type ArrayCall, inputAt } from "./call.js";

/** A square matrix with `mean` entries in a row on average, times a vector or a matrix with `columns`. */
export interface SparseShape {
  readonly rows: number;
  readonly mean: number;
  /** `banded` has its entries near the diagonal. The lengths of a `skewed` one's rows follow a power law, as in a graph. */
  readonly kind: "random" | "banded" | "skewed";
  readonly columns?: number;
}

const BAND = 1024;

const scatter = defineKernel({
  name: "scatter",
  buffers: { indices: { access: "write", type: "i32" } },
  params: { rows: "u32", mean: "u32", band: "u32" },
  gpu: {
    each: "indices",
    header: RANDOM_WGSL,
    wgsl: "indices[i] = i32((i / params.mean + u32((random(~i) + 1) * 8388608) % params.band) % params.rows);",
  },
});

function boundsOf({ rows, mean, kind }: SparseShape): Int32Array {
  const bounds = new Int32Array(rows + 1);
  const skewed = (row: number): number => Math.floor((mean / 3) * ((1 - randomAt(row + 1)) / 2) ** (-2 / 3) + 0.5);
  for (let row = 0; row < rows; row++)
    bounds[row + 1] = bounds[row] + (kind === "skewed" ? Math.min(rows, skewed(row)) : mean);
  return bounds;
}

export function sparseCall(matrix: SparseShape): ArrayCall {
  const { rows, mean, kind, columns } = matrix;
  const bounds = boundsOf(matrix);
  const band = kind === "banded" ? BAND : rows;
  const shape = columns === undefined ? [rows] : [rows, columns];
  const width = columns ?? 1;
  const others = (runtime: Runtime): Record<string, TaskBuffer> => {
    const indices = runtime.buffer({ type: "i32", shape: [bounds[rows]] });
    runtime.submit(scatter, { indices }, { rows, mean, band }, ANY_GPU);
    return { indptr: runtime.buffer(bounds), indices };
  };
  const isRight = (place: number, value: number): boolean => {
    const row = Math.floor(place / width);
    let sum = 0;
    for (let entry = bounds[row]; entry < bounds[row + 1]; entry++) {
      const index = (Math.floor(entry / mean) + (((randomAt(~entry) + 1) * 2 ** 23) % band)) % rows;
      sum += inputAt(0, entry) * inputAt(1, index * width + (place % width));
    }
    return isNear(value, sum, 1e-6 * Math.sqrt(bounds[row + 1] - bounds[row]));
  };
  const name = `sparse ${kind} ${rows} rows of ${mean}${columns ? ` by ${columns} columns` : ""}`;
  const inputs = { data: [bounds[rows]], x: shape };
  return { name, kernel: sparseMatmul, inputs, others, peer: { ...matrix, band }, shape, terms: mean, isRight };
}
