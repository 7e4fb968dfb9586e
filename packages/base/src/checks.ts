import { inspect } from "node:util";
import { type ErrorCode, MillraceError } from "./errors.js";
import { alternatives } from "./suggest.js";

// The checks that stand in for the type checker when the caller writes plain JavaScript.

export function invalid(message: string, code: ErrorCode = "INVALID_ARGUMENT"): MillraceError {
  return new MillraceError(code, message);
}

export function show(value: unknown): string {
  if (ArrayBuffer.isView(value))
    return `${value.constructor.name.startsWith("Int") ? "an" : "a"} ${value.constructor.name}`;
  return typeof value === "string"
    ? JSON.stringify(value)
    : inspect(value, { depth: 1, maxArrayLength: 8, breakLength: Infinity });
}

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** Checks that `value` is an object with no key but the known ones. */
export function checkKeys(value: unknown, known: readonly string[], what: string): void {
  if (!isRecord(value)) throw invalid(`${what} must be an object, not ${show(value)}`);
  for (const key in value) {
    if (!known.includes(key)) throw invalid(`${what} has an unknown key "${key}"; ${alternatives(key, known)}`);
  }
}

export function checkOneOf<T extends string>(value: unknown, known: readonly T[], what: string): T {
  if (known.includes(value as T)) return value as T;
  throw invalid(`${what} cannot be ${show(value)}; ${alternatives(String(value), known)}`);
}

export function checkInteger(value: unknown, least: number, most: number, what: string): number {
  if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  const range = most >= Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalid(`${what} must be a whole number ${range}, not ${show(value)}`);
}

/** Checks a value that may be left out. */
export function checkOptional(value: unknown, type: "string" | "boolean" | "function", what: string): void {
  if (value !== undefined && typeof value !== type) throw invalid(`${what} must be a ${type}, not ${show(value)}`);
}

/** Checks a list of whole numbers and returns a copy, which the caller's later changes cannot affect. */
export function checkIntegers(value: unknown, least: number, what: string, length?: number): readonly number[] {
  if (!Array.isArray(value) || (length !== undefined && value.length !== length)) {
    throw invalid(`${what} must be a list of ${length ?? "some"} whole numbers, not ${show(value)}`);
  }
  const items: number[] = [...value];
  const bad = items.findIndex((item) => !Number.isSafeInteger(item) || item < least);
  if (bad >= 0) checkInteger(items[bad], least, Number.MAX_SAFE_INTEGER, `${what}[${bad}]`);
  return items;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function checkTimeout(value: unknown, what: string): number {
  if (typeof value === "number" && value > 0) return value > LONGEST_TIMER_MS ? Infinity : value;
  throw invalid(`${what} must be a positive number of milliseconds, not ${show(value)}`);
}
