import { invalid, messageOf, rangeOf, show } from "@millrace/base";
import type { EncodedParams, ProgramParam } from "@millrace/scheduler";

/** A private copy of a parameter's value, as every body will see it. */
export function encodeParam({ name, type }: ProgramParam, value: unknown, kernel: string): number | string {
  if (typeof value === "number") {
    if (type === "f32") return Math.fround(value);
    if (type === "u32" ? value === value >>> 0 : type === "i32" ? value === (value | 0) : type === "f64") return value;
  }
  return encodeText({ name, type }, value, kernel);
}

/** It also refuses what `encodeParam` has found to be no number of the parameter's type. */
function encodeText({ name, type }: ProgramParam, value: unknown, kernel: string): string {
  if (type === "string" || type === "json") {
    const text = type === "json" ? toJson(value) : value;
    if (typeof text === "string") return text;
    const problem = text instanceof Error ? ` (${messageOf(text)})` : "";
    throw invalid(
      `parameter "${name}" of ${kernel} must be ${type === "json" ? "JSON" : "a string"}, not ${show(value)}${problem}`,
    );
  }
  const expected = type[0] === "f" ? "a number" : `a whole number from ${rangeOf(type).join(" to ")}`;
  throw invalid(`parameter "${name}" of ${kernel} is ${type}, so it must be ${expected}, not ${show(value)}`);
}

/** The parameters by name, as a body sees them. */
export function decodeParams(declared: readonly ProgramParam[], values: EncodedParams): Record<string, unknown> {
  const params: Record<string, unknown> = {};
  for (let index = 0; index < declared.length; index++) {
    const { name, type } = declared[index];
    params[name] = type === "json" ? JSON.parse(values[index] as string) : values[index];
  }
  return params;
}

function toJson(value: unknown): unknown {
  try {
    return JSON.stringify(value);
  } catch (error) {
    return error;
  }
}
