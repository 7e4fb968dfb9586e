import type { GpuBody } from "@millrace/scheduler";
import { withoutComments } from "./source-text.js";

/** Some whole lines of a shader. */
export interface Part {
  readonly text: string;
  /** The key of the body that these lines stand for, one for one. */
  readonly author?: "header" | "wgsl";
  /** What an error in it means. */
  readonly meaning?: string;
}

/** Makes `Shader.locate`. */
export function locator(parts: readonly Part[], body: GpuBody): (line: number) => string {
  return (line) => {
    const lines = parts.flatMap(({ text, author, meaning }) =>
      (author ? (body[author] ?? "") : text)
        .split("\n")
        .map((source, index) => ({ source, meaning, place: author && `line ${index + 1} of its ${author}` })),
    );
    const { source = "", place, meaning } = lines[line - 1] ?? {};
    if (meaning) return `because ${meaning}`;
    if (place) return `${place}: ${source.trim()}${readOnlyNote(source, body)}${braceNote(body)}`;
    // A missing semicolon or brace is noticed only in the lines that follow the author's.
    const last = lines.findLast((each) => each.place && each.source.trim());
    if (last && !source.includes("var<") && !source.startsWith("struct mr_")) {
      return `after ${last.place}, its last: ${last.source.trim()}${braceNote(body)}`;
    }
    return `in what the runtime adds (check for an unclosed brace): ${source.trim()}`;
  };
}

/** A brace too many or too few is noticed far from its place, and as some other mistake. */
function braceNote(body: GpuBody): string {
  for (const author of ["header", "wgsl"] as const) {
    const code = withoutComments(body[author] ?? "");
    const [opened, closed] = ["{", "}"].map((brace) => code.split(brace).length - 1);
    if (opened !== closed) return ` (its ${author} has ${opened} "{" and ${closed} "}")`;
  }
  return "";
}

/** The author sees `read_write` in the code, and would not understand why writing is a mistake. */
function readOnlyNote(source: string, { own }: GpuBody): string {
  const words = source.split(/\P{XIDC}+/u);
  const variable = own?.variables.find(({ name, isDemoted }) => isDemoted && words.includes(name));
  return variable ? ` ("${variable.name}" is read-only, because its slot has access "read")` : "";
}
