import type { CompileOptions, JsKernel, PtxKernel, PtxOptions } from "./compiled.js";
import type { Kernel } from "./ir/ir.js";
import { emitJs } from "./js/emit.js";
import { optimize } from "./passes/optimize.js";
import { checkUniformity } from "./passes/uniformity.js";
import { emitPtx } from "./ptx/emit.js";
import { lower } from "./wgsl/lower.js";

/** @throws CompileError if the source is not WGSL, or is beyond this compiler. */
export function compileToJs(source: string, options: CompileOptions): JsKernel {
  return emitJs(prepare(source, options));
}

/** @throws CompileError if the source is not WGSL, or is beyond this compiler. */
export function compileToPtx(source: string, options: PtxOptions): PtxKernel {
  return emitPtx(prepare(source, options), options);
}

function prepare(source: string, options: CompileOptions): Kernel {
  const kernel = lower(source, options);
  checkUniformity(kernel);
  return optimize(kernel);
}
