const COMMENT_MARK = /\/\*|\*\/|\/\//g;

/** Drops a byte-order mark, and makes every line break that WGSL knows a line feed, as the rest of this folder assumes. */
export function normalized(code: string): string {
  return code.replace(/^\ufeff+/, "").replaceAll(/\r\n|[\v\f\r\u0085\u2028\u2029]/g, "\n");
}

/** Turns comments into spaces, so that every other character keeps its place. Block comments nest in WGSL. */
export function withoutComments(code: string): string {
  const edits: Edit[] = [];
  let [start, depth] = [0, 0];
  const blankTo = (end: number): void =>
    void edits.push({ start, end, text: code.slice(start, end).replaceAll(/[^\n]/g, " ") });
  COMMENT_MARK.lastIndex = 0;
  for (let mark; (mark = COMMENT_MARK.exec(code));) {
    if (depth === 0) start = mark.index;
    if (mark[0] === "/*") depth++;
    else if (mark[0] === "*/" && depth > 0) {
      if (--depth === 0) blankTo(mark.index + 2);
    } else if (mark[0] === "//" && depth === 0) {
      const end = code.indexOf("\n", start);
      blankTo((COMMENT_MARK.lastIndex = end < 0 ? code.length : end));
    } else COMMENT_MARK.lastIndex = mark.index + 1; // Its second character may start a mark.
  }
  return edited(code, edits);
}

/** Replaces the characters from `start` up to `end`. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Applies edits that do not overlap. Line numbers stay as they were, provided that no edit adds a line. */
export function edited(code: string, edits: readonly Edit[]): string {
  let [result, at] = ["", 0];
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
    const lostLines = code.slice(start, end).split("\n").length - text.split("\n").length;
    result += code.slice(at, start) + text + "\n".repeat(lostLines);
    at = end;
  }
  return result + code.slice(at);
}
