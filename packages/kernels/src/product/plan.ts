import type { DeviceSummary } from "../device-summary.js";
import { powerOfTwoFrom } from "../toolkit/teams.js";
import { type BlockMethod, COLUMN, DOT, type Method, PATCH, ROW, STAGED, TENSOR } from "./methods.js";
import type { Product } from "./product.js";
import { DIRECT_THREADS } from "./wgsl/direct.js";
import { lanesForSlices } from "./wgsl/sum-slices.js";

export interface Plan {
  readonly method: Method;
  /** The sums are cut into slices this long, for different workgroups, if that is less than their length. */
  readonly depth: number;
  /** For a direct method: whether it computes the transpose of the result, and its parameters of these names. */
  readonly isFlipped: boolean;
  readonly width: number;
  readonly lanes: number;
  /** The predicted time. */
  readonly ns: number;
}

/** Slices start at multiples of this, which keeps them aligned. */
const SLICE_MULTIPLE = 32;
/** What any kernel takes to start and to end. */
const START_NS = 3700;
/** The least time for each task of a series, which the host sets. Any method that is quicker will do. */
const TASK_NS = 12_000;
/** What slices cost the host: a second launch and a scratch buffer. It is less once V8 has optimised the runtime. */
const SLICING_NS = 2 * TASK_NS;
/** The pass that adds the slices: its time for each of its threads, and for each partial sum. */
const [THREAD_NS, PARTIAL_NS] = [0.0025, 0.001];
/** Shorter sums gain nothing from tensor cores, and have too few roundings for the split product to match them. */
export const FEWEST_TENSOR_TERMS = 128;
/** CUDA's limit on a grid's second axis, and WebGPU's on any. */
const LONGEST_GRID = 65_535;

const WARP = 32;
/** How many threads keep a multiprocessor's loads going. */
const THREADS_TO_FILL = 512;
/** A direct method's times: for a round of loads, and in each workgroup for a load, a sum, and a level of its tree. */
const [ROUND_NS, LOAD_NS, SUM_NS, LEVEL_NS] = [170, 15, 39, 8];

function depthOf(inner: number, slices: number): number {
  return slices > 1 ? Math.ceil(inner / slices / SLICE_MULTIPLE) * SLICE_MULTIPLE : inner;
}

function totalNs({ a, b }: Product, slices: number, kernelNs: number): number {
  const entryNs = lanesForSlices(slices) * THREAD_NS + slices * PARTIAL_NS;
  const summingNs = slices > 1 ? SLICING_NS + a.rows * b.columns * entryNs : 0;
  return START_NS + kernelNs + summingNs;
}

export function planDirect(product: Product, { multiprocessors }: DeviceSummary, slices: number): Plan {
  const { a, b } = product;
  const depth = depthOf(a.columns, slices);
  // Neighbouring threads must read neighbouring entries of the largest matrix, and they do that along the result's rows.
  const isFlipped = a.rowStride === 1 && a.rows > b.columns && depth >= b.columns;
  const [rows, columns] = isFlipped ? [b.columns, a.rows] : [a.rows, b.columns];
  const followsColumns = isFlipped || b.columnStride === 1 || depth < Math.min(rows, WARP);
  const method = rows > 1 ? (columns > 1 ? PATCH : COLUMN) : columns > 1 ? ROW : DOT;

  const across = Math.ceil(columns / method.width);
  const patches = product.batch.count * slices * Math.ceil(rows / method.height) * across;
  const mostLanes = Math.min(powerOfTwoFrom(depth / method.terms), DIRECT_THREADS);
  const wanted = Math.min(powerOfTwoFrom((multiprocessors * THREADS_TO_FILL) / patches), mostLanes);
  const width = followsColumns ? Math.min(powerOfTwoFrom(across), WARP, Math.max(4, DIRECT_THREADS / wanted)) : 1;
  const lanes = Math.min(Math.max(wanted, WARP / width), mostLanes, DIRECT_THREADS / width);

  const teams = (patches / across) * Math.ceil(across / width);
  const rounds = Math.ceil(depth / lanes / method.terms);
  const loadsNs = rounds * method.terms * (method.height + method.width) * LOAD_NS;
  const sumsNs = method.height * method.width * (SUM_NS + Math.log2(lanes) * LEVEL_NS);
  const turns = Math.ceil((teams * width * lanes) / DIRECT_THREADS / multiprocessors);
  const ns = totalNs(product, slices, rounds * ROUND_NS + turns * (loadsNs + sumsNs));
  return { method, depth, isFlipped, width, lanes, ns };
}

