// How flags are declared, and how their values are read.
import { parseByteSize } from "@millrace/base";
import type { RuntimeOptions } from "@millrace/library";
import { InvalidArgumentError, Option } from "commander";

const MS_PER_UNIT: Readonly<Record<string, number>> = { ms: 1, s: 1000, min: 60_000, h: 3_600_000 };

function refuse(expectation: string): never {
  throw new InvalidArgumentError(`Expected ${expectation}.`);
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) =>
    /^\d{1,15}$/.test(text) && Number(text) >= least ? Number(text) : refuse(`a whole number from ${least} up`);
}

export function byteSize(text: string): number {
  try {
    return parseByteSize(text, "the size");
  } catch {
    return refuse("a size such as 64MiB, 1.5GB or 4096");
  }
}

export function duration(text: string): number {
  const [, digits, unit = "ms"] = /^(\d+(?:\.\d+)?)\s*(ms|s|min|h)?$/.exec(text) ?? [];
  return Number(digits) > 0 ? Number(digits) * MS_PER_UNIT[unit] : refuse("a time such as 500ms, 30s or 2min");
}

export function gpuChoice(text: string): RuntimeOptions["gpus"] {
  if (text === "auto" || text === "all" || text === "none") return text;
  if (/^\d+(?:\s*,\s*\d+)*$/.test(text)) return text.split(",").map(Number);
  return refuse('auto, all, none, or indices from "millrace devices" such as 0,1');
}

export function path(text: string): string {
  return text === "" ? refuse("a path") : text;
}

export function setting(text: string): number {
  if (/^(?:NaN|-?Infinity)$/.test(text)) return Number(text);
  const isDecimal = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
  return isDecimal ? Number(text) : refuse("a number such as 8, -0.5, 1e-6, NaN or Infinity");
}

/** Collects a flag that may be repeated. The last value for a name counts. */
export function assignments<T>(
  example: string,
  parse: (text: string) => T,
): (text: string, earlier?: ReadonlyMap<string, T>) => ReadonlyMap<string, T> {
  return (text, earlier) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? refuse(`a name, "=" and a value, such as ${example}`);
    return new Map(earlier).set(name, parse(value));
  };
}

export function flag<T>(syntax: string, description: string, parse?: (text: string, earlier?: T) => T): Option {
  const option = new Option(syntax, description);
  return parse ? option.argParser(parse) : option;
}

export const grouped = (heading: string, options: Option[]): Option[] =>
  options.map((option) => option.helpGroup(heading));
