import { drawTrack } from "./draw-tracks.js";
import { drawMemory } from "./draw-memory.js";
import { AXIS_HEIGHT, type Band, HEADING_HEIGHT } from "./layout.js";
import { FONT, type Scene, writeText } from "./scene.js";
import { GUTTER } from "./viewport.js";

const MOST_ARROWS = 200;

/** An owner's name has a line to itself, because one such as `agent0/gpu1` would not fit beside a track on a phone. */
function drawLabels({ context, view, palette }: Scene, bands: readonly Band[]): void {
  for (const [index, { owner, label, top, height }] of bands.entries()) {
    context.fillStyle = palette.muted;
    writeText(context, label, 0, top + Math.min(height, 32) / 2, GUTTER - 4);
    if (owner === bands[index - 1]?.owner) continue;
    context.fillStyle = palette.ink;
    context.font = `600 ${FONT}`;
    writeText(context, owner, 0, top - HEADING_HEIGHT / 3, view.width);
    context.font = FONT;
  }
}

/** Draws the axis, the grid and the tracks' backgrounds beneath what is already on the canvas. */
function drawBackdrop({ context, view, layout, palette }: Scene, bands: readonly Band[]): void {
  context.globalCompositeOperation = "destination-over";
  for (const { time, label } of view.ticks()) {
    const x = Math.round(view.xOf(time));
    context.fillStyle = palette.rule;
    context.fillRect(x, 6, 1, layout.height - 6);
    context.fillStyle = palette.muted;
    if (x + 5 + context.measureText(label).width <= view.width) context.fillText(label, x + 5, AXIS_HEIGHT / 2);
  }
  context.fillStyle = palette.track;
  for (const { top, height } of bands) context.fillRect(GUTTER, top, view.width - GUTTER, height);
  context.globalCompositeOperation = "source-over";
}

function drawArrow({ context, view, layout, data }: Scene, from: number, to: number): void {
  const [source, target] = [layout.rowOf[from], layout.rowOf[to]];
  if (source === undefined || target === undefined) return;
  const [x0, y0] = [view.xOf(data.spans.end[from]), source.top + source.height / 2];
  const [x1, y1] = [view.xOf(data.spans.start[to]), target.top + target.height / 2];
  const bend = Math.min(60, 16 + Math.abs(x1 - x0) / 2);
  context.beginPath();
  context.moveTo(x0, y0);
  context.bezierCurveTo(x0 + bend, y0, x1 - bend, y1, x1, y1);
  context.stroke();
  context.beginPath();
  context.moveTo(x1, y1);
  context.lineTo(x1 - 6, y1 - 3.5);
  context.lineTo(x1 - 6, y1 + 3.5);
  context.fill();
}

function drawSelection(scene: Scene, span: number): void {
  const { context, view, layout, data, palette } = scene;
  const row = layout.rowOf[span];
  if (row === undefined) return;
  context.save();
  context.beginPath();
  context.rect(GUTTER, 0, view.width - GUTTER, layout.height);
  context.clip();
  context.fillStyle = context.strokeStyle = palette.ink;
  const left = Math.max(0, view.xOf(data.spans.start[span]));
  const right = Math.min(view.width + 1, view.xOf(data.spans.end[span]));
  const [width, isPinned] = [Math.max(1, right - left), span === scene.pinned];
  if (right >= left) {
    context.lineWidth = isPinned ? 2.5 : 1.25;
    context.strokeRect(left, row.top, width, row.height);
    // A veil over all the tracks shows where a pinned span is, however small, and what ran at the same time.
    context.globalAlpha = width < 4 ? 0.35 : 0.07;
    if (isPinned) context.fillRect(left, AXIS_HEIGHT, width, layout.height);
    context.globalAlpha = 1;
  }
  context.lineWidth = 1.25;
  const { from, to } = data.edges;
  for (let edge = 0, drawn = 0; edge < from.length && drawn < MOST_ARROWS; edge++) {
    if (from[edge] !== span && to[edge] !== span) continue;
    drawArrow(scene, from[edge], to[edge]);
    drawn++;
  }
  context.restore();
}

export function draw(scene: Scene): void {
  const { context, view, layout } = scene;
  const bands = [...layout.tracks, ...layout.memory].toSorted((a, b) => a.top - b.top);
  context.clearRect(0, 0, view.width, layout.height);
  context.font = FONT;
  context.textBaseline = "middle";
  for (const track of layout.tracks) drawTrack(scene, track);
  for (const band of layout.memory) drawMemory(scene, band);
  drawLabels(scene, bands);
  drawBackdrop(scene, bands);
  for (const span of new Set([scene.pinned, scene.hovered])) if (span !== undefined) drawSelection(scene, span);
}
