import { showsBudget } from "./data.js";
import type { MemoryBand } from "./layout.js";
import { type Scene, writeText } from "./scene.js";
import { lowerBound } from "./lower-bound.js";
import { GUTTER } from "./viewport.js";

const CAPTION_HEIGHT = 16;

/** Draws the bytes in use. Each pixel shows the maximum over its interval, so that short peaks stay visible. */
export function drawMemory({ context, view, palette }: Scene, { memory, top, height }: MemoryBand): void {
  const { at, inUse, budget, peak } = memory;
  const ceiling = Math.max(peak, showsBudget(memory) ? budget : 1);
  const yOf = (bytes: number): number => top + height - (bytes / ceiling) * (height - CAPTION_HEIGHT);
  let next = lowerBound(0, at.length, (index) => at[index] > view.start);
  context.beginPath();
  context.moveTo(GUTTER, yOf(0));
  for (let x = GUTTER; x < view.width; x++) {
    let most = next > 0 ? inUse[next - 1] : 0;
    for (const until = view.timeAt(x + 1); next < at.length && at[next] < until; next++) {
      most = Math.max(most, inUse[next]);
    }
    context.lineTo(x, yOf(most));
    context.lineTo(x + 1, yOf(most));
  }
  context.lineTo(view.width, yOf(0));
  context.fillStyle = palette.memory;
  context.fill();
  context.fillStyle = palette.muted;
  if (showsBudget(memory))
    for (let x = GUTTER; x < view.width; x += 8) context.fillRect(x, Math.round(yOf(budget)), 4, 1);
  writeText(context, memory.caption, GUTTER + 5, top + CAPTION_HEIGHT / 2 + 1, view.width - GUTTER - 10);
}
