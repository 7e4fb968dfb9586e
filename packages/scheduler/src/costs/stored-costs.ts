import { isRecord } from "@millrace/base";
import type { LinkSpeed } from "@millrace/memory";
import type { StoredPoint } from "./curve.js";

export const COSTS_VERSION = 1;

export interface Entry {
  readonly key: string;
  /** As `Date.now()`. */
  readonly savedAt: number;
}

/** The cost file. */
export interface StoredCosts {
  readonly version: typeof COSTS_VERSION;
  readonly curves: readonly (Entry & { readonly points: readonly StoredPoint[] })[];
  readonly links: readonly (Entry & LinkSpeed)[];
}

export const NO_COSTS: StoredCosts = { version: COSTS_VERSION, curves: [], links: [] };

/** Every runtime starts with this check, so it does without a schema library. */
export function isStoredCosts(json: unknown): json is StoredCosts {
  return (
    isRecord(json) &&
    json.version === COSTS_VERSION &&
    areEntries(json.curves, ({ points }) => Array.isArray(points) && points.every(isPoint)) &&
    areEntries(json.links, ({ latencyMs, bytesPerMs }) => isPositive(latencyMs) && isPositive(bytesPerMs))
  );
}

function areEntries(list: unknown, isValid: (entry: Readonly<Record<string, unknown>>) => boolean): boolean {
  return (
    Array.isArray(list) &&
    list.every(
      (entry) => isRecord(entry) && typeof entry.key === "string" && Number.isFinite(entry.savedAt) && isValid(entry),
    )
  );
}

function isPoint(point: unknown): boolean {
  return Array.isArray(point) && point.length === 3 && point.every(isPositive) && point[0] >= 1;
}

function isPositive(value: unknown): boolean {
  return typeof value === "number" && value > 0 && value < Infinity;
}
