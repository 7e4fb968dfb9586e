import { distance } from "fastest-levenshtein";

/** The candidate that `name` is most likely a misspelling of. */
export function suggest(name: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits < bestDistance) [best, bestDistance] = [candidate, edits];
  }
  return best;
}

/** The end of a message about an unknown name: the nearest known one, or else all of them. */
export function alternatives(name: string, candidates: readonly string[]): string {
  if (candidates.length === 0) return "there are none";
  const nearest = candidates.length > 4 ? suggest(name, candidates) : undefined;
  return nearest ? `did you mean "${nearest}"?` : `expected ${candidates.map((known) => `"${known}"`).join(", ")}`;
}
