import { checkKeys, checkOptional, invalid, show } from "@millrace/base";
import type { CudaBody, ProgramParam } from "@millrace/scheduler";
import type { Expression } from "../types/kernel.js";
import type { CudaKernel } from "../types/kernel-definition.js";

export function planCudaBody(cuda: CudaKernel | undefined, params: readonly ProgramParam[]): CudaBody | undefined {
  if (cuda === undefined) return undefined;
  checkKeys(cuda, ["source", "ptx", "entry", "grid", "block", "sharedBytes"], "cuda");
  const { source, ptx, entry } = cuda;
  checkOptional(source, "string", "cuda.source");
  checkOptional(ptx, "string", "cuda.ptx");
  if ((source === undefined) === (ptx === undefined)) throw invalid("cuda needs either `source` or `ptx`");
  if (typeof entry !== "string" || entry === "") {
    throw invalid(`cuda.entry must be the name of the kernel's function, not ${show(entry)}`);
  }
  for (const { name, type } of params) {
    if (type !== "string" && type !== "json") continue;
    throw invalid(`parameter "${name}" is ${type}, but a cuda body takes only f32, i32, u32 and f64`);
  }
  return source === undefined ? { ptx, entry } : { source, entry };
}

/** The expressions of `Job.cudaLaunch`. */
export function cudaLaunchExpressions({ grid, block, sharedBytes = 0 }: CudaKernel): Expression[] {
  return [...threeAxes(grid, "cuda.grid"), ...threeAxes(block, "cuda.block"), sharedBytes];
}

function threeAxes(extents: readonly Expression[], what: string): Expression[] {
  if (!Array.isArray(extents) || extents.length < 1 || extents.length > 3) {
    throw invalid(`${what} must be a list of one to three expressions, not ${show(extents)}`);
  }
  return [...extents, 1, 1].slice(0, 3);
}
