import { inspect, types } from "node:util";
import type { Thrown } from "./protocol.js";

const MAX_DEPTH = 8;
const BUILT_IN_ERRORS = [TypeError, RangeError, ReferenceError, SyntaxError];

export function describeThrown(thrown: unknown): string {
  if (types.isNativeError(thrown)) return String(thrown.message);
  return typeof thrown === "string" ? thrown : `it threw ${inspect(thrown)}`;
}

export function packThrown(thrown: unknown, depth = 0): Thrown {
  if (types.isNativeError(thrown) && depth < MAX_DEPTH) {
    const entries = Object.entries(thrown);
    if ("cause" in thrown) entries.push(["cause", thrown.cause]);
    return {
      error: { name: String(thrown.name), message: String(thrown.message), stack: String(thrown.stack) },
      properties: Object.fromEntries(entries.map(([key, value]) => [key, packThrown(value, depth + 1)])),
    };
  }
  try {
    return { value: structuredClone(thrown) };
  } catch {
    return { value: inspect(thrown) };
  }
}

export function unpackThrown(thrown: Thrown): unknown {
  if ("value" in thrown) return thrown.value;
  const { name, message, stack } = thrown.error;
  const error = new (BUILT_IN_ERRORS.find((type) => type.name === name) ?? Error)(message);
  if (error.name !== name) error.name = name;
  error.stack = stack;
  for (const [key, value] of Object.entries(thrown.properties)) Reflect.set(error, key, unpackThrown(value));
  return error;
}
