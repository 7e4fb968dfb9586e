import { defineKernel, type ExpandScope, type TaskBuffer } from "@millrace/runtime";
import type { Float } from "../block.js";
import { FLOATS, requireOneType, requireShapes } from "../shapes.js";
import { AXES, axesOf, type Described, FLAG, flagOf, refusal } from "../toolkit/arguments.js";
import { linesOf } from "../toolkit/teams.js";
import { requireAxisFits, tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { addFft, fftScratch } from "./fft-passes.js";

const NAME = "signal.fft";

function transformedAxes(axes: unknown, x: Described): number[] {
  const found = axesOf(NAME, axes ?? [-2], x);
  if (!found.includes(x.shape.length - 1)) return found;
  throw refusal(
    NAME,
    `cannot transform the last axis of x, which holds the real and imaginary parts; the one before it is -2`,
  );
}

/** Cuts the other axes, and returns what submits the transforms along this one. It throws if the axis fits no device. */
function planAxis(
  scope: ExpandScope,
  x: TaskBuffer<Float>,
  y: TaskBuffer<Float>,
  axis: number,
  isInverse: boolean,
): () => void {
  const { shape } = x;
  const least = shape.map((extent, at) => (at === axis || at === shape.length - 1 ? extent : 1));
  const scratch = fftScratch(scope.devices, x.type, linesOf(shape.slice(0, -1), axis));
  const needs = { shape, buffers: [x, y], scratch, least };
  const tiling = new Tiling(NAME, shape, tileShapeFor(scope.devices, needs));
  if (tiling.tile !== shape) requireAxisFits(NAME, scope.devices, needs, axis);
  const [from, to] = [tiling.cut(x), tiling.cut(y)];
  return () =>
    tiling.forEach((at, extents) =>
      scope.submitPasses(NAME, (passes) =>
        addFft(passes, from(at), to(at), linesOf(extents.slice(0, -1), axis), isInverse),
      ),
    );
}

/**
 * The discrete Fourier transform, of any length. The last axis of x holds real and imaginary parts, and by default the
 * one before it is transformed. As in NumPy, only the inverse is divided by the length.
 */
export const fft = defineKernel({
  name: NAME,
  buffers: {
    x: { access: "read", type: FLOATS, shape: ["...", 2] },
    y: { access: "write", type: FLOATS, shape: ["...", 2] },
  },
  params: { axes: AXES, inverse: FLAG },
  validate(buffers, { axes, inverse }): void {
    requireOneType(NAME, buffers);
    requireShapes(buffers.x.shape.length > 1, NAME, "an axis before that of the real and imaginary parts", {
      x: buffers.x,
    });
    flagOf(NAME, "inverse", inverse);
    transformedAxes(axes, buffers.x);
  },
  replay: true,
  expand(scope, { x, y }, params): void {
    const axes = transformedAxes(params.axes, x);
    if (x.length === 0) return;
    if (axes.length === 0) return void scope.copy(x, y);
    const between = axes
      .slice(1)
      .map(() => scope.buffer({ name: `partial transform of ${x.name}`, type: x.type, shape: x.shape }));
    const chain = [x, ...between, y];
    // Every axis is planned first, so that one which is too long leaves y as it was.
    const submits = axes.map((axis, at) => planAxis(scope, chain[at], chain[at + 1], axis, Boolean(params.inverse)));
    for (const submit of submits) submit();
  },
});
