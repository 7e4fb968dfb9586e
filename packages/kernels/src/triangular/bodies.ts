// Substitution on a CPU worker, which loads this module.
import { multiply } from "../cpu/product.js";
import type { Floats, View } from "../cpu/view.js";
import { placedView, type Placement } from "../placement.js";

/** Below this size, packing for the SIMD product costs more than it saves. */
export const SMALLEST_SPLIT = 16;

export function halfOf({ rows }: View): number {
  return Math.ceil(rows / 2 / SMALLEST_SPLIT) * SMALLEST_SPLIT;
}

/** Overwrites `x` with T⁻¹·x, reading only one triangle of `t`, and with `unit` not its diagonal. */
export function substitute(t: View, x: View, { upper = false, unit = false } = {}): void {
  if (t.rows <= SMALLEST_SPLIT) {
    return upper ? substituteDirectly(t.reversed(), x.reversed(), unit) : substituteDirectly(t, x, unit);
  }
  const half = halfOf(t);
  const top = { start: 0, size: half };
  const bottom = { start: half, size: t.rows - half };
  const [first, second] = upper ? [bottom, top] : [top, bottom];
  const [solved, rest] = [x.part(first.start, 0, first.size), x.part(second.start, 0, second.size)];
  substitute(t.part(first.start, first.start, first.size, first.size), solved, { upper, unit });
  multiply(rest, t.part(second.start, first.start, second.size, first.size), solved, { alpha: -1, beta: 1 });
  substitute(t.part(second.start, second.start, second.size, second.size), rest, { upper, unit });
}

function substituteDirectly(l: View, x: View, unit: boolean): void {
  const { data: triangle, columnStride } = l;
  const { data: values, rowStride } = x;
  for (let column = 0; column < x.columns; column++) {
    for (let row = 0; row < l.rows; row++) {
      let inTriangle = l.index(row, 0);
      let inValues = x.index(0, column);
      let sum = 0;
      for (let k = 0; k < row; k++, inTriangle += columnStride, inValues += rowStride) {
        sum += triangle[inTriangle] * values[inValues];
      }
      values[inValues] = (values[inValues] - sum) / (unit ? 1 : triangle[inTriangle]);
    }
  }
}

export function substituteBlock(
  { x, triangle = x }: { x: Floats; triangle?: Floats },
  params: Placement<"triangle" | "x"> & Record<"size" | "systems" | "upper" | "unit", number>,
): void {
  const { size, systems, upper, unit } = params;
  substitute(placedView("triangle", params, triangle, size, size), placedView("x", params, x, size, systems), {
    upper: upper === 1,
    unit: unit === 1,
  });
}
