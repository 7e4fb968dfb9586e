import { stripVTControlCharacters } from "node:util";
import picocolors from "picocolors";
import { stdoutIsTerminal } from "./stdout.js";

type Colours = ReturnType<typeof picocolors.createColors>;

/** `isTTY` is undefined on a pipe, and picocolors would then guess, which it gets wrong when CI is set. */
function coloursFor(isTerminal = false): Colours {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return picocolors.createColors(!NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : isTerminal && TERM !== "dumb"));
}

export const stdoutColours = coloursFor(stdoutIsTerminal);
export const stderrColours = coloursFor(process.stderr.isTTY);

/** Escapes control characters, so that text from a file cannot send commands to the terminal. */
export function plain(text: string): string {
  return text.replaceAll(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Like `plain`, for several lines. Lines after the first are indented, so that none looks like a new message. */
export function plainLines(text: string): string {
  return text.replaceAll("\t", "  ").split(/\r?\n/).map(plain).join("\n  ");
}

export function formatDuration(ms: number): string {
  if (ms >= 3_600_000) return `${Math.floor(ms / 3_600_000)} h ${Math.floor((ms / 60_000) % 60)} min`;
  if (ms >= 120_000) return `${Math.floor(ms / 60_000)} min ${Math.floor((ms / 1000) % 60)} s`;
  return ms >= 1000 ? `${Number((ms / 1000).toPrecision(3))} s` : `${Number(ms.toPrecision(3))} ms`;
}

export function formatPercent(fraction: number): string {
  return `${Math.round(100 * Math.min(1, fraction || 0))}%`;
}

/** Aligns the first `textColumns` columns to the left and the rest to the right. */
export function formatTable(rows: readonly (readonly string[])[], textColumns: number): string[] {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths = rows[0].map((_, column) => rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 0));
  const pad = (cell: string, column: number): string => {
    const space = " ".repeat(widths[column] - widthOf(cell));
    return column < textColumns ? cell + space : space + cell;
  };
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}
