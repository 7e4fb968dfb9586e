import { setImmediate as nextTurn } from "node:timers/promises";
import PQueue from "p-queue";
import { CopyQueue, SLOTS_PER_CLIENT } from "./copy-queue.js";
import { type Libc, libc } from "./libc.js";
import { type CopyRequest, moveBytes, PIECE_BYTES, type Side } from "./move-bytes.js";

/** What a thread needs to use the copy queue, as plain data. `client` selects the slots that belong to it. */
export interface CopyClient {
  readonly queue: SharedArrayBuffer | undefined;
  readonly client: number;
}

/** Up to this size, waking a copy thread costs more than doing the copy on the calling thread. */
export const SMALL_COPY_BYTES = 128 * 1024;

export function isSmallCopy({ source, target, begin, end }: CopyRequest): boolean {
  return end - begin <= SMALL_COPY_BYTES && source.kind !== "file" && target.kind !== "file";
}

function byAddress(side: Side): Side {
  return side.kind === "buffer" ? { kind: "address", base: (libc() as Libc).addressOf(side.buffer) + side.base } : side;
}

/**
 * Copies bytes for one thread, with the help of the copy threads where there are any. The source and the target must
 * stay alive and attached until a copy has finished.
 */
export class Copier {
  readonly #queue: CopyQueue | undefined;
  readonly #blockingSlot: number;
  readonly #freeSlots: number[];
  readonly #limiter = new PQueue({ concurrency: SLOTS_PER_CLIENT - 1 });

  constructor({ queue, client }: CopyClient) {
    this.#queue = queue && new CopyQueue(queue);
    this.#blockingSlot = client * SLOTS_PER_CLIENT;
    this.#freeSlots = Array.from({ length: SLOTS_PER_CLIENT - 1 }, (_, index) => this.#blockingSlot + 1 + index);
  }

  async copy(request: CopyRequest, urgent = false): Promise<void> {
    const queue = this.#queue;
    if (isSmallCopy(request) || request.begin === request.end) return this.copyNow(request);
    if (!queue) return this.copyInSlices(request, PIECE_BYTES);
    await this.#limiter.add(async () => {
      const slot = this.#freeSlots.pop() as number;
      try {
        queue.post(slot, { ...request, source: byAddress(request.source), target: byAddress(request.target) }, urgent);
        await queue.finished(slot);
      } finally {
        this.#freeSlots.push(slot);
      }
    });
  }

  /** Copies synchronously. A large copy is shared between this thread and the copy threads. */
  copyNow(request: CopyRequest): void {
    if (this.#queue && request.end - request.begin > PIECE_BYTES) {
      this.#queue.post(
        this.#blockingSlot,
        { ...request, source: byAddress(request.source), target: byAddress(request.target) },
        true,
      );
      return this.#queue.finishNow(this.#blockingSlot);
    }
    for (let at = request.begin; at < request.end; at += PIECE_BYTES)
      moveBytes(request, at, Math.min(request.end, at + PIECE_BYTES));
  }

  /** Copies one slice synchronously on each turn of the event loop. `beforeSlice` may throw to stop the copy. */
  async copyInSlices(request: CopyRequest, sliceBytes: number, beforeSlice?: () => void): Promise<void> {
    for (let begin = request.begin; begin < request.end; begin += sliceBytes) {
      if (begin > request.begin) await nextTurn();
      beforeSlice?.();
      this.copyNow({ ...request, begin, end: Math.min(request.end, begin + sliceBytes) });
    }
  }
}
