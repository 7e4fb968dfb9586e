import type { ExpandScope, Task } from "@millrace/runtime";
import type { Block } from "../block.js";
import { placementOf } from "../placement.js";
import { submitProduct } from "../product/submit.js";
import { substitute, substituteWithin } from "./leaves.js";

/** The largest triangle of one task. Wider panels spend longer in substitution, and narrower ones need more tasks. */
export const SOLVE_PANEL = 512;

/** The options of a product that is subtracted from its target. */
export const SUBTRACT = { alpha: -1, beta: 1 } as const;

export interface TriangleForm {
  readonly upper?: boolean;
  /** The diagonal counts as ones, and is not read. */
  readonly unit?: boolean;
}

/**
 * Overwrites `x` with T⁻¹·x, where T is one triangle of a square block. For x·T⁻¹, transpose both. They may lie in one
 * buffer if they do not overlap. Only panels along the diagonal are substituted, and products do the rest. Nothing is
 * inverted, so the result is backward stable. Returns the last task, unless `x` is empty.
 */
export function solveTriangle(
  scope: ExpandScope,
  triangle: Block,
  x: Block,
  form: TriangleForm = {},
): Task | undefined {
  if (x.rows === 0 || x.columns === 0) return undefined;
  if (x.rows <= SOLVE_PANEL) return solvePanel(scope, triangle, x, form);
  const half = Math.ceil(x.rows / 2 / SOLVE_PANEL) * SOLVE_PANEL;
  const top = { start: 0, size: half };
  const bottom = { start: half, size: x.rows - half };
  const [first, second] = form.upper ? [bottom, top] : [top, bottom];
  const [solved, rest] = [x.part(first.start, 0, first.size), x.part(second.start, 0, second.size)];
  solveTriangle(scope, triangle.part(first.start, first.start, first.size, first.size), solved, form);
  submitProduct(scope, rest, triangle.part(second.start, first.start, second.size, first.size), solved, SUBTRACT);
  return solveTriangle(scope, triangle.part(second.start, second.start, second.size, second.size), rest, form);
}

function solvePanel(scope: ExpandScope, triangle: Block, x: Block, { upper, unit }: TriangleForm): Task {
  const params = {
    size: x.rows,
    systems: x.columns,
    ...placementOf("triangle", triangle),
    ...placementOf("x", x),
    upper: upper ? 1 : 0,
    unit: unit ? 1 : 0,
  };
  return triangle.buffer === x.buffer
    ? scope.submit(substituteWithin, { x: x.buffer }, params)
    : scope.submit(substitute, { triangle: triangle.buffer, x: x.buffer }, params);
}
