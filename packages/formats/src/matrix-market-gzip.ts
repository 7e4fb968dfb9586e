import { formatBytes, OPENING_LENGTH, wrongFormat } from "@millrace/base";
import type { ByteSource } from "./byte-source.js";
import { checkExpansion, expansionLimit, inflate, MAX_DEFLATE_RATIO } from "./inflate.js";
import { leastBytesOf, MATRIX_MARKET_BANNER, readMatrixMarketHeader } from "./matrix-market-syntax.js";
import { excerpt, type SourceFile } from "./source-file.js";
import { TextPages } from "./text-pages.js";
import { UnpackedSource } from "./unpacked-source.js";

export const GZIP_SIGNATURE = "\x1f\x8b";
/** What a compressed file may expand to: so much for its comments, and so much more for each entry that it declares. */
export const COMMENT_BYTES = 16 << 20;
const ENTRY_BYTES = 256;
export const UNPACK_FIRST = "unpack it first, with gunzip";

/** The text of a compressed Matrix Market file. gzip does not state its size reliably, so the header sets a limit. */
export function gunzipMatrixMarket(file: SourceFile, scratchFolder?: string): ByteSource {
  function gunzip(limit: number): UnpackedSource {
    function* unpack(): Generator<Buffer> {
      let size = 0;
      for (const chunk of inflate(file, "Gunzip")) {
        size += chunk.length;
        if (size > limit) file.refuse(`it expands past its limit of ${formatBytes(limit)}; ${UNPACK_FIRST}`);
        yield chunk;
      }
    }
    return new UnpackedSource(file, unpack, Infinity, scratchFolder);
  }

  const start = gunzip(COMMENT_BYTES);
  try {
    const pages = new TextPages(start);
    if (!MATRIX_MARKET_BANNER.test(pages.opening())) {
      const other = wrongFormat(start.peek(0, OPENING_LENGTH).toString("latin1"), "Matrix Market");
      file.refuse(
        `only Matrix Market may be compressed with gzip; once unpacked, ${other ?? `it starts ${excerpt(pages.opening())}`}`,
      );
    }
    const header = readMatrixMarketHeader(start, pages);
    if (leastBytesOf(header) > MAX_DEFLATE_RATIO * file.size) {
      file.refuse(`it is truncated: ${file.size} bytes cannot hold the ${header.entries} entries that it declares`);
    }
    checkExpansion(file, leastBytesOf(header), UNPACK_FIRST);
    return gunzip(Math.min(expansionLimit(file.size), COMMENT_BYTES + ENTRY_BYTES * header.entries));
  } finally {
    start.release();
  }
}
