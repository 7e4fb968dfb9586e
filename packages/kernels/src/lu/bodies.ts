// The CPU bodies of the kernels that leaves.ts defines and describes. Workers load this module.
import { multiply } from "../cpu/product.js";
import { type Floats, View } from "../cpu/view.js";
import { failure, precisionOf } from "../precision.js";
import { substitute } from "../triangular/bodies.js";
import {
  CANCELLED,
  LARGEST_TERM,
  LOST_PIVOT,
  MAGNIFICATION,
  MEMORY,
  PIVOT_OUT_OF_RANGE,
  SINGULAR,
  TRACE_LENGTH,
} from "./pivot-rule.js";

type Numbers<Name extends string> = Record<Name, number>;

interface Context<Slot extends string> {
  readonly shapes: Record<Slot, readonly number[]>;
}

/** Transposing this many rows at a time keeps both sides in the cache. */
const BAND = 16;

export function transposePanel(
  { source, into }: Record<"source" | "into", Floats>,
  { rows, columns, sourceStart, intoStart }: Numbers<"rows" | "columns" | "sourceStart" | "intoStart">,
  { shapes }: Context<"source" | "into">,
): void {
  const [sourcePitch, intoPitch] = [shapes.source[1], shapes.into[1]];
  for (let top = 0; top < rows; top += BAND) {
    const bottom = Math.min(rows, top + BAND);
    for (let column = 0; column < columns; column++) {
      const to = intoStart + column * intoPitch;
      for (let row = top; row < bottom; row++) into[to + row] = source[sourceStart + row * sourcePitch + column];
    }
  }
}

function swap(data: Floats, first: number, second: number): void {
  const kept = data[first];
  data[first] = data[second];
  data[second] = kept;
}

/** The first of the largest, as in a shader, where NaN is larger than any number. */
function largestAt(data: Floats, start: number, end: number): number {
  let [found, largest] = [start, 0];
  for (let at = start; at < end; at++) {
    const size = Math.abs(data[at]);
    if (size <= largest) continue;
    if (Number.isNaN(size)) return at;
    found = at;
    largest = size;
  }
  return found;
}

interface PanelArrays {
  readonly panel: Floats;
  readonly pivots: Int32Array;
}

type Subpanel = Numbers<"rows" | "columns" | "firstRow" | "firstColumn" | "firstPivot" | "steps">;

export function factorSubpanel({ panel, pivots }: PanelArrays, params: Subpanel, { shapes }: Context<"panel">): void {
  const { rows, firstRow, firstColumn, firstPivot, steps } = params;
  const pitch = shapes.panel[1];
  const [corner, height] = [firstColumn * pitch + firstRow, rows - firstRow];
  for (let step = 0; step < steps; step++) {
    const own = corner + step * pitch;
    for (let row = 1; row < height; row++) {
      let value = panel[own + row];
      const terms = Math.min(step, row);
      for (let k = 0, at = corner + row; k < terms; k++, at += pitch) value -= panel[at] * panel[own + k];
      panel[own + row] = value;
    }
    const found = largestAt(panel, own + step, own + height) - own;
    pivots[firstPivot + step] = firstRow + found;
    for (let k = 0, at = corner; k < steps; k++, at += pitch) swap(panel, at + step, at + found);
    const pivot = panel[own + step];
    for (let row = step + 1; row < height; row++) panel[own + row] /= pivot;
  }
}

export function updatePanel({ panel, pivots }: PanelArrays, params: Subpanel, { shapes }: Context<"panel">): void {
  const { rows, columns, firstRow, firstColumn, firstPivot, steps } = params;
  const whole = View.of(panel, shapes.panel).transposed().part(0, 0, rows, columns);
  for (let column = 0; column < columns; column++) {
    if (column >= firstColumn && column < firstColumn + steps) continue;
    const top = whole.index(0, column);
    for (let step = 0; step < steps; step++) swap(panel, top + firstRow + step, top + pivots[firstPivot + step]);
  }
  const [lower, right] = [whole.part(firstRow, firstColumn, rows, steps), whole.part(firstRow, firstColumn + steps)];
  const upper = right.part(0, 0, steps);
  substitute(lower.part(0, 0, steps), upper, { unit: true });
  multiply(right.part(steps, 0).transposed(), upper.transposed(), lower.part(steps, 0).transposed(), {
    alpha: -1,
    beta: 1,
  });
}

export function swapRows(
  { pivots, x }: { pivots: Int32Array; x: Floats },
  { firstRow, firstPivot, count }: Numbers<"firstRow" | "firstPivot" | "count">,
  { shapes }: Context<"x">,
): void {
  const columns = shapes.x[1] ?? 1;
  for (let i = 0; i < count; i++) {
    const [row, partner] = [(firstRow + i) * columns, pivots[firstPivot + i] * columns];
    for (let column = 0; row !== partner && column < columns; column++) swap(x, row + column, partner + column);
  }
}

export function tracePivots(
  { l, u, traces }: Record<"l" | "u" | "traces", Floats>,
  { lFirst, uFirst }: Numbers<"lFirst" | "uFirst">,
  { shapes }: Context<"l" | "u" | "traces">,
): void {
  const [lPitch, uPitch, isOwnTile] = [shapes.l[1], shapes.u[1], lFirst === uFirst];
  const { roundoff, smallest } = precisionOf(u);
  for (let column = 0; column < shapes.traces[0]; column++) {
    const row = uFirst + column;
    const pivot = u[row * uPitch + column];
    const trace = traces.subarray(column * TRACE_LENGTH, (column + 1) * TRACE_LENGTH);
    let [entry, size, squares, least] = isOwnTile ? [1, 1, 0, 1] : trace;
    for (let k = (isOwnTile ? column : lPitch) - 1; k >= 0; k--) {
      const ratio = (l[row * lPitch + k] * u[(lFirst + k) * uPitch + column]) / pivot;
      if (ratio === 0) continue;
      const term = Math.max(-LARGEST_TERM, Math.min(ratio, LARGEST_TERM));
      if (size <= CANCELLED * roundoff * Math.abs(term)) {
        least = Math.min(least, Math.max(size * size, squares / MAGNIFICATION ** 2));
      }
      entry += term;
      size = Math.max(Math.abs(entry), MEMORY * size);
      squares += term * term;
    }
    const isUsable = Math.abs(pivot) >= smallest && Math.abs(pivot) < 1 / smallest;
    trace.set(isUsable ? [entry, size, squares, least] : [0, 0, 0, 0]);
  }
}

export function judgePivots({ traces }: { traces: Floats }, { firstPivot }: Numbers<"firstPivot">): void {
  const limit = LOST_PIVOT * precisionOf(traces).roundoff;
  for (let at = 0; at < traces.length; at += TRACE_LENGTH) {
    const [, , squares, least] = traces.subarray(at, at + TRACE_LENGTH);
    if (least <= limit * limit * squares) throw failure(SINGULAR, firstPivot + at / TRACE_LENGTH);
  }
}

export function checkPivots({ pivots }: { pivots: Int32Array }, { first, rows }: Numbers<"first" | "rows">): void {
  const bad = pivots.findIndex((row) => row < 0 || row >= rows);
  if (bad >= 0) throw failure(PIVOT_OUT_OF_RANGE, first + bad);
}
