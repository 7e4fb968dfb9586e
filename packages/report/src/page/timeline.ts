import type { PageData } from "./data.js";
import { element, elementById } from "./dom.js";
import { draw } from "./draw.js";
import { formatMs } from "./format.js";
import { bindGestures } from "./gestures.js";
import { type Layout, layOut, spanAt } from "./layout.js";
import { readPalette } from "./scene.js";
import { Viewport } from "./viewport.js";

/** How many pixels a pointer may miss a span by. */
const SLACK = { mouse: 3, finger: 12 };
const TOOLTIP_OFFSET = 16;

/** The canvas, its tooltip and its toolbar. */
export class Timeline {
  readonly #canvas = elementById<HTMLCanvasElement>("timeline");
  readonly #tooltip = elementById("tooltip");
  readonly #onlyCritical = elementById<HTMLInputElement>("only-critical");
  readonly #layout: Layout;
  readonly #view: Viewport;
  readonly #critical: ReadonlySet<number>;
  #pointer: PointerEvent | undefined;
  #pinned: number | undefined;
  #isFrameRequested = false;

  /** `onClick` is given the span that was clicked, or undefined for a click beside every span. */
  constructor(
    private readonly data: PageData,
    onClick: (span: number | undefined) => void,
  ) {
    const canvas = this.#canvas;
    this.#layout = layOut(data);
    this.#view = new Viewport(data.spanMs);
    this.#critical = new Set(data.criticalPath);
    canvas.style.height = `${this.#layout.height}px`;
    const redraw = (): void => this.#requestFrame();
    bindGestures(canvas, this.#view, { moved: redraw, clicked: (event) => onClick(this.#spanUnder(event)) });
    // A finger would cover a tooltip, and cannot hover.
    canvas.addEventListener("pointermove", (event) => this.#hover(event.pointerType === "touch" ? undefined : event));
    canvas.addEventListener("pointerleave", () => this.#hover(undefined));
    addEventListener("scroll", () => this.#pointer && redraw());
    this.#onlyCritical.addEventListener("change", redraw);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
    new ResizeObserver(redraw).observe(canvas);
    this.#drawFrame();
  }

  move(change: (view: Viewport) => void): void {
    change(this.#view);
    this.#requestFrame();
  }

  mark(span: number | undefined): void {
    this.#pinned = span;
    this.#requestFrame();
  }

  /** Pans and zooms to a span, if the timeline has a place for it. */
  zoomTo(span: number): void {
    const { start, end } = this.data.spans;
    if (this.#layout.rowOf[span]) this.move((view) => view.show(start[span], end[span]));
  }

  /** Scrolls the page, only if it must, so that a span's row lies in the top `room` pixels of the window. */
  scrollTo(span: number, room: number): void {
    const row = this.#layout.rowOf[span];
    if (row === undefined) return;
    const top = this.#canvas.getBoundingClientRect().top + row.top;
    if (top < 0 || top + row.height > room) scrollBy(0, top + row.height / 2 - room / 2);
  }

  #hover(pointer: PointerEvent | undefined): void {
    this.#pointer = pointer;
    this.#requestFrame();
  }

  #spanUnder({ clientX, clientY, pointerType }: PointerEvent): number | undefined {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const slack = pointerType === "touch" ? SLACK.finger : SLACK.mouse;
    return spanAt(this.#layout, this.#view, clientX - left, clientY - top, slack);
  }

  #showTooltip(span: number, { clientX, clientY }: PointerEvent): void {
    const { names, spans, tasks, problems } = this.data;
    const tooltip = this.#tooltip;
    const lines = [
      names[spans.name[span]],
      names[spans.detail[span]],
      `${formatMs(spans.end[span] - spans.start[span])}, starting at ${formatMs(spans.start[span])}`,
      this.#critical.has(span) ? "on the critical path" : "",
      problems[tasks.problem[span] ?? -1]?.message ?? "",
    ];
    tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    const { clientWidth, clientHeight } = document.documentElement;
    const left = Math.min(clientX + TOOLTIP_OFFSET, clientWidth - tooltip.offsetWidth - TOOLTIP_OFFSET);
    const below = clientY + TOOLTIP_OFFSET + tooltip.offsetHeight <= clientHeight;
    const top = below ? clientY + TOOLTIP_OFFSET : clientY - TOOLTIP_OFFSET - tooltip.offsetHeight;
    tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
  }

  #requestFrame(): void {
    if (!this.#isFrameRequested) requestAnimationFrame(() => this.#drawFrame());
    this.#isFrameRequested = true;
  }

  #drawFrame(): void {
    const [canvas, view, layout, pointer] = [this.#canvas, this.#view, this.#layout, this.#pointer];
    this.#isFrameRequested = false;
    view.width = canvas.clientWidth;
    const [width, height] = [view.width, layout.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    const hovered = pointer && this.#spanUnder(pointer);
    const emphasised = this.#onlyCritical.checked ? this.#critical : undefined;
    draw({ context, data: this.data, layout, view, palette: readPalette(), emphasised, hovered, pinned: this.#pinned });
    elementById("in-view").textContent = `${formatMs(view.length)} in view`;
    this.#tooltip.hidden = hovered === undefined;
    if (pointer !== undefined && hovered !== undefined) this.#showTooltip(hovered, pointer);
  }
}
