import { defineKernel, type Edge, type Shape } from "@millrace/runtime";
import { FLOATS, requireOneType, requireShapes } from "../shapes.js";
import { choiceOf, volume } from "../toolkit/arguments.js";
import { requireRoom, tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { convolvePass } from "./convolve-shader.js";

const NAME = "signal.convolve";
const EDGES = ["zero", "clamp", "wrap"] as const;
/** The most multiply-adds in one task. That is under a second's work for a weak GPU, which the system may reset after two. */
const MOST_TERMS = 2 ** 34;

/** Joins the axes that come before those of the weights. */
function batched(shape: Shape, rank: number): Shape {
  return shape.length > rank ? [volume(shape.slice(0, -rank)), ...shape.slice(-rank)] : shape;
}

/**
 * The convolution of x with weights of one to three axes, which are x's last. y has the shape of x, and is centred as by
 * NumPy's mode "same". `edge` says what lies beyond x.
 */
export const convolve = defineKernel({
  name: NAME,
  buffers: {
    x: { access: "read", type: FLOATS, shape: ["..."] },
    weights: { access: "read", type: FLOATS },
    y: { access: "write", type: FLOATS, shape: ["..."] },
  },
  params: { edge: { type: "string", default: "zero" } },
  validate(buffers, { edge }): void {
    const { x, weights } = buffers;
    const rank = weights.shape.length;
    requireOneType(NAME, buffers);
    choiceOf(NAME, "edge", edge, EDGES);
    requireShapes(
      rank >= 1 && rank <= Math.min(3, x.shape.length),
      NAME,
      "weights of one to three axes, and no more than x has",
      { x, weights },
    );
    requireShapes(volume(weights.shape) > 0, NAME, "at least one weight", { weights });
  },
  replay: true,
  expand(scope, { x, weights, y }, params): void {
    if (x.length === 0) return;
    const { shape } = x;
    const edge = params.edge as Edge;
    const rank = weights.shape.length;
    const taps = shape.map((_, axis) => weights.shape[axis - shape.length + rank] ?? 1);
    const bytes = x.byteLength / x.length;
    // A tile that is as long as the weights is at most doubled by its halo, and a longer one far less.
    const needs = {
      shape,
      buffers: [x, y, weights],
      scratch: [2 * bytes],
      least: taps,
      most: MOST_TERMS / weights.length,
    };
    const wanted = taps.map((count) => 4 * count - 3);
    const tiling = new Tiling(NAME, shape, tileShapeFor(scope.devices, { ...needs, wanted }));
    const halo = taps.map((count, axis) => (tiling.counts[axis] > 1 ? count >> 1 : 0));
    const withHalo = (tile: Shape): Shape => tile.map((side, axis) => side + 2 * halo[axis]);
    if (!tiling.isWhole) {
      const sizes = [weights.byteLength, volume(tiling.tile) * bytes, volume(withHalo(tiling.tile)) * bytes];
      requireRoom(
        NAME,
        scope.devices,
        "the weights, or an axis of x into pieces shorter than they are",
        sizes,
        bytes === 8,
      );
    }
    const bordered = halo.some(Boolean) ? x.tiles(tiling.tile, { halo, edge }) : undefined;
    const [from, to] = [bordered ? (at: Shape) => bordered.at(...at) : tiling.cut(x), tiling.cut(y)];
    tiling.forEach((at, extents) => {
      const spec = {
        shape: batched(extents, rank),
        source: batched(withHalo(extents), rank),
        taps: batched(taps, rank),
        edge,
      };
      convolvePass(scope, { read: { x: from(at), weights }, write: { y: to(at) } }, spec);
    });
  },
});
