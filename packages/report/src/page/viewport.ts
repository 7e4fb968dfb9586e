/** The width of the labels to the left of the tracks. */
export const GUTTER = 80;

const SHORTEST_MS = 1e-3;
const PIXELS_BETWEEN_TICKS = 90;
/** A span that is narrower than this is zoomed in on when it is shown, until it takes up `SHOWN_SHARE` of the view. */
const LEAST_SHOWN_PIXELS = 6;
const SHOWN_SHARE = 0.1;

/** The stretch of time on show, and where it lies on the canvas. */
export class Viewport {
  start = 0;
  length: number;
  /** The width of the canvas, including the gutter. */
  width = GUTTER + 1;
  readonly #whole: number;

  constructor(spanMs: number) {
    this.#whole = this.length = Math.max(spanMs, SHORTEST_MS);
  }

  get end(): number {
    return this.start + this.length;
  }

  get msPerPixel(): number {
    return this.length / Math.max(1, this.width - GUTTER);
  }

  xOf(time: number): number {
    return GUTTER + (time - this.start) / this.msPerPixel;
  }

  timeAt(x: number): number {
    return this.start + (x - GUTTER) * this.msPerPixel;
  }

  /** Zooms in by `factor`, keeping the time under `x` in place. */
  zoom(factor: number, x = (GUTTER + this.width) / 2): void {
    const anchor = this.timeAt(x);
    this.length = Math.min(this.#whole, Math.max(SHORTEST_MS, this.length / factor));
    this.pan(this.xOf(anchor) - x);
  }

  pan(pixels: number): void {
    this.start = Math.min(this.#whole - this.length, Math.max(0, this.start + pixels * this.msPerPixel));
  }

  /** Moves the view, only if it must, so that the stretch from `start` to `end` can be seen whole. */
  show(start: number, end: number): void {
    const duration = end - start;
    const isTooNarrow = duration > 0 && duration < LEAST_SHOWN_PIXELS * this.msPerPixel;
    if (isTooNarrow || duration > this.length) this.zoom((this.length * SHOWN_SHARE) / duration);
    else if (start >= this.start && end <= this.end) return;
    this.pan(((start + end) / 2 - (this.start + this.end) / 2) / this.msPerPixel);
  }

  fit(): void {
    this.start = 0;
    this.length = this.#whole;
  }

  /** The axis's ticks, at round times. Their labels have just enough decimals to differ from each other. */
  ticks(): { time: number; label: string }[] {
    const least = PIXELS_BETWEEN_TICKS * this.msPerPixel;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    const [size, unit] = step >= 500 ? [1000, "s"] : [1, "ms"];
    const decimals = Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9));
    const first = Math.ceil(this.start / step);
    return Array.from({ length: Math.floor(this.end / step) - first + 1 }, (_, index) => {
      const time = (first + index) * step;
      return { time, label: `${(time / size).toFixed(decimals)} ${unit}` };
    });
  }
}
