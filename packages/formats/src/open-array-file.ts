import { type ElementType, OPENING_LENGTH, wrongFormat } from "@millrace/base";
import type { ArrayFile } from "./array-file.js";
import { BinaryArray } from "./binary-array.js";
import type { ByteSource } from "./byte-source.js";
import { quoteKey } from "./keys.js";
import { CsrArray } from "./matrix-market-csr.js";
import { MatrixMarketFile } from "./matrix-market-file.js";
import { gunzipMatrixMarket, GZIP_SIGNATURE } from "./matrix-market-gzip.js";
import { MATRIX_MARKET_BANNER } from "./matrix-market-syntax.js";
import { NPY_MAGIC, readNpyLayout } from "./npy-header.js";
import { openNpzMember, ZIP_SIGNATURES } from "./npz-member.js";
import { isSafetensors, openTensor } from "./safetensors.js";
import { excerpt, SourceFile } from "./source-file.js";
import { TextPages } from "./text-pages.js";

const FORMATS = "an .npy, .npz, .safetensors or Matrix Market file";

/**
 * Reads the header of an array file, whose format is told by content. `type` converts the values, and `key` chooses
 * one array of several. Large compressed arrays are unpacked under `scratchFolder` when they are first read. Throws
 * `FILE_INVALID`, with the file and the cause.
 */
export function openArrayFile(path: string, type?: ElementType, key?: string, scratchFolder?: string): ArrayFile {
  const file = new SourceFile(path);
  if (file.size === 0) file.refuse("it is empty");
  const signature = file.peek(0, OPENING_LENGTH).toString("latin1");
  if (NPY_MAGIC.startsWith(signature.slice(0, NPY_MAGIC.length))) {
    if (key !== undefined) file.refuse(`it is an .npy file, whose one array has no key; leave out ${quoteKey(key)}`);
    return new BinaryArray(file, readNpyLayout(file), type);
  }
  // This comes before the shorter signatures, which the length at the start of such a file can match by chance.
  if (isSafetensors(signature)) return openTensor(file, type, key);
  if (ZIP_SIGNATURES.some((start) => signature.startsWith(start))) {
    const member = openNpzMember(file, key, scratchFolder);
    return thenRelease(member, () => new BinaryArray(member, readNpyLayout(member), type));
  }

  const text = signature.startsWith(GZIP_SIGNATURE) ? gunzipMatrixMarket(file, scratchFolder) : file;
  return thenRelease(text, () => {
    const pages = new TextPages(text);
    const opening = pages.opening();
    if (!MATRIX_MARKET_BANNER.test(opening)) {
      file.refuse(
        wrongFormat(signature, FORMATS) ??
          `it is neither an .npy, .npz or .safetensors file, nor has it a "%%MatrixMarket" banner; it starts ${excerpt(opening)}`,
      );
    }
    return key === undefined ? new MatrixMarketFile(text, pages, type) : new CsrArray(file, text, pages, type, key);
  });
}

/** A graph may open thousands of files, so none keeps what it unpacked to reach its header. */
function thenRelease(source: ByteSource, open: () => ArrayFile): ArrayFile {
  try {
    return open();
  } finally {
    source.release?.();
  }
}
