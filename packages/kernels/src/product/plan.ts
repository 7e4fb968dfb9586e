import type { Block } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import { type BlockMethod, COLUMN, DOT, type Method, PATCH, ROW, STAGED, TENSOR } from "./methods.js";
import { DIRECT_THREADS } from "./wgsl/direct.js";

/** `count` products of this shape. */
export interface Problem {
  readonly a: Block;
  readonly b: Block;
  readonly count: number;
  readonly isAligned: boolean;
  readonly tensorCores: boolean;
}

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
/** The second task that adds the slices, and the time for it to read and write one partial sum. */
const [SUMMING_NS, PARTIAL_NS] = [20_000, 0.004];
/** Below this a GPU waits for the host anyway, so any method will do. */
const LAUNCH_NS = 8000;
/** Shorter sums gain nothing from tensor cores, and have too few roundings for the split product to match them. */
export const FEWEST_TENSOR_TERMS = 128;
/** CUDA's limit on a grid's second axis, and WebGPU's on any. */
const LONGEST_GRID = 65_535;

const WARP = 32;
/** How many threads keep a multiprocessor's loads going. */
const THREADS_TO_FILL = 512;
/** A direct method's time for one round of loads, for one load in a full multiprocessor, and for each sum's end. */
const [ROUND_NS, LOAD_NS, SUM_NS] = [600, 0.06, 0.15];

function powerOfTwoFrom(least: number): number {
  return least > 1 ? 2 ** (32 - Math.clz32(Math.ceil(least) - 1)) : 1;
}

function depthOf(inner: number, slices: number): number {
  return slices > 1 ? Math.ceil(inner / slices / SLICE_MULTIPLE) * SLICE_MULTIPLE : inner;
}

function summingNs({ a, b }: Problem, slices: number): number {
  return slices > 1 ? SUMMING_NS + slices * a.rows * b.columns * PARTIAL_NS : 0;
}

export function planDirect(problem: Problem, { multiprocessors }: DeviceSummary, slices: number): Plan {
  const { a, b } = problem;
  const depth = depthOf(a.columns, slices);
  // Neighbouring threads must read neighbouring entries of the largest matrix, and they do that along the result's rows.
  const isFlipped = a.rowStride === 1 && a.rows > b.columns && depth >= b.columns;
  const [rows, columns] = isFlipped ? [b.columns, a.rows] : [a.rows, b.columns];
  const followsColumns = isFlipped || b.columnStride === 1 || depth < Math.min(rows, WARP);
  const method = rows > 1 ? (columns > 1 ? PATCH : COLUMN) : columns > 1 ? ROW : DOT;

  const across = Math.ceil(columns / method.width);
  const patches = problem.count * slices * Math.ceil(rows / method.height) * across;
  const mostLanes = Math.min(powerOfTwoFrom(depth / method.terms), DIRECT_THREADS);
  const wanted = Math.min(powerOfTwoFrom((multiprocessors * THREADS_TO_FILL) / patches), mostLanes);
  const width = followsColumns ? Math.min(powerOfTwoFrom(across), WARP, Math.max(4, DIRECT_THREADS / wanted)) : 1;
  const lanes = Math.min(Math.max(wanted, WARP / width), mostLanes, DIRECT_THREADS / width);

  const rounds = Math.ceil(depth / lanes / method.terms);
  const threadNs =
    rounds * method.terms * (method.height + method.width) * LOAD_NS + method.height * method.width * SUM_NS;
  const threads = Math.ceil((patches * lanes) / DIRECT_THREADS / multiprocessors) * DIRECT_THREADS;
  const ns = 2000 + Math.max(rounds * ROUND_NS, threads * threadNs) + summingNs(problem, slices);
  return { method, depth, isFlipped, width, lanes, ns };
}

export function planBlocks(problem: Problem, summary: DeviceSummary, method: BlockMethod, slices: number): Plan {
  const { termNs, restNs } = method;
  const depth = depthOf(problem.a.columns, slices);
  const turns = Math.ceil((blocksOf(problem, method) * slices) / summary.multiprocessors);
  const kernelNs = Math.max(depth * termNs.alone + restNs.alone, turns * (depth * termNs.shared + restNs.shared));
  return { method, depth, isFlipped: false, width: 1, lanes: 1, ns: kernelNs + summingNs(problem, slices) };
}

function blocksOf({ a, b, count }: Problem, { height, width }: BlockMethod): number {
  return count * Math.ceil(a.rows / height) * Math.ceil(b.columns / width);
}

export function blockMethodsFor({ a, count, isAligned, tensorCores }: Problem, summary: DeviceSummary): BlockMethod[] {
  if (count > LONGEST_GRID || a.columns === 0) return [];
  const methods = tensorCores && a.columns >= FEWEST_TENSOR_TERMS ? [...STAGED, ...TENSOR] : STAGED;
  return methods.filter((method) => method.suits(summary) && (isAligned || method.alignment !== "required"));
}

/** The method, and the slices, with the least predicted time. */
function search(problem: Problem, summary: DeviceSummary): Plan {
  let best = planDirect(problem, summary, 1);
  if (best.ns <= LAUNCH_NS) return best;
  const consider = (other: Plan): void => void (other.ns < best.ns && (best = other));
  /** Enough slices for this many workgroups on each multiprocessor. A batch has its own parallelism. */
  const slicesFor = (blocks: number, each: number): number =>
    problem.count > 1 || !summary.accelerated
      ? 1
      : Math.floor(Math.min((each * summary.multiprocessors) / blocks, problem.a.columns / FEWEST_TENSOR_TERMS));

  const slices = slicesFor(Math.ceil((problem.a.rows * problem.b.columns) / 16), 4);
  if (slices > 1) consider(planDirect(problem, summary, slices));
  for (const method of blockMethodsFor(problem, summary)) {
    consider(planBlocks(problem, summary, method, 1));
    const blocks = blocksOf(problem, method);
    for (let each = 1; each <= 8; each *= 2) {
      if (slicesFor(blocks, each) > 1) consider(planBlocks(problem, summary, method, slicesFor(blocks, each)));
    }
  }
  return best;
}

const MOST_PLANS_KEPT = 4096;
const plans = new WeakMap<DeviceSummary, Map<string, Plan>>();

/** The search takes longer than a small product does, and programs use the same shapes again and again. */
export function plan(problem: Problem, summary: DeviceSummary): Plan {
  const forced = (globalThis as { force?: (...args: unknown[]) => Plan }).force?.(problem, summary);
  if (forced) return forced;
  const { a, b } = problem;
  const traits =
    (a.rowStride === 1 ? 1 : 0) +
    (b.columnStride === 1 ? 2 : 0) +
    (problem.isAligned ? 4 : 0) +
    (problem.tensorCores ? 8 : 0);
  const key = `${a.rows} ${a.columns} ${b.columns} ${16 * problem.count + traits}`;
  let known = plans.get(summary);
  if (!known || known.size > MOST_PLANS_KEPT) plans.set(summary, (known = new Map()));
  let best = known.get(key);
  if (!best) known.set(key, (best = search(problem, summary)));
  return best;
}
