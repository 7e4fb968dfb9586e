import { setImmediate as nextTurn } from "node:timers/promises";
import PQueue from "p-queue";
import { JobBoard, SLOTS_PER_CLIENT } from "./job-board.js";
import { type Libc, libc } from "./libc.js";
import { type CopyJob, moveBytes, PIECE_BYTES, type Side } from "./move-bytes.js";

/** A thread's place at the job board, as plain data. */
export interface CopierSeat {
  readonly board: SharedArrayBuffer | undefined;
  readonly client: number;
}

/** Below this, waking another thread costs more than the copy. */
export const SMALL_COPY_BYTES = 128 * 1024;

export function isSmallCopy({ source, target, begin, end }: CopyJob): boolean {
  return end - begin <= SMALL_COPY_BYTES && source.kind !== "file" && target.kind !== "file";
}

function byAddress(side: Side): Side {
  return side.kind === "buffer" ? { kind: "address", base: (libc() as Libc).addressOf(side.buffer) + side.base } : side;
}

/** One thread's way to copy. Both ends must stay alive and attached until a copy is over. */
export class Copier {
  readonly #board: JobBoard | undefined;
  readonly #blockingSlot: number;
  readonly #freeSlots: number[];
  readonly #queue = new PQueue({ concurrency: SLOTS_PER_CLIENT - 1 });

  constructor({ board, client }: CopierSeat) {
    this.#board = board && new JobBoard(board);
    this.#blockingSlot = client * SLOTS_PER_CLIENT;
    this.#freeSlots = Array.from({ length: SLOTS_PER_CLIENT - 1 }, (_, index) => this.#blockingSlot + 1 + index);
  }

  async copy(job: CopyJob, urgent = false): Promise<void> {
    const board = this.#board;
    if (isSmallCopy(job) || job.begin === job.end) return this.copyNow(job);
    if (!board) return this.copyInSlices(job, PIECE_BYTES);
    await this.#queue.add(async () => {
      const slot = this.#freeSlots.pop() as number;
      try {
        board.post(slot, { ...job, source: byAddress(job.source), target: byAddress(job.target) }, urgent);
        await board.finished(slot);
      } finally {
        this.#freeSlots.push(slot);
      }
    });
  }

  /** Blocks this thread, which shares the work with the copy threads. */
  copyNow(job: CopyJob): void {
    if (this.#board && job.end - job.begin > PIECE_BYTES) {
      this.#board.post(
        this.#blockingSlot,
        { ...job, source: byAddress(job.source), target: byAddress(job.target) },
        true,
      );
      return this.#board.finishNow(this.#blockingSlot);
    }
    for (let at = job.begin; at < job.end; at += PIECE_BYTES) moveBytes(job, at, Math.min(job.end, at + PIECE_BYTES));
  }

  /** Blocks for one slice at a time. `beforeSlice` may throw to stop the copy. */
  async copyInSlices(job: CopyJob, sliceBytes: number, beforeSlice?: () => void): Promise<void> {
    for (let begin = job.begin; begin < job.end; begin += sliceBytes) {
      if (begin > job.begin) await nextTurn();
      beforeSlice?.();
      this.copyNow({ ...job, begin, end: Math.min(job.end, begin + sliceBytes) });
    }
  }
}
