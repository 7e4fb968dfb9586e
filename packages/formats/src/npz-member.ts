import { setImmediate as nextTurn } from "node:timers/promises";
import zlib from "node:zlib";
import type { Entry } from "yauzl";
import { type ByteSource, FileRange } from "./byte-source.js";
import { FileMemo } from "./file-memo.js";
import { checkExpansion, chunksOf, inflate, MAX_DEFLATE_RATIO } from "./inflate.js";
import { quoteKey, refuseKey } from "./keys.js";
import type { SourceFile } from "./source-file.js";
import { IN_MEMORY_BYTES, UnpackedSource } from "./unpacked-source.js";
import { ZipDirectory } from "./zip-directory.js";

/** The start of a member, or the end of an archive that has none. */
export const ZIP_SIGNATURES = ["PK\x03\x04", "PK\x05\x06"];
const [STORED, DEFLATED] = [0, 8];
const SUFFIX = ".npy";

const directories = new FileMemo<ZipDirectory>();

/** The bytes of the `.npy` file that an `.npz` archive has under this key. */
export function openNpzMember(file: SourceFile, key: string | undefined, scratchFolder?: string): ByteSource {
  const directory = directories.get(file, () => new ZipDirectory(file));
  const { members } = directory;
  // NumPy takes a member's whole name as its key too.
  const entries = key === undefined ? undefined : (members.get(key + SUFFIX) ?? members.get(key));
  if (key === undefined || !entries) return refuseKey(file, key, keysOf(file, [...members.keys()]));

  const [entry] = entries;
  const { compressionMethod: method, compressedSize, uncompressedSize: size } = entry;
  const range = new FileRange(file, quoteKey(key), directory.offsetOf(entry), compressedSize);
  if (entries.length > 1) range.refuse(`the archive has ${entries.length} members of that name`);
  if (entry.isEncrypted()) range.refuse("it is encrypted");
  if (method !== STORED && method !== DEFLATED) {
    range.refuse(`it is compressed by zip method ${method}, and only stored and deflated members are supported`);
  }
  if (size > MAX_DEFLATE_RATIO * compressedSize) {
    range.refuse(`it is damaged: ${compressedSize} compressed bytes cannot hold the ${size} that it declares`);
  }
  checkExpansion(range, size, "save it without compression, with numpy.savez");

  const unpack = (): Generator<Buffer> =>
    checked(method === STORED ? chunksOf(range) : inflate(range, "InflateRaw"), entry, range);
  if (method === DEFLATED || size <= IN_MEMORY_BYTES) return new UnpackedSource(range, unpack, size, scratchFolder);
  // The checksum covers the whole member, so comparing it on every run would defeat reading a large one by tile.
  const verify = (): Promise<void> =>
    range.use(async () => {
      for (const _ of unpack()) await nextTurn();
    });
  return Object.assign(range, { verify });
}

function keysOf(file: SourceFile, names: readonly string[]): string[] {
  // macOS adds a member under __MACOSX for each file that it compresses.
  const arrays = names.filter((name) => name.endsWith(SUFFIX) && !name.startsWith("__MACOSX/"));
  if (arrays.length === 0 && names.length > 0) {
    file.refuse(
      names.some((name) => name.endsWith("data.pkl"))
        ? "it is a PyTorch checkpoint; save the tensors as .safetensors"
        : `it is a zip archive without .npy files, and so not an .npz file; its first member is ${quoteKey(names[0])}`,
    );
  }
  return arrays.map((name) => name.slice(0, -SUFFIX.length));
}

/** Passes a member's bytes on, and refuses them if they are not what the archive's directory says. */
function* checked(chunks: Iterable<Buffer>, entry: Entry, member: ByteSource): Generator<Buffer> {
  const declared = entry.uncompressedSize;
  let [size, checksum] = [0, 0];
  for (const chunk of chunks) {
    size += chunk.length;
    if (size > declared) member.refuse(`it is damaged: it expands past the ${declared} bytes that it declares`);
    checksum = zlib.crc32(chunk, checksum);
    yield chunk;
  }
  if (size < declared) member.refuse(`it is truncated: it declares ${declared} bytes, and has ${size}`);
  if (checksum !== entry.crc32) member.refuse("it is damaged: its bytes do not match their checksum");
}
