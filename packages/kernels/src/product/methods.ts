import type { CudaKernel, GpuShader } from "@millrace/runtime";
import type { DeviceSummary } from "../device-summary.js";
import type { Form } from "./form.js";
import * as doubles from "./ptx/doubles.js";
import { BYTES, ENTRY, SIDE } from "./ptx/frame.js";
import * as singles from "./ptx/singles.js";
import { type Blocking, stagedEntriesOf } from "./wgsl/blocking.js";
import { DIRECT_THREADS, directShader, type Patch } from "./wgsl/direct.js";
import { stagedShader } from "./wgsl/staged.js";

/** A way for a GPU to compute products. */
export interface Method {
  readonly name: string;
  /** Whether its code depends on `Form.isAligned`, and whether it then binds the buffers as vectors. */
  readonly alignment?: "preferred" | "required";
  bodies(form: Form, summary: DeviceSummary): { gpu: GpuShader; cuda?: CudaKernel };
}

/** Each thread loads what it needs, and several may share a sum. */
export interface DirectMethod extends Method, Patch {}

/**
 * A workgroup computes a block of the result. The times, in nanoseconds, were measured on an H200. Only their ratios
 * matter, and those differ much less between GPUs.
 */
export interface BlockMethod extends Method {
  readonly height: number;
  readonly width: number;
  /** For a workgroup to add one term to its sums: when it is alone on a multiprocessor, and as its share of a full one. */
  readonly termNs: { readonly alone: number; readonly shared: number };
  /** The same for the rest of its work, which is mostly to store the result. */
  readonly restNs: { readonly alone: number; readonly shared: number };
  suits(summary: DeviceSummary): boolean;
}

function direct(name: string, patch: Patch): DirectMethod {
  const teams = `params.count * ceil(params.rows / ${patch.height}) * ceil(params.columns / ${patch.width} / params.width)`;
  const workgroups = [`ceil(${teams} * params.width * params.lanes / ${DIRECT_THREADS})`];
  return { name, ...patch, bodies: (form) => ({ gpu: { wgsl: directShader(form, patch), workgroups } }) };
}

export const DOT = direct("dot", { height: 1, width: 1, terms: 8 });
export const COLUMN = direct("column", { height: 4, width: 1, terms: 4 });
export const ROW = direct("row", { height: 1, width: 4, terms: 4 });
export const PATCH = direct("patch", { height: 4, width: 4, terms: 4 });

type Times = Pick<BlockMethod, "termNs" | "restNs">;

function times(termAlone: number, termShared: number, restAlone: number, restShared: number): Times {
  return { termNs: { alone: termAlone, shared: termShared }, restNs: { alone: restAlone, shared: restShared } };
}

function staged(name: string, blocking: Blocking, measured: Times): BlockMethod {
  const { height, width, threadRows, threadColumns, vector } = blocking;
  const workgroups = [`ceil(params.columns / ${width})`, `ceil(params.rows / ${height})`, "params.count"];
  const sums = threadRows * threadColumns;
  return {
    name,
    height,
    width,
    ...measured,
    alignment: vector ? "required" : undefined,
    suits: ({ type, workgroupBytes, registers }) =>
      stagedEntriesOf(blocking) * BYTES[type] <= workgroupBytes && (sums * BYTES[type]) / 4 <= registers / 2,
    bodies: (form) => ({ gpu: { wgsl: stagedShader(form, blocking), workgroups } }),
  };
}

const SMALL_PATCH = { depth: 16, threadRows: 4, threadColumns: 4, vector: false };
const WIDE = { height: 128, width: 128, depth: 8, threadRows: 16, threadColumns: 8 };
const SMALL = staged("small", { height: 32, width: 32, ...SMALL_PATCH }, times(35, 9, 3000, 150));

export const STAGED: readonly BlockMethod[] = [
  SMALL,
  staged("short", { height: 16, width: 64, ...SMALL_PATCH }, times(35, 10, 3000, 150)),
  staged("narrow", { height: 64, width: 16, ...SMALL_PATCH }, times(35, 10, 3000, 150)),
  staged("compact", { height: 64, width: 64, ...SMALL_PATCH }, times(45, 33, 3000, 600)),
  staged("medium", { ...WIDE, width: 64, threadRows: 8, vector: false }, times(80, 55, 4000, 1500)),
  staged("aligned", { ...WIDE, vector: true }, times(110, 86, 5000, 2500)),
];

/** Tensor cores are for CUDA. A device of another kind that takes such a task runs a shader that suits any. */
function onTensorCores(
  measured: Times,
  suits: BlockMethod["suits"],
  { THREADS, SHARED_BYTES }: { THREADS: number; SHARED_BYTES: number },
  ptxOf: (form: Form, computeCapability: number) => string,
): BlockMethod {
  const grid = [`ceil(params.rows / ${SIDE}) * ceil(params.columns / ${SIDE})`, "params.count"];
  const launch = { entry: ENTRY, grid, block: [THREADS], sharedBytes: SHARED_BYTES };
  return {
    name: "tensor",
    height: SIDE,
    width: SIDE,
    ...measured,
    alignment: "preferred",
    suits,
    bodies: (form, summary) => ({
      ...SMALL.bodies(form, summary),
      cuda: { ...launch, ptx: ptxOf(form, summary.computeCapability) },
    }),
  };
}

export const TENSOR: readonly BlockMethod[] = [
  // Its instructions exist in this one generation.
  onTensorCores(
    times(36, 36, 4000, 4000),
    ({ type, computeCapability }) => type === "f32" && computeCapability === 90,
    singles,
    singles.singlesPtx,
  ),
  onTensorCores(
    times(85, 85, 5000, 5000),
    ({ type, computeCapability }) => type === "f64" && [80, 90, 100].includes(computeCapability),
    doubles,
    doubles.doublesPtx,
  ),
];
