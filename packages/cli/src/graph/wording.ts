import { suggest } from "@millrace/base";
import type { Shape } from "@millrace/library";

const MAX_LISTED = 12;
/** Every unknown name is compared with each known one, so a graph with very many has only its first ones searched. */
const MAX_SEARCHED = 2000;

/** A value from a file, short enough for a message. */
export function quote(value: unknown): string {
  const text = typeof value === "number" ? String(value) : JSON.stringify(value);
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(", ")}]`;
}

export function formatCount(count: number): string {
  return Math.round(count).toLocaleString("en-US");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A message about a name that is not among `known`, with the nearest one that is, or else a list. */
export function unknownName(what: string, name: string, known: Iterable<string>): string {
  const names: string[] = [];
  for (const candidate of known) if (names.push(candidate) === MAX_SEARCHED) break;
  // Where no name is spelt nearly alike, the fallbacks find "linalg.matmul" for "matmul", and "f32" for "float32".
  const abbreviation = name.replace(/^(\D)\D*(\d+)$/, "$1$2");
  const nearest = suggest(name, names) ?? names.find((other) => other.endsWith(`.${name}`) || other === abbreviation);
  const listed = names.slice(0, MAX_LISTED).map(quote).join(", ") + (names.length > MAX_LISTED ? ", ..." : "");
  const help = nearest ? `did you mean ${quote(nearest)}?` : listed ? `expected one of ${listed}` : "there are none";
  return `unknown ${what} ${quote(name)}; ${help}`;
}
