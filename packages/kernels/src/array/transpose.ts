import { defineKernel, type ExpandScope, type Shape, type TaskBuffer } from "@millrace/runtime";
import { AXES, axesOf, type Described, listed, refusal, volume } from "../toolkit/arguments.js";
import { ALL_TYPES, bitsOf } from "../toolkit/elements.js";
import { entryPoint, shaderPass, THREADS } from "../toolkit/shader-pass.js";
import { collapse, coordinates, offset, stridesOf, type Walk } from "../toolkit/strides.js";
import { powerOfTwoFrom } from "../toolkit/teams.js";
import { tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { lines } from "../wgsl/text.js";
import { copying, elementwisePass, inputSlot } from "./elementwise.js";

const NAME = "array.transpose";
const PATCH_BYTES = 8192;
/** A patch is at most this long on the side that it is read along, unless the other side is short. */
const PATCH_SIDE = 32;
/** With a shorter last axis in y, neighbouring threads that write it read from few enough places without a patch. */
const SHORTEST_PATCHED = 16;
/** A tile should have rows this long in both x and y, since a copy of a tile moves a row at a time. */
const WANTED_SIDE = 256;

interface Patches {
  /** Over y, with the strides of x. */
  readonly walk: Walk;
  /** The axis that x is contiguous along. */
  readonly read: number;
  /** A patch's extents along that axis, and along the last. */
  readonly sides: readonly [number, number];
}

/** A workgroup reads a patch along the rows of x, and writes it along those of y. */
const patchPass = shaderPass<Patches>(({ walk: { shape, strides }, read, sides: [high, wide] }, writing) => {
  const { given, types } = writing;
  const written = shape.length - 1;
  const sides = shape.map((_, axis) => (axis === read ? high : axis === written ? wide : 1));
  const counts = shape.map((extent, axis) => Math.ceil(extent / sides[axis]));
  const [ofX, ofY] = [strides[0], stridesOf(shape)];
  const corner = (own: readonly number[]): string =>
    offset(
      own.map((stride, axis) => stride * sides[axis]),
      writing,
    );
  const turns = (high * wide) / THREADS;
  const load = (turn: number): string => `{
    let n = local + ${turn * THREADS}u;
    cells[n + n / ${high}u] = x[source + min(n % ${high}u, lastRow) + min(n / ${high}u, lastColumn) * xStride];
  }`;
  const store = (turn: number): string => `{
    let row = (local + ${turn * THREADS}u) / ${wide}u;
    let column = (local + ${turn * THREADS}u) % ${wide}u;
    if (row <= lastRow && column <= lastColumn) { y[into + row * yStride + column] = cells[column * ${high + 1}u + row]; }
  }`;
  const wgsl = `
    // The extra cell in each column puts the cells of a row into different banks.
    var<workgroup> cells: array<${types.x}, ${(high + 1) * wide}>;
    ${entryPoint()} {
      ${coordinates("group.x", counts, writing)}
      let source = ${corner(ofX)};
      let into = ${corner(ofY)};
      let lastRow = ${given(shape[read] - 1)} - at${read} * ${high}u;
      let lastColumn = ${given(shape[written] - 1)} - at${written} * ${wide}u;
      let xStride = ${given(ofX[written])};
      let yStride = ${given(ofY[read])};
      ${lines(turns, load)}
      workgroupBarrier();
      ${lines(turns, store)}
    }`;
  return { name: NAME, wgsl, groups: volume(counts) };
});

function patchesFor(walk: Walk, bits: number): Patches | undefined {
  const { shape, strides } = walk;
  const [read, written] = [strides[0].indexOf(1), shape.length - 1];
  if (bits < 32 || read === written || shape[written] < SHORTEST_PATCHED) return undefined;
  const cells = (8 * PATCH_BYTES) / bits;
  const longest = powerOfTwoFrom(shape[written]);
  const high = Math.min(powerOfTwoFrom(shape[read]), Math.max(PATCH_SIDE, cells / longest));
  const wide = Math.min(longest, cells / high);
  return high * wide < THREADS ? undefined : { walk, read, sides: [high, wide] };
}

function submitTile(scope: ExpandScope, x: TaskBuffer, y: TaskBuffer, shape: Shape, axes: readonly number[]): void {
  const strides = stridesOf(shape);
  const walk = collapse({ shape: axes.map((axis) => shape[axis]), strides: [axes.map((axis) => strides[axis])] });
  const patches = patchesFor(walk, bitsOf(x.type));
  if (patches) return patchPass(scope, { read: { x }, write: { y } }, patches);
  const spec = { formula: copying(NAME, x.type), names: ["x"], walk };
  elementwisePass(scope, { read: { [inputSlot("x")]: x }, write: { y } }, spec);
}

function permutationOf(axes: unknown, x: Described): number[] {
  if (axes === null) return x.shape.map((_, axis) => x.shape.length - 1 - axis);
  const order = axesOf(NAME, axes, x);
  if (order.length === x.shape.length && new Set(order).size === order.length) return order;
  throw refusal(
    NAME,
    `needs axes to name each axis of x once, but it is ${JSON.stringify(axes)} and x is ${listed(x.shape)}`,
  );
}

/** Axis k of y is axis `axes[k]` of x. By default the axes are reversed. */
export const transpose = defineKernel({
  name: NAME,
  buffers: { x: { access: "read", type: ALL_TYPES }, y: { access: "write", type: ALL_TYPES, shape: "computed" } },
  params: { axes: AXES },
  outputs: ({ x }, { axes }) => ({ y: { type: x.type, shape: permutationOf(axes, x).map((axis) => x.shape[axis]) } }),
  replay: true,
  expand(scope, { x, y }, params): void {
    if (x.length === 0) return;
    const { shape } = x;
    const axes = permutationOf(params.axes, x);
    const permuted = (list: readonly number[]): number[] => axes.map((axis) => list[axis]);
    const wanted = shape.map((_, axis) => (axis === axes.at(-1) || axis === shape.length - 1 ? WANTED_SIDE : 1));
    const tiling = new Tiling(NAME, shape, tileShapeFor(scope.devices, { shape, buffers: [x, y], wanted }));
    const [from, to] = [tiling.cut(x), tiling.cut(y, y.shape, permuted(tiling.tile))];
    tiling.forEach((at, extents) => submitTile(scope, from(at), to(permuted(at)), extents, axes));
  },
});
