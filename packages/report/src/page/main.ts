import type { PageData } from "./data.js";
import { draw } from "./draw.js";
import { formatMs } from "./format.js";
import { bindGestures } from "./gestures.js";
import { layOut } from "./layout.js";
import { readPalette } from "./scene.js";
import { GUTTER, Viewport } from "./viewport.js";

const POINTER_SLACK = 3;
const TOOLTIP_OFFSET = 16;

function elementById<E extends HTMLElement>(id: string): E {
  return document.getElementById(id) as E;
}

const canvas = elementById<HTMLCanvasElement>("timeline");
const context = canvas.getContext("2d") as CanvasRenderingContext2D;
const tooltip = elementById("tooltip");
const onlyCritical = elementById<HTMLInputElement>("only-critical");
const data = JSON.parse(elementById("data").textContent ?? "") as PageData;
const critical = new Set(data.criticalPath);
const layout = layOut(data);
const view = new Viewport(data.spanMs);
let pointer: PointerEvent | undefined;
let frameRequested = false;

function spanUnder({ clientX, clientY }: PointerEvent): number | undefined {
  const corner = canvas.getBoundingClientRect();
  const [x, y] = [clientX - corner.left, clientY - corner.top];
  const track = layout.tracks.find(({ top, height }) => y >= top && y < top + height);
  if (x < GUTTER) return undefined;
  return track?.rows.findLast(({ top }) => top <= y)?.spanNear(view.timeAt(x), POINTER_SLACK * view.msPerPixel);
}

function showTooltip(span: number, { clientX, clientY }: PointerEvent): void {
  const { start, end, name, detail } = data.spans;
  const lines = [
    data.names[name[span]],
    data.names[detail[span]],
    `${formatMs(end[span] - start[span])}, starting at ${formatMs(start[span])}`,
    critical.has(span) ? "on the critical path" : "",
    data.failures[span] ?? "",
  ];
  tooltip.replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("div"), { textContent })));
  const { clientWidth, clientHeight } = document.documentElement;
  const left = Math.min(clientX + TOOLTIP_OFFSET, clientWidth - tooltip.offsetWidth - TOOLTIP_OFFSET);
  const below = clientY + TOOLTIP_OFFSET + tooltip.offsetHeight <= clientHeight;
  const top = below ? clientY + TOOLTIP_OFFSET : clientY - TOOLTIP_OFFSET - tooltip.offsetHeight;
  tooltip.style.translate = `${left}px ${top}px`;
}

function drawFrame(): void {
  frameRequested = false;
  view.width = canvas.clientWidth;
  const [width, height] = [view.width, layout.height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  const selected = pointer && spanUnder(pointer);
  const emphasised = onlyCritical.checked ? critical : undefined;
  draw({ context, data, layout, view, palette: readPalette(), emphasised, selected });
  elementById("in-view").textContent = `${formatMs(view.length)} in view`;
  tooltip.hidden = selected === undefined;
  if (pointer !== undefined && selected !== undefined) showTooltip(selected, pointer);
}

function requestFrame(): void {
  if (!frameRequested) requestAnimationFrame(drawFrame);
  frameRequested = true;
}

function trackPointer(event: PointerEvent): void {
  pointer = event.type === "pointerleave" ? undefined : event;
  requestFrame();
}

canvas.style.height = `${layout.height}px`;
bindGestures(canvas, view, requestFrame);
canvas.addEventListener("pointermove", trackPointer);
canvas.addEventListener("pointerleave", trackPointer);
onlyCritical.addEventListener("change", requestFrame);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", requestFrame);
new ResizeObserver(requestFrame).observe(canvas);
drawFrame();
