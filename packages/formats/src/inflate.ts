import { createRequire } from "node:module";
import { formatBytes } from "@millrace/base";
import type * as Minizlib from "minizlib";
import type { ByteSource } from "./byte-source.js";

/** The most that deflate can shrink anything by. A header that claims more is false. */
export const MAX_DEFLATE_RATIO = 1032;
/** Compressed data may expand to this size, or by this ratio, whichever is more. */
export const EXPANSION_BYTES = 2 ** 30;
export const EXPANSION_RATIO = 100;

const READ_BYTES = 256 << 10;
/** zlib gives all that a piece expands to at once, so this bounds a chunk to about 8 MiB. */
const PIECE_BYTES = 8 << 10;

export function expansionLimit(packedBytes: number): number {
  return Math.max(EXPANSION_BYTES, EXPANSION_RATIO * packedBytes);
}

/** Refuses a source that would expand past the limit. `fix` says how to load it all the same. */
export function checkExpansion(packed: ByteSource, bytes: number, fix: string): void {
  if (bytes <= expansionLimit(packed.size)) return;
  packed.refuse(
    `its ${formatBytes(packed.size)} would expand to ${formatBytes(bytes)}, and the limit is ` +
      `${formatBytes(EXPANSION_BYTES)} or ${EXPANSION_RATIO} times the compressed size, whichever is more; ${fix}`,
  );
}

export function* chunksOf(source: ByteSource): Generator<Buffer> {
  for (let at = 0; at < source.size; at += READ_BYTES) yield source.peek(at, READ_BYTES);
}

/**
 * What a source expands to, a chunk at a time. A buffer's shape must be known when `buffer()` returns, and minizlib
 * offers zlib's streams synchronously. It is loaded here, so that programs without compressed files do not pay for it.
 */
export function* inflate(packed: ByteSource, format: "InflateRaw" | "Gunzip"): Generator<Buffer> {
  const library = createRequire(import.meta.url)("minizlib") as typeof Minizlib;
  const stream = new library[format]({});
  const output: Buffer[] = [];
  let failure: Error | undefined;
  stream.on("data", (chunk) => output.push(chunk)).on("error", (error) => (failure = error as Error));
  const take = (): Buffer[] =>
    failure ? packed.refuse(`its compressed data is damaged or truncated (${failure.message})`) : output.splice(0);
  try {
    for (const chunk of chunksOf(packed)) {
      for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
        stream.write(chunk.subarray(at, at + PIECE_BYTES));
        yield* take();
      }
    }
    stream.end();
    yield* take();
  } finally {
    stream.close();
  }
}
