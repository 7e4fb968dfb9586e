// A tile on the wire is its elements in row-major order, and nothing else.
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { MessageChannel } from "node:worker_threads";
import { bytesOf, copyPiece, type LocalBox } from "@millrace/devices";

/** TLS is quickest with writes of about this size. */
const PIECE_BYTES = 2 ** 18;
const SMALLEST_FREED_BYTES = 2 ** 14;

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees a piece that the HTTP parser has made, by moving its memory to a closed port. Left to the garbage collector, a
 * tile's pieces cause a full collection every few megabytes, during which commands wait.
 */
function free({ buffer, length }: Buffer): void {
  if (length >= SMALLEST_FREED_BYTES && length === buffer.byteLength)
    nowhere.postMessage(null, [buffer as ArrayBuffer]);
}

// These two reject with a MillraceError if the box is at fault, and with any other error if the connection is. Neither
// touches the box once `signal` has been aborted.

export async function sendBox(box: LocalBox, to: Writable, signal: AbortSignal): Promise<void> {
  const bytes = bytesOf(box);
  // One buffer serves for all the pieces. A new one for each would keep the garbage collector, and so commands, waiting.
  const buffer = Buffer.allocUnsafe(Math.min(PIECE_BYTES, bytes));
  let wake: ((error?: Error | null) => void) | undefined;
  to.once("close", () => wake?.(new Error("the connection was closed")));
  for (let position = 0; position < bytes; position += PIECE_BYTES) {
    signal.throwIfAborted();
    const piece = buffer.subarray(0, bytes - position);
    copyPiece(box, "source", piece, position);
    const error = await new Promise((written) => to.write(piece, (wake = written)));
    if (error) throw error;
  }
  to.end();
}

export async function receiveBox(from: Readable, box: LocalBox, signal: AbortSignal): Promise<void> {
  const bytes = bytesOf(box);
  let position = 0;
  // An iterator would join waiting pieces into one more copy.
  from.on("data", (piece: Buffer) => {
    try {
      signal.throwIfAborted();
      if (position + piece.length > bytes) throw new Error(`more than the tile's ${bytes} bytes arrived`);
      copyPiece(box, "target", piece, position);
      position += piece.length;
      free(piece);
    } catch (error) {
      from.destroy(error as Error);
    }
  });
  await finished(from);
  if (position < bytes) throw new Error(`only ${position} of the tile's ${bytes} bytes arrived`);
}
