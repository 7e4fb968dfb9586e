import { loadKoffi } from "../native.js";
import { ADVICE, linux } from "./linux.js";

export interface Libc {
  memcpy(target: number, source: number, bytes: number): void;
  /** The address of a buffer's first byte. It holds for as long as the buffer is alive and attached. */
  addressOf(buffer: ArrayBufferLike): number;
  /** Ends the process without tearing its threads down. */
  exitNow(status: number): void;
}

let bound: Libc | null | undefined;

function bind(): Libc | null {
  const koffi = loadKoffi();
  if (!koffi) return null;
  const library = koffi.load(process.platform === "win32" ? "msvcrt.dll" : null);
  return {
    memcpy: library.func("void memcpy(uintptr_t, uintptr_t, size_t)"),
    addressOf: (buffer) => Number(koffi.address(new Uint8Array(buffer, 0, 1))),
    exitNow: library.func("void _exit(int)"),
  };
}

/** The C library's functions, or undefined if koffi is not available. */
export function libc(): Libc | undefined {
  if (bound === undefined) bound = bind();
  return bound ?? undefined;
}

/** Asks glibc to return free memory to the system. It otherwise keeps some megabytes for each thread that has ended. */
export function trimHeap(): void {
  try {
    if (process.platform === "linux") loadKoffi()?.load(null).func("int malloc_trim(size_t)")(0);
  } catch {
    // Other C libraries have no such call.
  }
}

/**
 * Calls `madvise` on the whole pages within a range of a buffer. `huge` makes the first touch of the pages several
 * times cheaper. `discard` returns them to the system at once; otherwise they stay until every thread that has seen the
 * buffer has garbage-collected it.
 */
export function advise(
  buffer: ArrayBufferLike,
  advice: keyof typeof ADVICE,
  offset = 0,
  bytes = buffer.byteLength,
): void {
  const system = linux();
  if (!system) return;
  const { pageBytes } = system;
  const address = (libc() as Libc).addressOf(buffer) + offset;
  const first = Math.ceil(address / pageBytes) * pageBytes;
  const end = Math.floor((address + bytes) / pageBytes) * pageBytes;
  if (end > first) system.madvise(first, end - first, ADVICE[advice]);
}

export function canAdvise(): boolean {
  return linux() !== undefined;
}
