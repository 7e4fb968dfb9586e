// Factors or solves one tile, a panel at a time. Only the panel is substituted or factored, which is slow, and the rest
// of the tile is updated by a product, which is fast. Workgroups cannot wait for each other, so each of those phases is
// a task of its own.
import type { ExpandScope, Task } from "@millrace/runtime";
import { submitBlockProduct } from "./leaves/product.js";
import {
  factorPanel,
  solveBackwardPanel,
  solveBelowPanel,
  solveForwardPanel,
  solveRowsPanel,
} from "./leaves/triangular.js";
import { columnsOf, type Matrix } from "./shapes.js";
import { FACTOR_PANEL } from "./wgsl/factor.js";

/** The width of a panel in a solve. Wider panels spend longer in substitution, and narrower ones need more launches. */
export const SOLVE_PANEL = 512;

interface Panel {
  readonly start: number;
  readonly end: number;
  readonly width: number;
  /** How many columns of the triangle come after it. */
  readonly rest: number;
  /** The index in the triangle's tile of the first entry below it. */
  readonly below: number;
}

function* panelsOf({ shape: [size] }: Matrix, widest: number): Generator<Panel> {
  for (let start = 0; start < size; start += widest) {
    const end = Math.min(size, start + widest);
    yield { start, end, width: end - start, rest: size - end, below: end * size + start };
  }
}

/** The lower triangle of `a` becomes its factor. `finishFactor` must follow, to report a bad pivot. */
export function factor(scope: ExpandScope, a: Matrix): void {
  for (const { start, end, width, rest, below } of panelsOf(a, FACTOR_PANEL)) {
    scope.submit(factorPanel, { a }, { start, end });
    if (rest === 0) return;
    scope.submit(solveBelowPanel, { a }, { start, end });
    const starts = { aStart: below, bStart: below, cStart: below + width };
    submitBlockProduct(scope, "updateFactor", { a }, { rows: rest, columns: rest, inner: width, ...starts, lower: 1 });
  }
}

/** b becomes b·L⁻ᵀ. Returns the tasks that solve the panels. */
export function solveRows(scope: ExpandScope, l: Matrix, b: Matrix): Task[] {
  const substitutions: Task[] = [];
  for (const { start, end, width, rest, below } of panelsOf(l, SOLVE_PANEL)) {
    substitutions.push(scope.submit(solveRowsPanel, { l, b }, { start, end }));
    if (rest === 0) break;
    const starts = { aStart: start, bStart: below, cStart: end };
    submitBlockProduct(scope, "updateRows", { l, b }, { rows: b.shape[0], columns: rest, inner: width, ...starts });
  }
  return substitutions;
}

/** b becomes L⁻¹·b. */
export function solveForward(scope: ExpandScope, l: Matrix, b: Matrix): void {
  const columns = columnsOf(b);
  for (const { start, end, width, rest, below } of panelsOf(l, SOLVE_PANEL)) {
    scope.submit(solveForwardPanel, { l, b }, { start, end });
    if (rest === 0) return;
    const starts = { aStart: below, bStart: start * columns, cStart: end * columns };
    submitBlockProduct(scope, "updateForward", { l, b }, { rows: rest, columns, inner: width, ...starts });
  }
}

/** b becomes L⁻ᵀ·b. Its panels count from the last row, so the rest lies above them. */
export function solveBackward(scope: ExpandScope, l: Matrix, b: Matrix): void {
  const columns = columnsOf(b);
  for (const { start, end, width, rest } of panelsOf(l, SOLVE_PANEL)) {
    scope.submit(solveBackwardPanel, { l, b }, { start, end });
    if (rest === 0) return;
    const starts = { aStart: rest * columnsOf(l), bStart: rest * columns };
    submitBlockProduct(scope, "updateBackward", { l, b }, { rows: rest, columns, inner: width, ...starts });
  }
}
