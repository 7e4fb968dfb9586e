import { drawTrack } from "./draw-tracks.js";
import { drawMemory } from "./draw-memory.js";
import { AXIS_HEIGHT, type Band } from "./layout.js";
import { FONT, type Scene, writeText } from "./scene.js";
import { GUTTER } from "./viewport.js";

const MOST_ARROWS = 200;
const OWNER_WIDTH = 62;

function drawGutter({ context, palette }: Scene, bands: readonly Band[]): void {
  for (const [index, { owner, label, top, height }] of bands.entries()) {
    const middle = top + Math.min(height, 32) / 2;
    context.fillStyle = palette.muted;
    context.textAlign = "right";
    writeText(context, label, GUTTER - 10, middle, GUTTER - 14 - (owner === "" ? 0 : OWNER_WIDTH));
    context.textAlign = "left";
    if (owner === bands[index - 1]?.owner) continue;
    context.fillStyle = palette.ink;
    context.font = `600 ${FONT}`;
    writeText(context, owner, 0, middle, OWNER_WIDTH);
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
  const middleOf = (span: number): number => layout.rowOf[span].top + layout.rowOf[span].height / 2;
  const [x0, y0] = [view.xOf(data.spans.end[from]), middleOf(from)];
  const [x1, y1] = [view.xOf(data.spans.start[to]), middleOf(to)];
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
  context.save();
  context.beginPath();
  context.rect(GUTTER, 0, view.width - GUTTER, layout.height);
  context.clip();
  context.fillStyle = context.strokeStyle = palette.ink;
  context.lineWidth = 1.25;
  const { top, height } = layout.rowOf[span];
  const left = Math.max(0, view.xOf(data.spans.start[span]));
  const right = Math.min(view.width + 1, view.xOf(data.spans.end[span]));
  if (right >= left) context.strokeRect(left, top, Math.max(1, right - left), height);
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
  const bands = [...layout.tracks, ...layout.memory];
  context.clearRect(0, 0, view.width, layout.height);
  context.font = FONT;
  context.textBaseline = "middle";
  for (const track of layout.tracks) drawTrack(scene, track);
  for (const band of layout.memory) drawMemory(scene, band);
  drawGutter(scene, bands);
  drawBackdrop(scene, bands);
  if (scene.selected !== undefined) drawSelection(scene, scene.selected);
}
