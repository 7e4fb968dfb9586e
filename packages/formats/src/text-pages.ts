import type { ReadRuns, SourceFile } from "./source-file.js";

/** Small enough to parse in a few milliseconds. It is also the longest line. */
const PAGE_BYTES = 64 << 10;
/** In UTF-8. Text copied from a web page has them. */
const NO_BREAK_SPACE = "\xc2\xa0";

/** Where a line starts. */
export interface TextPosition {
  readonly offset: number;
  /** From 1. */
  readonly line: number;
}

/** A stretch of whole lines. */
export interface TextPage {
  readonly lines: readonly string[];
  readonly next: TextPosition;
}

/** Reads a text file page by page from any line, whatever its line ends and byte-order mark. */
export class TextPages {
  readonly start: TextPosition;
  readonly #file: SourceFile;
  readonly #encoding: "bytes" | "utf16le" | "utf16be";

  constructor(file: SourceFile) {
    const mark = file.peek(0, 3).toString("hex");
    this.#file = file;
    this.#encoding = mark.startsWith("fffe") ? "utf16le" : mark.startsWith("feff") ? "utf16be" : "bytes";
    this.start = { offset: this.#encoding !== "bytes" ? 2 : mark === "efbbbf" ? 3 : 0, line: 1 };
  }

  /** The first characters of the file, for telling its format. */
  opening(): string {
    return this.#decode(this.#file.peek(this.start.offset, 512));
  }

  isEnd(position: TextPosition): boolean {
    return position.offset >= this.#file.size;
  }

  readSync(position: TextPosition): TextPage {
    return this.#split(this.#file.peek(position.offset, PAGE_BYTES), position);
  }

  async read(position: TextPosition, read: ReadRuns): Promise<TextPage> {
    const bytes = Buffer.allocUnsafe(Math.min(PAGE_BYTES, this.#file.size - position.offset));
    await read(bytes, [position.offset]);
    return this.#split(bytes, position);
  }

  #decode(bytes: Buffer): string {
    // Numbers are ASCII, and Latin-1 keeps one character to a byte whatever the comments are written in.
    if (this.#encoding === "bytes") return bytes.toString("latin1").replaceAll(NO_BREAK_SPACE, "  ");
    const units = bytes.subarray(0, bytes.length & ~1);
    return (this.#encoding === "utf16be" ? units.swap16() : units).toString("utf16le");
  }

  #split(bytes: Buffer, { offset, line }: TextPosition): TextPage {
    let text = this.#decode(bytes);
    let end = this.#file.size;
    if (offset + PAGE_BYTES < end) {
      // A carriage return at the very end may be half of a pair.
      const length = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r", text.length - 2)) + 1;
      if (length === 0) this.#file.refuse(`line ${line} is longer than ${PAGE_BYTES} bytes`);
      text = text.slice(0, length);
      end = offset + length * (this.#encoding === "bytes" ? 1 : 2);
    }
    const lines = text.split(/\r\n?|\n/);
    if (lines.at(-1) === "") lines.pop();
    return { lines, next: { offset: end, line: line + lines.length } };
  }
}
