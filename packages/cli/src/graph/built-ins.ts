import { cholesky, lstsq, lu, luSolve, matmul, solve } from "@millrace/kernels";
import type { Kernel } from "@millrace/library";
import type { GraphKernel, LoopExtents } from "./graph-kernel.js";

function builtIn(kernel: Kernel, loopExtents: LoopExtents): [string, GraphKernel] {
  const { name, buffers, params } = kernel;
  return [name, { name, buffers, params, bodies: { cpu: true, gpu: true }, kernel, loopExtents }];
}

export const BUILT_INS: ReadonlyMap<string, GraphKernel> = new Map([
  builtIn(matmul, ({ a, c }, { transposeA }) => [...c, a.at(transposeA ? -2 : -1) ?? a[0]]),
  builtIn(cholesky, ({ a }) => [a[0], a[0] / 2, a[0] / 3]),
  builtIn(solve, ({ l, b }) => [l[0], l[0], b[1] ?? 1]),
  builtIn(lu, ({ a }) => [Math.min(...a), a[1]]),
  builtIn(luSolve, ({ lu: [size], b }) => [size, b[1] ?? 1]),
  builtIn(lstsq, ({ a, b }) => [a[0], a[1], Math.min(...a) / 2 + (b[1] ?? 1)]),
]);
