import { cholesky, matmul, solve } from "@millrace/kernels";
import type { Kernel, Shape } from "@millrace/library";
import type { GraphKernel, ShapeRule } from "./graph-kernel.js";
import { formatShape } from "./wording.js";

// The library checks a built-in's shapes only inside `expand`, which would also create all its tile tasks. So these
// rules stand here as well, and a test holds them to the library's.

function mismatch(requirement: string, shapes: Readonly<Record<string, Shape>>): string {
  const found = Object.entries(shapes).map(([slot, shape]) => `${slot} is ${formatShape(shape)}`);
  return `${requirement}, but ${found.join(", ")}`;
}

const isSquare = (shape: Shape): boolean => shape.length === 2 && shape[0] === shape[1];

const productRule: ShapeRule = ({ a: { shape: a }, b: { shape: b }, c: { shape: c } }) =>
  a.length === 2 && b.length === 2 && a[1] === b[0] && String(c) === String([a[0], b[1]])
    ? [a[0], a[1], b[1]]
    : mismatch("the shapes must be [m, k], [k, n] and [m, n]", { a, b, c });

const choleskyRule: ShapeRule = ({ a: { shape: a } }) =>
  isSquare(a) ? [a[0], a[0] / 2, a[0] / 3] : mismatch("the matrix must be square", { a });

const solveRule: ShapeRule = ({ l: { shape: l }, b: { shape: b } }) =>
  isSquare(l) && b.length <= 2 && b[0] === l[0]
    ? [l[0], l[0], b[1] ?? 1]
    : mismatch("the shapes must be [n, n], and [n] or [n, m]", { l, b });

function builtIn(name: string, kernel: Kernel, shapeRule: ShapeRule): [string, GraphKernel] {
  const { buffers, params } = kernel;
  return [name, { name, buffers, params, bodies: { cpu: true, gpu: true }, kernel, shapeRule }];
}

export const BUILT_INS: ReadonlyMap<string, GraphKernel> = new Map([
  builtIn("linalg.matmul", matmul, productRule),
  builtIn("linalg.cholesky", cholesky, choleskyRule),
  builtIn("linalg.solve", solve, solveRule),
]);
