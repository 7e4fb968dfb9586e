import { inspect, types } from "node:util";
import type { Failure } from "@millrace/scheduler";
import type { Thrown, WorkerFailure, WorkerRefusal } from "./protocol.js";

/** The most errors to pack for one throw, counting those nested as causes or properties. */
const MAX_ERRORS = 16;
const BUILT_IN_ERRORS = [TypeError, RangeError, ReferenceError, SyntaxError];

/** Thrown by the worker's own code, to end a job with exactly this report and no `cause`. */
export class JobFailure extends Error {
  constructor(readonly report: WorkerFailure | WorkerRefusal) {
    super();
  }
}

/** Both tests are needed: a DOMException passes only `instanceof`, and an error from another realm only the other. */
function isError(thrown: unknown): thrown is Error {
  return types.isNativeError(thrown) || thrown instanceof Error;
}

export function describeThrown(thrown: unknown): string {
  if (isError(thrown)) return String(thrown.message);
  return typeof thrown === "string" ? thrown : `it threw ${inspect(thrown)}`;
}

/** The `failCode` property of a thrown error, which is how a CPU body does what `fail(code)` does in WGSL. */
export function failCodeOf(thrown: unknown): number | undefined {
  const code: unknown = isError(thrown) && Object.getOwnPropertyDescriptor(thrown, "failCode")?.value;
  return Number.isInteger(code) ? (code as number) : undefined;
}

export function packThrown(thrown: unknown, seen = new Set<unknown>()): Thrown {
  if (!isError(thrown)) return { value: cloneable(thrown) };
  if (seen.has(thrown) || seen.size >= MAX_ERRORS) return { value: String(thrown) };
  seen.add(thrown);
  // Getters are skipped, because calling one could throw.
  const properties = Object.entries(Object.getOwnPropertyDescriptors(thrown))
    .filter(([key, property]) => "value" in property && (property.enumerable || key === "cause"))
    .map(([key, { value }]) => [key, packThrown(value, seen)]);
  return {
    error: { name: String(thrown.name), message: String(thrown.message), stack: String(thrown.stack) },
    properties: Object.fromEntries(properties),
  };
}

function cloneable(value: unknown): unknown {
  try {
    return structuredClone(value);
  } catch {
    return inspect(value);
  }
}

export function unpackFailure({ thrown, ...failure }: WorkerFailure): Failure {
  return thrown ? { ...failure, cause: unpackThrown(thrown) } : failure;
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
