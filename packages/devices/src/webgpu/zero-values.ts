import { type Edit, edited, withoutComments } from "../wgsl/source-text.js";

const BRACE_OR_BARE_VARIABLE = /[{}]|\bvar\b[^;=:{}]*:([^;={}]+);/g;
/** A function's own braces make one level, so a declaration in a loop is at least this deep. */
const LOOP_DEPTH = 2;

/**
 * Gives `var x: T;` the initial value `T()` wherever it may be in a loop. WGSL says that it is zero each time that it is
 * reached, but Dawn zeroes it only the first time.
 */
export function withZeroValues(code: string): string {
  const edits: Edit[] = [];
  let depth = 0;
  for (const { 0: found, 1: type, index } of withoutComments(code).matchAll(BRACE_OR_BARE_VARIABLE)) {
    const end = index + found.length - 1;
    if (type === undefined) depth += found === "{" ? 1 : -1;
    else if (depth >= LOOP_DEPTH) edits.push({ start: end, end, text: ` = ${type.replaceAll("\n", " ")}()` });
  }
  return edited(code, edits);
}
