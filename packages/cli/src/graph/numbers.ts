import { fitTest, misfit } from "@millrace/formats";
import type { ElementType, ParamType } from "@millrace/library";
import { formatCount, quote } from "./wording.js";

/** The floats that JSON has no numbers for, as they are written in a graph file, a flag and the JSON report. */
export const NON_FINITE: ReadonlyMap<unknown, number> = new Map(
  [NaN, Infinity, -Infinity].map((value) => [String(value), value]),
);
export const NON_FINITE_SPELLING = 'write "NaN", "Infinity" or "-Infinity"';

/**
 * Why `type` cannot hold a value from a graph file, if it cannot. NaN or an infinity that was not written by name comes
 * from an overflow or a division by zero, so it is a mistake.
 */
export function valueProblem(value: unknown, type: ElementType, namesNonFinite = false): string | undefined {
  if (typeof value !== "number") return `expected a number, not ${quote(value)}`;
  if (!Number.isFinite(value) && !namesNonFinite) return `expected a finite number, not ${value}`;
  return fitTest(type)(value) ? undefined : `${value} ${misfit(type)}`;
}

/** A parameter's value as the library takes it. For a string or JSON, "NaN" is text. */
export function literalParam(value: unknown, type: ParamType): unknown {
  return type === "string" || type === "json" ? value : (NON_FINITE.get(value) ?? value);
}

/** The library takes any number for a float parameter, and would turn NaN in a JSON one into null. */
export function overflowProblem(value: unknown, type: ParamType, namesNonFinite = false): string | undefined {
  if (typeof value !== "number") return undefined;
  if (type === "json") return valueProblem(value, "f64");
  return type === "f32" || type === "f64" ? valueProblem(value, type, namesNonFinite) : undefined;
}

/** Why a value is not a whole number from 0 to `most`, if it is not. */
export function countProblem(value: number, most: number): string | undefined {
  if (!Number.isInteger(value)) return `expected a whole number, not ${value}`;
  if (value < 0) return `expected at least 0, not ${value}`;
  return value > most ? `expected at most ${formatCount(most)}, not ${value}, which is over the limit` : undefined;
}
