import type { SpanColumns } from "./data.js";
import { lowerBound } from "./lower-bound.js";
import { GUTTER, type Viewport } from "./viewport.js";

/** Draws `span` from `x`. A mark that stands for many short spans has their `density`, from 0 to 1. */
export type Mark = (span: number, x: number, width: number, density: number) => void;

/** Spans that follow one another, and where they are drawn. */
export class Row {
  /** Prefix sums of the spans' durations, which give the busy time of any range of spans at once. */
  readonly #busyBefore: Float64Array;

  constructor(
    readonly spans: readonly number[],
    readonly columns: Pick<SpanColumns, "start" | "end">,
    readonly top: number,
    readonly height: number,
  ) {
    this.#busyBefore = new Float64Array(spans.length + 1);
    for (const [index, span] of spans.entries()) {
      this.#busyBefore[index + 1] = this.#busyBefore[index] + columns.end[span] - columns.start[span];
    }
  }

  #firstEndingAfter(time: number, from = 0): number {
    return lowerBound(from, this.spans.length, (index) => this.columns.end[this.spans[index]] >= time);
  }

  /** Calls `mark` at most about twice for each pixel, however many spans are in view. */
  forEachMark(view: Viewport, mark: Mark): void {
    const { spans, columns } = this;
    for (let index = this.#firstEndingAfter(view.start); index < spans.length;) {
      const span = spans[index];
      // Compared in whole pixels, so that rounding cannot hide a span that starts as the run ends.
      if (Math.round(view.xOf(columns.start[span])) > view.width) return;
      const left = Math.max(GUTTER, view.xOf(columns.start[span]));
      const right = Math.min(view.width, view.xOf(columns.end[span]));
      if (right - left >= 1) {
        mark(span, left, right - left, 1);
        index++;
        continue;
      }
      const next = this.#firstEndingAfter(view.timeAt(Math.floor(right) + 1), index + 1);
      const busy = this.#busyBefore[next] - this.#busyBefore[index];
      mark(span, Math.floor(right), 1, Math.min(1, busy / view.msPerPixel));
      index = next;
    }
  }

  /** The span at `time`, or else one within `slack` of it. */
  spanNear(time: number, slack: number): number | undefined {
    const index = this.#firstEndingAfter(time);
    const distance = (span: number): number =>
      Math.max(0, this.columns.start[span] - time, time - this.columns.end[span]);
    const neighbours = this.spans.slice(Math.max(0, index - 1), index + 1);
    return neighbours.filter((span) => distance(span) <= slack).toSorted((a, b) => distance(a) - distance(b))[0];
  }
}
