import { createRequire } from "node:module";
import type * as Encoding from "@exodus/bytes/encoding-lite.js";
import type { ByteSource, ReadRuns } from "./byte-source.js";

/** A page is small enough to parse in a few milliseconds, and even, so that none starts inside a UTF-16 unit. */
export const PAGE_BYTES = 64 << 10;
const OPENING_BYTES = 512;
const LINE_END = /\r\n?|\n/;
/** How UTF-8's no-break space reads in a file without a byte-order mark. Text copied from a web page has them. */
const NO_BREAK_SPACE = "\xc2\xa0";

let library: typeof Encoding | undefined;

/** Loading the decoders takes about 25 ms, which programs and threads that open no text file should not pay. */
function decoders(): typeof Encoding {
  return (library ??= createRequire(import.meta.url)("@exodus/bytes/encoding-lite.js") as typeof Encoding);
}

export interface PageStart {
  /** In bytes. */
  readonly offset: number;
  /** The number of the page's first line, from 1. */
  readonly line: number;
}

export interface TextPage {
  readonly lines: readonly string[];
  readonly next: PageStart;
}

/**
 * Reads a text file in pages of whole lines, in any order. Pages start at fixed byte offsets, because decoded text does
 * not tell how many bytes it took. The line that is under way at such an offset belongs to the page before.
 */
export class TextPages {
  readonly start: PageStart = { offset: 0, line: 1 };
  readonly #file: ByteSource;
  readonly #encoding: string;

  constructor(file: ByteSource) {
    this.#file = file;
    // Numbers are ASCII, and Windows-1252 accepts every byte, whatever the comments are written in.
    this.#encoding = decoders().getBOMEncoding(file.peek(0, 3)) ?? "windows-1252";
  }

  /** The first characters of the file, for telling its format. */
  opening(): string {
    return this.#newDecoder().decode(this.#file.peek(0, OPENING_BYTES)).replaceAll(NO_BREAK_SPACE, " ");
  }

  isEnd({ offset }: PageStart): boolean {
    return offset >= this.#file.size;
  }

  readSync(start: PageStart): TextPage {
    return this.#split(this.#file.peek(start.offset, 2 * PAGE_BYTES), start);
  }

  async read(start: PageStart, read: ReadRuns): Promise<TextPage> {
    const bytes = Buffer.allocUnsafe(Math.min(2 * PAGE_BYTES, this.#file.size - start.offset));
    await read(bytes, [start.offset]);
    return this.#split(bytes, start);
  }

  #newDecoder(): InstanceType<typeof Encoding.TextDecoder> {
    return new (decoders().TextDecoder)(this.#encoding);
  }

  /** `bytes` holds this page and the next, where this page's last line ends. */
  #split(bytes: Buffer, { offset, line }: PageStart): TextPage {
    const decoder = this.#newDecoder();
    const text = decoder.decode(bytes.subarray(0, PAGE_BYTES), { stream: true });
    const following = decoder.decode(bytes.subarray(PAGE_BYTES), { stream: true });
    const end = following.search(LINE_END);
    const lines = (text + (end < 0 ? following : following.slice(0, end + 1)))
      .replaceAll(NO_BREAK_SPACE, " ")
      .split(LINE_END);
    if (lines.at(-1) === "") lines.pop();
    if (offset > 0) lines.shift();
    if (end < 0 && offset + bytes.length < this.#file.size) {
      this.#file.refuse(`line ${line + lines.length - 1} is longer than ${PAGE_BYTES} bytes`);
    }
    return { lines, next: { offset: offset + PAGE_BYTES, line: line + lines.length } };
  }
}
