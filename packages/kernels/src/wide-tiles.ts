import type { DeviceSummary } from "./device-summary.js";
import { roomForTile, upTo, type TileSide } from "./tile-size.js";

// A single GPU need not share tiles with other devices, so a large product there takes wider tiles than usual, which
// have more arithmetic to hide each upload behind. Later algorithms keep the tiling that their operands already have,
// because changing it moves the matrix through the host.

export const WIDEST = 8192;
export const NARROWEST = 2048;

/** Wide tiles, but at least two to an axis, so that one part of the result is downloaded while another is computed. */
export const wide: TileSide = (extent) => upTo([WIDEST, WIDEST / 2].find((side) => side < extent) ?? NARROWEST)(extent);

export function mayBeWide(summary: DeviceSummary, extents: readonly number[], tile: number): boolean {
  return (
    tile === 0 && summary.isSingleDiscreteGpu && extents.every((extent) => wide(extent) ** 2 <= roomForTile(summary))
  );
}
