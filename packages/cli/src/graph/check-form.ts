import { suggest } from "@millrace/base";
import type * as z from "zod";
import type { Findings, JsonPath } from "./json-location.js";
import { graphSchema } from "./schema.js";
import { formatCount, quote, unknownName } from "./wording.js";

type Issue = z.core.$ZodIssue;

const MISPLACED_LOOP = 'unknown key "for"; a loop is written { "for": { "i": [0, 10] }, "tasks": [...] }';

const SHAPE_FORM = '; give an expression for each axis, as in ["n", "x.shape[1]"]';

const KINDS: Readonly<Record<string, string>> = {
  object: "an object",
  record: "an object",
  array: "a list",
  string: "a string",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

/**
 * Checks a document against the schema, and records each mistake in the terms of someone who wrote it by hand. Unknown
 * keys are removed, so that later checks meet only values that the schema has judged.
 */
export function checkForm(document: unknown, findings: Findings): void {
  const issues = flatten(graphSchema.safeParse(document).error?.issues ?? [], []);
  // A misspelt key is one mistake, not an unknown key and a missing one.
  const meant = new Set<string>();
  for (const issue of issues) {
    if (issue.code !== "unrecognized_keys") continue;
    const path = issue.path as JsonPath;
    const known = issue.message.split(" ");
    for (const key of issue.keys) {
      const message = key === "for" ? MISPLACED_LOOP : unknownName("key", key, known);
      findings.list.push({ path: [...path, key], message, onKey: true });
      Reflect.deleteProperty(valueAt(document, path) as object, key);
      const nearest = suggest(key, known);
      if (nearest === undefined || valueAt(document, [...path, nearest]) !== undefined) continue;
      meant.add(JSON.stringify([...path, nearest]));
      findings.markMalformed([...path, nearest]);
    }
  }
  for (const issue of issues) {
    if (issue.code === "unrecognized_keys") continue;
    const path = issue.path as JsonPath;
    const value = valueAt(document, path);
    findings.markMalformed(path);
    if (value !== undefined) {
      findings.list.push({ path, message: describe(issue, value), onKey: issue.code === "invalid_key" });
    } else if (!meant.has(JSON.stringify(path))) {
      findings.list.push({ path: path.slice(0, -1), message: `${quote(path.at(-1))} is missing` });
    }
  }
}

function valueAt(document: unknown, path: JsonPath): unknown {
  return path.reduce((value, key) => (value as Record<string | number, unknown> | undefined)?.[key], document);
}

/** Replaces each failed union by the issues of its nearest alternative: of the right kind, with the fewest unknown keys. */
function flatten(issues: readonly Issue[], prefix: readonly PropertyKey[]): Issue[] {
  return issues.flatMap((issue) => {
    const path = [...prefix, ...issue.path];
    if (issue.code !== "invalid_union") return [{ ...issue, path }];
    const [nearest] = issue.errors
      .filter((branch) => !branch.some(isWrongKind))
      .sort((a, b) => unknownKeyCount(a) - unknownKeyCount(b));
    return nearest ? flatten(nearest, path) : [{ ...issue, path }];
  });
}

function isWrongKind({ code, path }: Issue): boolean {
  return path.length === 0 && (code === "invalid_type" || code === "invalid_value");
}

function unknownKeyCount(issues: readonly Issue[]): number {
  const unknown = issues.find(({ code, path }) => code === "unrecognized_keys" && path.length === 0);
  return unknown?.code === "unrecognized_keys" ? unknown.keys.length : 0;
}

function expectation(issue: Issue): string {
  if (issue.code === "invalid_value") return issue.values.map(quote).join(" or ");
  return issue.code === "invalid_type" ? (KINDS[issue.expected] ?? issue.expected) : issue.message;
}

function describeChoice(alternatives: readonly Issue[], value: unknown): string {
  const words = alternatives.flatMap((issue) => (issue.code === "invalid_value" ? issue.values : []));
  if (typeof value === "string" && typeof words[0] === "string") return unknownName("value", value, words as string[]);
  return `expected ${[...new Set(alternatives.map(expectation))].join(" or ")}, not ${quote(value)}`;
}

function describeBound(relation: string, bound: number | bigint, value: unknown): string {
  const limit = `expected ${relation} ${formatCount(Number(bound))}`;
  if (Array.isArray(value)) return `${limit} items, not ${value.length}`;
  return typeof value === "string" ? `${limit} characters, not ${value.length}` : `${limit}, not ${quote(value)}`;
}

function isShapeAsText({ path }: Issue, value: unknown): boolean {
  const isPerAxis = path.length > 2 && ["shape", "tile"].includes(String(path.at(-1)));
  return isPerAxis && typeof value === "string";
}

function describe(issue: Issue, value: unknown): string {
  switch (issue.code) {
    case "invalid_type":
      return describeChoice([issue], value) + (isShapeAsText(issue, value) ? SHAPE_FORM : "");
    case "invalid_value":
      return describeChoice([issue], value);
    case "invalid_union":
      return describeChoice(issue.errors.flat().filter(isWrongKind), value);
    case "invalid_key":
      return describe(issue.issues[0], issue.path.at(-1));
    case "too_big":
      return `${describeBound("at most", issue.maximum, value)}, which is over the limit`;
    case "too_small":
      return describeBound(issue.inclusive ? "at least" : "more than", issue.minimum, value);
    default:
      return `${quote(value)} is not valid: ${issue.message}`;
  }
}
