import { readSync, writeSync } from "node:fs";
import { messageOf } from "@millrace/base";
import { loadKoffi } from "../native.js";
import { forEachRun, type Layout } from "./layout.js";
import { libc } from "./libc.js";
import { linux } from "./linux.js";
import { type Mapping, writeMapped } from "./mapped-file.js";

/** One end of a copy. Layout offsets count from `base`. An `address` needs koffi, and any thread can reach it. */
export type Side =
  | { readonly kind: "buffer"; readonly buffer: ArrayBufferLike; readonly base: number }
  | { readonly kind: "address"; readonly base: number }
  | { readonly kind: "file"; readonly fd: number; readonly base: number; readonly mapping?: Mapping }
  | { readonly kind: "fill"; readonly pattern: readonly [number, number] };

/** A request to copy bytes `begin` to `end` of a block, counted as if the block were dense. */
export interface CopyRequest {
  readonly source: Side;
  readonly target: Side;
  readonly layout: Layout;
  readonly begin: number;
  readonly end: number;
}

/** A copy is shared among threads in pieces of this size. One call to `moveBytes` must not copy more. */
export const PIECE_BYTES = 2 ** 20;

/** A loop copies a run of up to this many bytes sooner than a call does. */
const SHORT_RUN_BYTES = 128;
/** Short runs that lie further apart than this, on average, are not worth reading together. */
const NEAR_BYTES = 4096;
const WINDOW_BYTES = 256 * 1024;

/** A failed copy. `side` says whether reading the source or writing the target failed. */
export class CopyError extends Error {
  constructor(
    readonly side: "source" | "target",
    message: string,
  ) {
    super(message);
  }
}

let bounce: Buffer | undefined;

function view(side: Side, offset: number, bytes: number): Buffer | undefined {
  if (side.kind === "buffer") return Buffer.from(side.buffer, side.base + offset, bytes);
  if (side.kind !== "address") return undefined;
  return Buffer.from(loadKoffi()?.view(BigInt(side.base + offset), bytes) as ArrayBuffer);
}

function repeatUntilDone(side: "source" | "target", bytes: number, readOrWrite: (done: number) => number): void {
  try {
    for (let done = 0; done < bytes;) {
      const count = readOrWrite(done);
      if (count === 0) throw new Error("the file is shorter than it was");
      done += count;
    }
  } catch (error) {
    throw new CopyError(side, messageOf(error));
  }
}

function readInto(into: Buffer, source: Side, offset: number): void {
  if (source.kind === "file") {
    const position = source.base + offset;
    repeatUntilDone("source", into.length, (done) =>
      readSync(source.fd, into, done, into.length - done, position + done),
    );
  } else {
    // `Buffer.fill` copies with memcpy, whereas `set` copies shared memory a word at a time, which is slower.
    const pattern = source.kind === "fill" ? new Uint8Array(Uint32Array.from(source.pattern).buffer) : undefined;
    into.fill(pattern ?? (view(source, offset, into.length) as Buffer));
  }
}

function bounceOf(bytes: number): Buffer {
  return (bounce ??= Buffer.allocUnsafeSlow(PIECE_BYTES)).subarray(0, bytes);
}

/** A view that moves forward through one side of a copy, as far as `end`. Of a file or a fill, it is a copy. */
class Window {
  bytes: Buffer = Buffer.alloc(0);
  #begin = 0;

  constructor(
    private readonly side: Side,
    private readonly end: number,
  ) {}

  /** Where a run starts in `bytes`, which is replaced if it does not hold the run. */
  indexOf(offset: number, length: number): number {
    if (offset + length > this.#begin + this.bytes.length) {
      const size = Math.min(WINDOW_BYTES, this.end - offset);
      const direct = view(this.side, offset, size);
      this.bytes = direct ?? bounceOf(size);
      if (!direct) readInto(this.bytes, this.side, offset);
      this.#begin = offset;
    }
    return offset - this.#begin;
  }
}

/**
 * Copies many short runs, such as one colour of an image, without a view or a system call for each. Returns false, having
 * done nothing, if they lie too far apart for that to pay.
 */
function moveShortRuns({ source, target, layout }: CopyRequest, begin: number, end: number): boolean {
  const [first, last] = [begin, end - 1].map((position) => offsetsAt(layout, position));
  const span = Math.max(last.source - first.source, last.target - first.target);
  if (span > (NEAR_BYTES * (end - begin)) / layout.runBytes) return false;
  const [reading, writing] = [new Window(source, last.source + 1), new Window(target, last.target + 1)];
  forEachRun(layout, begin, end, (from, to, length) => {
    const readAt = reading.indexOf(from, length);
    const writeAt = writing.indexOf(to, length);
    const input = reading.bytes;
    const output = writing.bytes;
    for (let at = 0; at < length; at++) output[writeAt + at] = input[readAt + at];
  });
  return true;
}

function offsetsAt(layout: Layout, position: number): { source: number; target: number } {
  let offsets = { source: 0, target: 0 };
  forEachRun(layout, position, position + 1, (source, target) => (offsets = { source, target }));
  return offsets;
}

/** Copies up to PIECE_BYTES of a copy on this thread. */
export function moveBytes(request: CopyRequest, begin: number, end: number): void {
  const { source, target, layout } = request;
  const memcpy = source.kind === "address" && libc()?.memcpy;
  if (memcpy && target.kind === "address") {
    return forEachRun(layout, begin, end, (from, to, bytes) => memcpy(target.base + to, source.base + from, bytes));
  }
  const hasShortRuns = layout.runBytes <= SHORT_RUN_BYTES && end - begin > layout.runBytes;
  if (hasShortRuns && target.kind !== "file" && moveShortRuns(request, begin, end)) return;
  // These two ways cannot say why they have failed, so the general one below then tries again.
  if (source.kind === "address" && target.kind === "file" && target.mapping) {
    if (writeMapped(target.mapping, { source: source.base, target: target.base }, layout, begin, end)) return;
  }
  const pread = source.kind === "file" && target.kind === "address" && linux()?.pread;
  forEachRun(layout, begin, end, (from, to, bytes) => {
    if (pread && pread(source.fd, target.base + to, bytes, source.base + from) === bytes) return;
    if (target.kind !== "file") return readInto(view(target, to, bytes) as Buffer, source, from);
    let run = view(source, from, bytes);
    if (!run) {
      run = bounceOf(bytes);
      readInto(run, source, from);
    }
    repeatUntilDone("target", bytes, (done) => writeSync(target.fd, run, done, bytes - done, target.base + to + done));
  });
}
