import { servesAllDevices } from "./data.js";
import type { LaneBand } from "./layout.js";
import type { Row } from "./row.js";
import { type Scene, writeText } from "./scene.js";

const FAINT = 0.15;
/** Even one short span in a pixel must be seen. */
const LEAST_OPACITY = 0.4;
const LEAST_LABELLED = { width: 28, height: 12 };
const MOST_ROWS = 64;

/** A lane with more rows than it can show draws an even sample of them. */
function rowsToDraw({ rows }: LaneBand): Row[] {
  const stride = Math.ceil(rows.length / MOST_ROWS);
  return rows.filter((_, place) => place % stride === 0);
}

function drawBars({ context, view, emphasised }: Scene, lane: LaneBand, colourOf: (span: number) => string): void {
  const rows = rowsToDraw(lane);
  let lastColour = "";
  for (const row of rows) {
    const height = rows.length < lane.rows.length ? lane.height / rows.length : row.height;
    row.forEachMark(view, (span, x, width, density) => {
      const colour = colourOf(span);
      if (colour !== lastColour) context.fillStyle = lastColour = colour;
      const faint = emphasised !== undefined && !emphasised.has(span);
      context.globalAlpha = faint ? FAINT : LEAST_OPACITY + (1 - LEAST_OPACITY) * density;
      context.fillRect(x, row.top, width > 4 ? width - 1 : width, height);
    });
  }
  context.globalAlpha = 1;
}

/** Recolours the parts of a lane's transfers during which its device ran a kernel. */
function tintOverlap({ context, view, layout, palette }: Scene, lane: LaneBand): void {
  const beside = layout.lanes.filter(
    ({ owner, kind }) => kind === "kernels" && (owner === lane.owner || servesAllDevices(lane.owner)),
  );
  context.globalCompositeOperation = "source-atop";
  context.fillStyle = palette.hidden;
  for (const row of beside.flatMap(rowsToDraw)) {
    row.forEachMark(view, (_span, x, width, density) => {
      context.globalAlpha = density;
      context.fillRect(x, lane.top, width, lane.height);
    });
  }
  context.globalAlpha = 1;
  context.globalCompositeOperation = "source-over";
}

function labelBars({ context, view, data, palette }: Scene, lane: LaneBand): void {
  context.fillStyle = palette["on-bar"];
  for (const row of lane.rows.filter(({ height }) => height >= LEAST_LABELLED.height)) {
    row.forEachMark(view, (span, x, width) => {
      if (width < LEAST_LABELLED.width) return;
      writeText(context, data.names[data.spans.name[span]], x + 5, row.top + row.height / 2, width - 10);
    });
  }
}

/** Draws onto a transparent canvas, which is what lets the overlap be painted onto the transfers alone. */
export function drawLane(scene: Scene, lane: LaneBand): void {
  const { data, palette } = scene;
  if (lane.kind === "kernels" || lane.kind === "critical") {
    drawBars(scene, lane, (span) =>
      span in data.failures ? palette.failed : palette.kernels[data.spans.name[span] % palette.kernels.length],
    );
  } else {
    drawBars(scene, lane, () => palette.exposed);
    tintOverlap(scene, lane);
  }
  labelBars(scene, lane);
}
