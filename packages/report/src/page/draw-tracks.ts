import { KERNEL_COLOURS } from "./data.js";
import { drawFailedBars, drawFailureMarks } from "./draw-failures.js";
import type { TrackBand } from "./layout.js";
import type { Row } from "./row.js";
import { type Scene, writeText } from "./scene.js";

const FAINT = 0.15;
/** The opacity of a nearly idle pixel. It is high enough that one short span can still be seen. */
const LEAST_OPACITY = 0.4;
const LEAST_LABELLED = { width: 28, height: 12 };
const MOST_ROWS = 64;

/** A track with more rows than it can show draws an even sample of them. */
function rowsToDraw({ rows }: TrackBand): Row[] {
  const stride = Math.ceil(rows.length / MOST_ROWS);
  return rows.filter((_, index) => index % stride === 0);
}

function drawBars({ context, view, emphasised }: Scene, track: TrackBand, colourOf: (span: number) => string): void {
  const rows = rowsToDraw(track);
  let lastColour = "";
  for (const row of rows) {
    const height = rows.length < track.rows.length ? track.height / rows.length : row.height;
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

/** Recolours the parts of a track's transfers during which its device ran a kernel. */
function tintOverlap({ context, view, layout, palette }: Scene, track: TrackBand): void {
  const beside = layout.tracks.filter(
    ({ owner, kind }) => kind === "kernels" && (owner === track.owner || !track.isDevice),
  );
  context.globalCompositeOperation = "source-atop";
  context.fillStyle = palette.hidden;
  for (const row of beside.flatMap(rowsToDraw)) {
    row.forEachMark(view, (_span, x, width, density) => {
      context.globalAlpha = density;
      context.fillRect(x, track.top, width, track.height);
    });
  }
  context.globalAlpha = 1;
  context.globalCompositeOperation = "source-over";
}

function labelBars({ context, view, data, palette }: Scene, track: TrackBand): void {
  context.fillStyle = palette["on-bar"];
  for (const row of track.rows.filter(({ height }) => height >= LEAST_LABELLED.height)) {
    row.forEachMark(view, (span, x, width) => {
      if (width < LEAST_LABELLED.width) return;
      writeText(context, data.names[data.spans.name[span]], x + 5, row.top + row.height / 2, width - 10);
    });
  }
}

/** The canvas must still be transparent here, so that `tintOverlap` colours only the pixels of the transfers. */
export function drawTrack(scene: Scene, track: TrackBand): void {
  const { data, palette } = scene;
  if (track.kind === "failures") return drawFailureMarks(scene, track);
  if (track.kind === "kernels" || track.kind === "critical") {
    drawBars(scene, track, (span) => palette.kernels[Math.min(KERNEL_COLOURS, data.spans.name[span])]);
  } else {
    drawBars(scene, track, () => palette.exposed);
    tintOverlap(scene, track);
  }
  labelBars(scene, track);
  drawFailedBars(scene, track);
}
