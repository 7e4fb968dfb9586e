import { cholesky, matmul, solve } from "@millrace/kernels";
import type { Kernel, Shape } from "@millrace/library";
import type { GraphKernel } from "./kernels.js";
import { formatShape } from "./wording.js";

/**
 * What is known of a built-in before it runs. It returns what is wrong with the shapes, or else the extents of the
 * loops that tiles cut up, which bound the number of tasks.
 */
export type ShapeRule = (shapes: Readonly<Record<string, Shape>>) => string | readonly number[];

function mismatch(requirement: string, shapes: Readonly<Record<string, Shape>>): string {
  const found = Object.entries(shapes).map(([slot, shape]) => `${slot} is ${formatShape(shape)}`);
  return `${requirement}, but ${found.join(", ")}`;
}

const isSquare = (shape: Shape): boolean => shape.length === 2 && shape[0] === shape[1];

const productRule: ShapeRule = ({ a, b, c }) =>
  a.length === 2 && b.length === 2 && a[1] === b[0] && String(c) === String([a[0], b[1]])
    ? [a[0], a[1], b[1]]
    : mismatch("the shapes must be [m, k], [k, n] and [m, n]", { a, b, c });

const choleskyRule: ShapeRule = ({ a }) =>
  isSquare(a) ? [a[0], a[0] / 2, a[0] / 3] : mismatch("the matrix must be square", { a });

const solveRule: ShapeRule = ({ l, b }) =>
  isSquare(l) && b.length <= 2 && b[0] === l[0]
    ? [l[0], l[0], b[1] ?? 1]
    : mismatch("the shapes must be [n, n], and [n] or [n, m]", { l, b });

function builtIn(name: string, kernel: Kernel, rule: ShapeRule): [string, GraphKernel] {
  const { buffers, params } = kernel;
  return [name, { name, buffers, params, bodies: { cpu: true, gpu: true }, kernel, rule }];
}

export const BUILT_INS: ReadonlyMap<string, GraphKernel> = new Map([
  builtIn("linalg.matmul", matmul, productRule),
  builtIn("linalg.cholesky", cholesky, choleskyRule),
  builtIn("linalg.solve", solve, solveRule),
]);
