import * as kernels from "@millrace/kernels";
import type { Kernel } from "@millrace/library";
import type { GraphKernel, LoopExtents } from "./graph-kernel.js";

function builtIn(kernel: Kernel, loopExtents?: LoopExtents): [string, GraphKernel] {
  const { name, buffers, params } = kernel;
  return [name, { name, buffers, params, bodies: { cpu: true, gpu: true }, kernel, isBuiltIn: true, loopExtents }];
}

export const BUILT_INS: ReadonlyMap<string, GraphKernel> = new Map([
  builtIn(kernels.matmul, ({ a, c }, { transposeA }) => [...c, a.at(transposeA ? -2 : -1) ?? a[0]]),
  builtIn(kernels.cholesky, ({ a }) => [a[0], a[0] / 2, a[0] / 3]),
  builtIn(kernels.solve, ({ l, b }) => [l[0], l[0], b[1] ?? 1]),
  builtIn(kernels.lu, ({ a }) => [Math.min(...a), a[1]]),
  builtIn(kernels.luSolve, ({ lu: [size], b }) => [size, b[1] ?? 1]),
  builtIn(kernels.lstsq, ({ a, b }) => [a[0], a[1], Math.min(...a) / 2 + (b[1] ?? 1)]),
  builtIn(kernels.map),
  builtIn(kernels.reduce),
  builtIn(kernels.scan),
  builtIn(kernels.sort),
  builtIn(kernels.topk),
  builtIn(kernels.transpose),
  builtIn(kernels.softmax),
  builtIn(kernels.layerNorm),
  builtIn(kernels.convolve),
  builtIn(kernels.fft),
  builtIn(kernels.sparseMatmul),
]);
