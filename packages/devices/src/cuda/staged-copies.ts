import { type Copier, SMALL_COPY_BYTES } from "../copy/copier.js";
import type { Layout } from "../copy/layout.js";
import type { Side } from "../copy/move-bytes.js";
import type { Card } from "./card.js";
import type { CardStream } from "./card-stream.js";
import { StagingPool } from "./staging.js";
import { contiguousCopy } from "./strided-copies.js";

export const CHUNK_BYTES = 8 * 2 ** 20;
/** For each direction: enough for several chunks to be on the link while the copy threads work on others. */
const CHUNKS = 12;
/** One transfer works on this many chunks at once, which gives every copy thread a piece. */
const CHUNKS_AT_ONCE = 4;
const SMALL_BUFFERS = 32;

/** Moves data between a card and host memory that is not registered, or a file, by way of pinned buffers. */
export class StagedCopies {
  readonly #pools: Record<"small" | "up" | "down", StagingPool>;

  constructor(
    private readonly card: Card,
    private readonly uploads: CardStream,
    private readonly downloads: CardStream,
    private readonly copier: Copier,
  ) {
    const changed = (): void => {
      const bytes = Object.values(this.#pools).reduce((sum, pool) => sum + pool.bytes, 0);
      card.reply({ type: "staging", bytes, fastestUpload: 0 });
    };
    this.#pools = {
      small: new StagingPool(
        card,
        SMALL_COPY_BYTES,
        SMALL_BUFFERS,
        changed,
        card.driver.allocateHost(SMALL_COPY_BYTES),
      ),
      up: new StagingPool(card, CHUNK_BYTES, CHUNKS, changed),
      down: new StagingPool(card, CHUNK_BYTES, CHUNKS, changed),
    };
  }

  /** Resolves once every chunk is in the stream of uploads. */
  upload(source: Side, address: number, layout: Layout, bytes: number): Promise<void> {
    const pool = this.#poolFor("up", bytes);
    return this.#inChunks(bytes, pool, async (begin, end, staging) => {
      try {
        await this.copier.copy(
          { source, target: { kind: "address", base: staging - begin }, layout, begin, end },
          true,
        );
      } catch (error) {
        pool.giveBack(staging);
        throw error;
      }
      const copy = contiguousCopy(staging, address + begin, end - begin);
      this.uploads.submit(
        (driver, stream) => driver.copy(copy, stream),
        false,
        () => pool.giveBack(staging),
      );
    });
  }

  download(address: number, target: Side, layout: Layout, bytes: number): Promise<void> {
    const pool = this.#poolFor("down", bytes);
    return this.#inChunks(bytes, pool, async (begin, end, staging) => {
      try {
        await this.downloads.run((driver, stream) =>
          driver.copy(contiguousCopy(address + begin, staging, end - begin), stream),
        );
        const source: Side = { kind: "address", base: staging - begin };
        if (!this.card.isLost) await this.copier.copy({ source, target, layout, begin, end });
      } finally {
        pool.giveBack(staging);
      }
    });
  }

  trim(): void {
    for (const pool of Object.values(this.#pools)) this.card.whenIdle(() => pool.trim());
  }

  /** There is always one small buffer, so data can leave a card even if the system will pin nothing more. */
  #poolFor(direction: "up" | "down", bytes: number): StagingPool {
    const large = this.#pools[direction];
    return bytes > SMALL_COPY_BYTES && large.prime() ? large : this.#pools.small;
  }

  /** `move` must give its buffer back. After a failure this waits for the other chunks, which still use the memory. */
  async #inChunks(
    bytes: number,
    pool: StagingPool,
    move: (begin: number, end: number, staging: number) => Promise<void>,
  ): Promise<void> {
    let next = 0;
    const work = async (): Promise<void> => {
      while (next < bytes && !this.card.isLost) {
        const begin = next;
        const end = (next = Math.min(bytes, begin + pool.bufferBytes));
        await move(begin, end, await pool.take());
      }
    };
    if (bytes <= pool.bufferBytes) return work();
    const results = await Promise.allSettled(Array.from({ length: CHUNKS_AT_ONCE }, work));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
}
