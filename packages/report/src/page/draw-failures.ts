// Failures differ from all else in shape as well as in colour: their bars are striped, and their marks are crosses.
import { LEAST_FAILED_SIZE, type TrackBand } from "./layout.js";
import type { Scene } from "./scene.js";
import { GUTTER } from "./viewport.js";

const STRIPE_PITCH = 8;
const MARK_RADIUS = 7;
const CROSS_RADIUS = 3;

function stripesOf({ context, palette }: Scene): CanvasPattern {
  const tile = new OffscreenCanvas(STRIPE_PITCH, STRIPE_PITCH);
  const pen = tile.getContext("2d") as OffscreenCanvasRenderingContext2D;
  pen.fillStyle = palette.failed;
  pen.fillRect(0, 0, STRIPE_PITCH, STRIPE_PITCH);
  pen.fillStyle = palette["on-failed"];
  for (let x = 0; x < STRIPE_PITCH; x++) pen.fillRect(x, STRIPE_PITCH - 1 - x, 1, 1);
  return context.createPattern(tile, "repeat") as CanvasPattern;
}

/** Draws over the track's bars, in every row, even where the track shows only a sample of its rows. */
export function drawFailedBars(scene: Scene, { failedRows }: TrackBand): void {
  if (failedRows.length === 0) return;
  const { context, view } = scene;
  context.fillStyle = stripesOf(scene);
  for (const row of failedRows) {
    const height = Math.max(LEAST_FAILED_SIZE, row.height);
    row.forEachMark(view, (_span, x, exactWidth) => {
      const width = Math.max(LEAST_FAILED_SIZE, exactWidth);
      const left = Math.min(view.width - width, Math.max(GUTTER, x - (width - exactWidth) / 2));
      context.fillRect(left, row.top + (row.height - height) / 2, width, height);
    });
  }
}

/** A mark that would mostly cover the one before it is left out, so that a crowd of failures still reads as crosses. */
export function drawFailureMarks({ context, view, palette }: Scene, { rows, top, height }: TrackBand): void {
  const y = top + height / 2;
  let lastX = -Infinity;
  context.fillStyle = palette.failed;
  context.strokeStyle = palette["on-failed"];
  context.lineWidth = 1.5;
  rows[0].forEachMark(view, (_span, exactX) => {
    const x = Math.min(view.width - MARK_RADIUS, exactX);
    if (x - lastX < 1.5 * MARK_RADIUS) return;
    lastX = x;
    context.beginPath();
    context.arc(x, y, MARK_RADIUS, 0, 2 * Math.PI);
    context.fill();
    context.beginPath();
    for (const slope of [CROSS_RADIUS, -CROSS_RADIUS]) {
      context.moveTo(x - CROSS_RADIUS, y - slope);
      context.lineTo(x + CROSS_RADIUS, y + slope);
    }
    context.stroke();
  });
}