export function planBlocks(product: Product, summary: DeviceSummary, method: BlockMethod, slices: number): Plan {
  const { term, sharedTerm, sharedRest } = method.ns;
  const depth = depthOf(product.a.columns, slices);
  const turns = Math.ceil((blocksOf(product, method) * slices) / summary.multiprocessors);
  const ns = totalNs(product, slices, depth * term + (turns - 1) * (depth * sharedTerm + sharedRest));
  return { method, depth, isFlipped: false, width: 1, lanes: 1, ns };
}

function blocksOf({ a, b, batch: { count } }: Product, { height, width }: BlockMethod): number {
  return count * Math.ceil(a.rows / height) * Math.ceil(b.columns / width);
}

export function blockMethodsFor(
  { a, batch: { count }, isAligned, tensorCores }: Product,
  summary: DeviceSummary,
): BlockMethod[] {
  if (count > LONGEST_GRID || a.columns === 0) return [];
  const methods = tensorCores && a.columns >= FEWEST_TENSOR_TERMS ? [...STAGED, ...TENSOR] : STAGED;
  return methods.filter((method) => method.suits(summary) && (isAligned || method.alignment !== "required"));
}

/** The method, and the slices, with the least predicted time. */
function search(product: Product, summary: DeviceSummary): Plan {
  let best = planDirect(product, summary, 1);
  if (best.ns <= TASK_NS / 2) return best;
  const consider = (other: Plan): void => void (other.ns < best.ns && (best = other));
  /** Enough slices for this many workgroups on each multiprocessor. A batch has its own parallelism. */
  const slicesFor = (blocks: number, each: number): number =>
    product.batch.count > 1 || !summary.accelerated
      ? 1
      : Math.floor(Math.min((each * summary.multiprocessors) / blocks, product.a.columns / FEWEST_TENSOR_TERMS));

  const slices = slicesFor(Math.ceil((product.a.rows * product.b.columns) / 16), 4);
  if (slices > 1) consider(planDirect(product, summary, slices));
  for (const method of blockMethodsFor(product, summary)) {
    consider(planBlocks(product, summary, method, 1));
    const blocks = blocksOf(product, method);
    for (let each = 1; each <= 8; each *= 2) {
      if (slicesFor(blocks, each) > 1) consider(planBlocks(product, summary, method, slicesFor(blocks, each)));
    }
  }
  return best;
}

const MOST_PLANS_KEPT = 4096;
const plans = new WeakMap<DeviceSummary, Map<string, Plan>>();

/** The search takes longer than a small product does, and programs use the same shapes again and again. */
export function plan(product: Product, summary: DeviceSummary): Plan {
  const { a, b } = product;
  const traits =
    (a.rowStride === 1 ? 1 : 0) +
    (b.columnStride === 1 ? 2 : 0) +
    (product.isAligned ? 4 : 0) +
    (product.tensorCores ? 8 : 0);
  const key = `${a.rows} ${a.columns} ${b.columns} ${16 * product.batch.count + traits}`;
  let known = plans.get(summary);
  if (!known || known.size > MOST_PLANS_KEPT) plans.set(summary, (known = new Map()));
  let best = known.get(key);
  if (!best) known.set(key, (best = search(product, summary)));
  return best;
}
