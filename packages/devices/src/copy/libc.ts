import { loadKoffi } from "../native.js";

export interface Libc {
  memcpy(target: number, source: number, bytes: number): void;
  /** The address of a buffer's first byte. It holds for as long as the buffer is alive and attached. */
  addressOf(buffer: ArrayBufferLike): number;
  /** Linux only. */
  madvise?(address: number, bytes: number, advice: number): void;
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
    madvise: process.platform === "linux" ? library.func("int madvise(uintptr_t, size_t, int)") : undefined,
    exitNow: library.func("void _exit(int)"),
  };
}

/** The C library, where koffi loads. */
export function libc(): Libc | undefined {
  if (bound === undefined) bound = bind();
  return bound ?? undefined;
}

/** glibc keeps what ended threads have freed, some megabytes for each, unless it is asked to give it back. */
export function trimHeap(): void {
  try {
    if (process.platform === "linux") loadKoffi()?.load(null).func("int malloc_trim(size_t)")(0);
  } catch {
    // Other C libraries have no such call.
  }
}

const PAGE_BYTES = 65536;
const ADVICE = { huge: 14, discard: 4 };

/**
 * `huge` makes the first touch of a large buffer several times cheaper. `discard` gives its memory back at once,
 * where otherwise every thread that has seen the buffer would have to collect it first.
 */
export function advise(buffer: ArrayBufferLike, advice: keyof typeof ADVICE): void {
  const native = buffer.byteLength >= 2 ** 20 ? libc() : undefined;
  if (!native?.madvise) return;
  const address = native.addressOf(buffer);
  const first = Math.ceil(address / PAGE_BYTES) * PAGE_BYTES;
  const end = Math.floor((address + buffer.byteLength) / PAGE_BYTES) * PAGE_BYTES;
  native.madvise(first, end - first, ADVICE[advice]);
}
