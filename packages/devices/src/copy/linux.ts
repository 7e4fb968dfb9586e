import { loadKoffi } from "../native.js";

/** System calls that Node does not offer. Each returns -1 if it fails. */
export interface Linux {
  readonly pageBytes: number;
  madvise(address: number, bytes: number, advice: number): number;
  /** The same, on one of libuv's threads. */
  madviseAsync(address: number, bytes: number, advice: number): Promise<number>;
  fallocateAsync(fd: number, mode: number, offset: number, bytes: number): Promise<number>;
  mmap(address: number, bytes: number, protection: number, flags: number, fd: number, offset: number): number;
  munmap(address: number, bytes: number): number;
  pread(fd: number, address: number, bytes: number, offset: number): number;
  /** As `memcpy`, but a page that cannot be had cuts the copy short, where `memcpy` would end the process with SIGBUS. */
  copyChecked(target: number, source: number, bytes: number): number;
}

export const ADVICE = { discard: 4, huge: 14, notHuge: 15, populate: 23 } as const;

let bound: Linux | null | undefined;

function inBackground(call: { async(...parameters: unknown[]): void }): (...parameters: number[]) => Promise<number> {
  return (...parameters) =>
    new Promise((resolve) =>
      call.async(...parameters, (error: unknown, result: number) => resolve(error ? -1 : result)),
    );
}

function bind(): Linux | null {
  const library = process.platform === "linux" ? loadKoffi()?.load(null) : undefined;
  if (!library) return null;
  const madvise = library.func("int madvise(uintptr_t, size_t, int)");
  const fallocate = library.func("int fallocate(int, int, int64_t, int64_t)");
  const writev = library.func("intptr_t process_vm_writev(int, void *, size_t, void *, size_t, size_t)");
  const [from, to] = [new BigUint64Array(2), new BigUint64Array(2)];
  return {
    pageBytes: library.func("int getpagesize()")(),
    madvise,
    madviseAsync: inBackground(madvise),
    fallocateAsync: inBackground(fallocate),
    mmap: library.func("intptr_t mmap(uintptr_t, size_t, int, int, int, int64_t)"),
    munmap: library.func("int munmap(uintptr_t, size_t)"),
    pread: library.func("intptr_t pread(int, uintptr_t, size_t, int64_t)"),
    copyChecked(target, source, bytes) {
      from[0] = BigInt(source);
      to[0] = BigInt(target);
      from[1] = to[1] = BigInt(bytes);
      return writev(process.pid, from, 1, to, 1, 0);
    },
  };
}

/** Undefined on other systems, and without koffi. */
export function linux(): Linux | undefined {
  if (bound === undefined) bound = bind();
  return bound ?? undefined;
}
