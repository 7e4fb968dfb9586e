// A tile on the wire is its elements in row-major order, and nothing else.
import type { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { bytesOf, copyPiece, type LocalBox } from "@millrace/devices";

/** TLS is quickest with writes of about this size. */
const PIECE_BYTES = 2 ** 18;

// These two reject with a MillraceError if the box is at fault, and with any other error if the connection is. Neither
// touches the box once `signal` has been aborted.

export function sendBox(box: LocalBox, to: Writable, signal: AbortSignal): Promise<void> {
  return pipeline(piecesOf(box, signal), to, { signal });
}

export async function receiveBox(from: Readable, box: LocalBox, signal: AbortSignal): Promise<void> {
  const bytes = bytesOf(box);
  let position = 0;
  for await (const piece of from as AsyncIterable<Buffer>) {
    signal.throwIfAborted();
    if (position + piece.length > bytes) throw new Error(`more than the tile's ${bytes} bytes arrived`);
    copyPiece(box, "target", piece, position);
    position += piece.length;
  }
  if (position < bytes) throw new Error(`only ${position} of the tile's ${bytes} bytes arrived`);
}

function* piecesOf(box: LocalBox, signal: AbortSignal): Generator<Buffer> {
  const bytes = bytesOf(box);
  for (let position = 0; position < bytes; position += PIECE_BYTES) {
    signal.throwIfAborted();
    const piece = Buffer.allocUnsafe(Math.min(PIECE_BYTES, bytes - position));
    copyPiece(box, "source", piece, position);
    yield piece;
  }
}
