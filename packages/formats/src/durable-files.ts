import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { crc32 } from "node:zlib";

/** Small enough that summing one does not hold up the event loop. */
const CHUNK_BYTES = 1 << 20;
/** What systems answer that cannot sync a folder, such as Windows and some network file systems. */
const NO_FOLDER_SYNC = ["EISDIR", "EPERM", "EINVAL", "ENOTSUP"];

/** Resolves once the file's contents are on the disk. Windows syncs only a file that is open for writing. */
export async function syncFile(path: string, flags = "r+"): Promise<void> {
  const handle = await open(path, flags);
  await handle.sync().finally(() => handle.close());
}

/** Resolves once the folder's list of names is on the disk. */
export async function syncFolder(path: string): Promise<void> {
  await syncFile(path, "r").catch((error: NodeJS.ErrnoException) => {
    if (!NO_FOLDER_SYNC.includes(error.code ?? "")) throw error;
  });
}

export async function checksumOf(path: string, bytes: number): Promise<number> {
  let sum = 0;
  const highWaterMark = Math.max(1, Math.min(bytes, CHUNK_BYTES));
  for await (const chunk of createReadStream(path, { highWaterMark })) sum = crc32(chunk, sum);
  return sum;
}
