import type { GpuBody } from "@millrace/scheduler";
import { withoutComments } from "./source-text.js";

// How the indices of an `each` body are dealt to invocations: the entry point, and the grid that it needs.

export const EACH_WORKGROUP_SIZE = 256;

/** Enough workgroups to fill the largest GPUs twice over. */
const FULL_GRID = 2048;
/** A grid is not thinned below this, which gives each multiprocessor of the largest GPUs a workgroup. */
const THIN_GRID = 256;
const BATCH = 4;
/** An invocation of an accumulating shader is given this many batches before the grid grows. */
const STAGED_BATCHES = 4;
/** A batch is compiled as that many copies of the body, and a longer body has enough to do between its loads. */
const MAX_BATCHED_CHARACTERS = 1000;
const MAX_BATCHED_ACCUMULATIONS = 2;

/** Statements for the start and the end of `main`, where `mr_local` is the invocation's index in its workgroup. */
export interface Stages {
  readonly before: string;
  readonly after: string;
}

export interface Striding {
  /**
   * How many indices an invocation takes at a time. Our compiler starts all their loads before it waits for one, which a
   * card needs to reach its bandwidth.
   */
  readonly batch: number;
  /** Each workgroup of an accumulating shader ends with atomics on the buffer, so it pays to have fewer of them. */
  readonly isStaged: boolean;
}

function isShort(code: string): boolean {
  return (
    code.replaceAll(/\s+/g, " ").length <= MAX_BATCHED_CHARACTERS &&
    (code.match(/\baccumulate_/g)?.length ?? 0) <= MAX_BATCHED_ACCUMULATIONS &&
    // Each copy of the body would have its own arrays.
    !/\b(for|while|loop|array)\b/.test(code)
  );
}

/** How invocations loop over the indices, so that any number of workgroups covers them. Without it, each takes one. */
export function stridingOf(
  { each, wgsl, header = "" }: GpuBody,
  isStaged: boolean,
  isCuda: boolean,
): Striding | undefined {
  // Such variables must start afresh for each index, or for each workgroup's worth.
  if (each === undefined || /\b(private|workgroup)\b/.test(header)) return undefined;
  const isBatched = isCuda && isShort(withoutComments(`${header}\n${wgsl}`));
  if (!isBatched && !isStaged) return undefined;
  return { batch: isBatched ? BATCH : 1, isStaged };
}

/** The grid for a strided shader, from the one that has an invocation for each index. */
export function stridedWorkgroups({ batch, isStaged }: Striding, [x, y]: readonly number[]): number[] {
  const indices = isStaged && batch > 1 ? STAGED_BATCHES * batch : batch;
  const wanted = Math.max(THIN_GRID, Math.ceil((x * y) / indices));
  return [Math.min(x * y, wanted, isStaged ? FULL_GRID : Infinity), 1, 1];
}

function stridedLoops({ batch }: Striding): string {
  const size = EACH_WORKGROUP_SIZE;
  const singly = `for (var mr_rest = mr_id.x; mr_rest < mr_count - mr_done; mr_rest += mr_groups.x * ${size}u) {
    mr_each(mr_done + mr_rest);
  }`;
  if (batch === 1) return `const mr_done = 0u;\n  ${singly}`;
  const calls = Array.from({ length: batch }, (_, at) => `mr_each(mr_first + ${at * size}u);`);
  // A grid that has an invocation for each index takes no batches.
  return `let mr_batches = mr_count / ${batch * size}u * u32(mr_groups.x * ${size}u < mr_count);
  for (var mr_batch = mr_id.x / ${size}u; mr_batch < mr_batches; mr_batch += mr_groups.x) {
    let mr_first = mr_batch * ${batch * size}u + mr_local;
    ${calls.join(" ")}
  }
  let mr_done = mr_batches * ${batch * size}u;
  ${singly}`;
}

/** The entry point, which calls `mr_each` for each index below `count`. */
export function eachEntry(count: string, striding: Striding | undefined, stages: Stages | undefined): string {
  const once = `let mr_index = mr_id.y * mr_groups.x * ${EACH_WORKGROUP_SIZE}u + mr_id.x;
  if (mr_index < mr_count) { mr_each(mr_index); }`;
  return `@compute @workgroup_size(${EACH_WORKGROUP_SIZE})
fn main(@builtin(global_invocation_id) mr_id: vec3<u32>, @builtin(num_workgroups) mr_groups: vec3<u32>) {
  let mr_local = mr_id.x % ${EACH_WORKGROUP_SIZE}u;
  let mr_count = ${count};
  ${stages?.before ?? ""}
  ${striding ? stridedLoops(striding) : once}
  ${stages?.after ?? ""}
}`;
}
