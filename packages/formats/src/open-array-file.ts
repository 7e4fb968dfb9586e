import type { ElementType } from "@millrace/base";
import type { ArrayFile } from "./array-file.js";
import { MatrixMarketFile } from "./matrix-market-file.js";
import { MATRIX_MARKET_BANNER } from "./matrix-market-syntax.js";
import { NpyFile } from "./npy-file.js";
import { NPY_MAGIC } from "./npy-header.js";
import { excerpt, SourceFile } from "./source-file.js";
import { TextPages } from "./text-pages.js";

const SIGNATURE_BYTES = 32;

/** Files that are often found where an array was meant, by their first bytes. */
const LOOKALIKES: readonly (readonly [signature: string, problem: string])[] = [
  ["PK\x03\x04", "it is a zip archive, such as an .npz file; unzip it and name one of the .npy files inside"],
  ["\x1f\x8b", "it is compressed with gzip; unpack it first"],
  ["\x89HDF", "it is an HDF5 file; save the array with numpy.save"],
  ["MATLAB", "it is a MATLAB file; save the array as .npy or Matrix Market"],
  ["\x80", "it looks like a Python pickle; save the array with numpy.save"],
  ["version https://git-lfs", 'it is a Git LFS pointer; fetch the data with "git lfs pull"'],
];

/**
 * Reads the header of an `.npy` or Matrix Market file, told apart by content. `type` converts the values. Throws
 * `FILE_INVALID`, with the file and the cause.
 */
export function openArrayFile(path: string, type?: ElementType, key?: string): ArrayFile {
  const file = new SourceFile(path);
  if (file.size === 0) file.refuse("it is empty");
  if (key !== undefined) file.refuse(`it has no array with the key ${excerpt(key)}`);
  const signature = file.peek(0, SIGNATURE_BYTES).toString("latin1");
  if (NPY_MAGIC.startsWith(signature.slice(0, NPY_MAGIC.length))) return new NpyFile(file, type);

  const pages = new TextPages(file);
  const opening = pages.opening();
  if (MATRIX_MARKET_BANNER.test(opening)) return new MatrixMarketFile(file, pages, type);
  return file.refuse(
    LOOKALIKES.find(([start]) => signature.startsWith(start))?.[1] ??
      `it has neither the magic string of an .npy file nor a "%%MatrixMarket" banner; it starts ${excerpt(opening)}`,
  );
}
