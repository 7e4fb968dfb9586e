// What the CPU and GPU bodies must agree on. Workers load this module, so it imports little.
import { placementParams } from "../placement.js";
import type { Precision } from "../precision.js";

/** The most rows and columns that one workgroup factors. It holds them all in registers. */
export const CHUNK_ROWS = 512;
export const WIDEST_PANEL = 32;

/**
 * In a column whose largest entry was about 1, entries whose squares add up to less than this are dropped. They are far
 * below the rounding error, and their squares may have underflowed, which would spoil a reflection.
 */
export function negligibleSquares({ roundoff }: Precision): number {
  return roundoff ** 3;
}

/**
 * R's diagonal holds each column's distance from the span of the earlier ones. A distance of at most this share of the
 * column's norm counts as zero, because rounding alone could have made it. Most columns are left with a few roundoffs.
 * The worst are constant ones, whose errors all have one sign, and so grow by up to 3/8 of a roundoff for each row
 * until a product starts its sum afresh, which it does within 512 terms.
 */
export function rankTolerance({ roundoff }: Precision, rows: number): number {
  return (32 + Math.min(rows, 512) / 2) * roundoff;
}

export function rankDeficient(line: string): string {
  return (
    `the matrix is rank deficient: ${line} {code} (counting from 1) is zero, not finite, ` +
    "or a combination of the earlier ones to within rounding"
  );
}

/** A panel is `width` columns of a strip, from `start` on. */
export const PANEL_PARAMS = { start: "u32", width: "u32" } as const;

/** The index in `r` of the first chunk's triangle. The others follow below it. */
export const FACTOR_PARAMS = { ...PANEL_PARAMS, rStart: "u32" } as const;

export const CHECK_PARAMS = { tolerance: "f32" } as const;

export const COPY_PARAMS = {
  rows: "u32",
  columns: "u32",
  ...placementParams("source"),
  ...placementParams("into"),
} as const;
