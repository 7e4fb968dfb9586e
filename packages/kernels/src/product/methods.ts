import type { CudaKernel, GpuShader } from "@millrace/runtime";
import type { DeviceSummary } from "../device-summary.js";
import type { Form } from "./form.js";
import { DOUBLES } from "./ptx/doubles.js";
import { BYTES, ENTRY, SIDE, type TensorKernel } from "./ptx/frame.js";
import { SINGLES } from "./ptx/singles.js";
import { type Blocking, stagedEntriesOf } from "./wgsl/blocking.js";
import { DIRECT_THREADS, directShader, type Patch } from "./wgsl/direct.js";
import { stagedShader } from "./wgsl/staged.js";

// Direct methods load straight from memory, with up to 256 threads sharing each sum, which suits a result too thin for
// blocks. Staged ones pass blocks of the operands through workgroup memory, and "deep" has three groups of threads share
// each sum. A task may go to any device, so a method is used only if every GPU has the workgroup memory for it.
// Registers rule out "aligned" beside an integrated GPU, and "medium" too where there is no other kind. The PTX for
// tensor cores is generated when it is first needed.

/** A way for a GPU to compute products. */
export interface Method {
  readonly name: string;
  /** Whether its code depends on `Form.isAligned`, and whether it then binds the buffers as vectors. */
  readonly alignment?: "preferred" | "required";
  /** The most multiply-adds in one task, if that is not the usual limit. */
  readonly mostTerms?: number;
  /** For a kernel that does not start its sums afresh: the most terms that it may add in a row. */
  readonly longestSum?: number;
  bodies(form: Form, summary: DeviceSummary): { gpu: GpuShader; cuda?: CudaKernel };
}

/** Each thread loads what it needs, and several may share a sum. */
export interface DirectMethod extends Method, Patch {}

/**
 * What a workgroup costs, in nanoseconds. These were fitted to an H200's times on some 800 random shapes, except that
 * those of "deep" were derived from "small" and then checked. Only their ratios matter, which differ less between GPUs.
 */
interface Times {
  /** To add one term to its sums, when it has a multiprocessor to itself. */
  readonly term: number;
  /** What each further workgroup on that multiprocessor adds: for a term, and for the rest of its work. */
  readonly sharedTerm: number;
  readonly sharedRest: number;
}

/** A workgroup computes a block of the result. */
export interface BlockMethod extends Method {
  readonly height: number;
  readonly width: number;
  readonly ns: Times;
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

function staged(name: string, blocking: Blocking, ns: Times): BlockMethod {
  const { height, width, threadRows, threadColumns, vector } = blocking;
  const workgroups = [`ceil(params.columns / ${width})`, `ceil(params.rows / ${height})`, "params.count"];
  const sums = threadRows * threadColumns;
  return {
    name,
    height,
    width,
    ns,
    alignment: vector ? "required" : undefined,
    suits: ({ type, workgroupBytes, registers }) =>
      stagedEntriesOf(blocking) * BYTES[type] <= workgroupBytes && (sums * BYTES[type]) / 4 <= registers / 2,
    bodies: (form) => ({ gpu: { wgsl: stagedShader(form, blocking), workgroups } }),
  };
}

const SMALL_PATCH = { depth: 16, threadRows: 4, threadColumns: 4, vector: false, partitions: 1 };
const WIDE = { height: 128, width: 128, depth: 8, threadRows: 16, threadColumns: 8, partitions: 1 };
const SMALL = staged("small", { height: 32, width: 32, ...SMALL_PATCH }, { term: 28, sharedTerm: 9, sharedRest: 350 });

export const STAGED: readonly BlockMethod[] = [
  SMALL,
  staged(
    "deep",
    { height: 32, width: 32, ...SMALL_PATCH, partitions: 3 },
    { term: 15, sharedTerm: 10, sharedRest: 1500 },
  ),
  staged("short", { height: 16, width: 64, ...SMALL_PATCH }, { term: 30, sharedTerm: 10, sharedRest: 360 }),
  staged("narrow", { height: 64, width: 16, ...SMALL_PATCH }, { term: 28, sharedTerm: 10, sharedRest: 530 }),
  staged("compact", { height: 64, width: 64, ...SMALL_PATCH }, { term: 42, sharedTerm: 29, sharedRest: 1000 }),
  staged(
    "medium",
    { ...WIDE, width: 64, threadRows: 8, vector: false },
    { term: 75, sharedTerm: 47, sharedRest: 2300 },
  ),
  staged("aligned", { ...WIDE, vector: true }, { term: 98, sharedTerm: 75, sharedRest: 2900 }),
];

/** Tensor cores are for CUDA. A device of another kind that takes such a task runs a shader that suits any. */
function onTensorCores(
  ns: Times,
  suits: BlockMethod["suits"],
  { threads, sharedBytes, longestSum, ptxOf }: TensorKernel,
): BlockMethod {
  const grid = [`ceil(params.rows / ${SIDE}) * ceil(params.columns / ${SIDE})`, "params.count"];
  const launch = { entry: ENTRY, grid, block: [threads], sharedBytes };
  return {
    name: "tensor",
    height: SIDE,
    width: SIDE,
    ns,
    alignment: "preferred",
    // Only fast cards have tensor cores, which reach their full rate only over long sums.
    mostTerms: 2 ** 43,
    longestSum,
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
    { term: 44, sharedTerm: 44, sharedRest: 7000 },
    ({ type, computeCapability }) => type === "f32" && computeCapability === 90,
    SINGLES,
  ),
  onTensorCores(
    { term: 80, sharedTerm: 80, sharedRest: 7000 },
    ({ type, computeCapability }) => type === "f64" && [80, 90, 100].includes(computeCapability),
    DOUBLES,
  ),
];
