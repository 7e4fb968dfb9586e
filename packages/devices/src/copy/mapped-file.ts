// Writes to one file take turns at its lock, so more threads make them no faster. Through a mapping they run side by side.
import { closeSync, fstatSync, ftruncateSync, openSync, statfsSync } from "node:fs";
import { forEachRun, type Layout } from "./layout.js";
import { ADVICE, type Linux, linux } from "./linux.js";

/** A smaller copy has too few pieces to gain by a mapping. */
export const SMALLEST_MAPPED_BYTES = 4 * 2 ** 20;
/** Removing or renaming a file waits for its lock, which is held for as long as it takes to allocate this much. */
const ALLOCATED_AT_ONCE = 16 * 2 ** 20;
const TMPFS = 0x01_02_19_94;
const [READ_AND_WRITE, SHARED] = [3, 1];

/** Where a whole file lies in this process. */
export interface Mapping {
  readonly address: number;
  readonly bytes: number;
}

/** Other file systems do so much for each page that is written through a mapping that they gain nothing. */
function suitsMapping(path: string): boolean {
  return linux() !== undefined && statfsSync(path).type === TMPFS;
}

/**
 * Gives a new file its final size, so that it can be mapped, and allocates its pages in the background, which takes
 * longer than filling them. The returned function stops that, and resolves once nothing more will touch the file.
 */
export function reserveFile(path: string, bytes: number): () => Promise<void> {
  if (bytes < SMALLEST_MAPPED_BYTES || !suitsMapping(path)) return async () => {};
  const fd = openSync(path, "r+");
  let isWanted = true;
  async function allocate(): Promise<void> {
    ftruncateSync(fd, bytes);
    for (let at = 0; at < bytes; at += ALLOCATED_AT_ONCE) {
      const count = Math.min(ALLOCATED_AT_ONCE, bytes - at);
      if (!isWanted || (await (linux() as Linux).fallocateAsync(fd, 0, at, count)) < 0) return;
    }
  }
  // If there is no room, the writes will say so.
  const over = allocate()
    .catch(() => {})
    .then(() => closeSync(fd));
  return () => {
    isWanted = false;
    return over;
  };
}

/** Maps a file that a copy of this size will write to, if that pays. The result must be passed to `unmapFile`. */
export function mapFile(path: string, fd: number, copiedBytes: number): Mapping | undefined {
  if (copiedBytes < SMALLEST_MAPPED_BYTES || !suitsMapping(path)) return undefined;
  const bytes = fstatSync(fd).size;
  const address = (linux() as Linux).mmap(0, bytes, READ_AND_WRITE, SHARED, fd, 0);
  return address === -1 ? undefined : { address, bytes };
}

export function unmapFile({ address, bytes }: Mapping): void {
  linux()?.munmap(address, bytes);
}

/**
 * Copies bytes `begin` to `end` of a block from an address to an offset in a mapped file. False if some were not written,
 * because the file is too short or the disk is full, or because the system does not allow the call.
 */
export function writeMapped(
  { address, bytes: fileBytes }: Mapping,
  bases: { readonly source: number; readonly target: number },
  layout: Layout,
  begin: number,
  end: number,
): boolean {
  const system = linux() as Linux;
  let [first, last, isWhole] = [fileBytes, 0, true];
  forEachRun(layout, begin, end, (from, to, bytes) => {
    const at = bases.target + to;
    isWhole &&= at + bytes <= fileBytes && system.copyChecked(address + at, bases.source + from, bytes) === bytes;
    if (isWhole) [first, last] = [Math.min(first, at), at + bytes];
  });
  // The file keeps what was written. Each thread drops its own pages from the mapping, or one would have to drop them all.
  first -= first % system.pageBytes;
  if (last > first) system.madvise(address + first, last - first, ADVICE.discard);
  return isWhole;
}
