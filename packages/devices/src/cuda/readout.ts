import { MAX_WINDOW } from "../gpu/protocol.js";
import { type Koffi, loadKoffi } from "../native.js";
import type { Block, Blocks } from "./blocks.js";
import type { Card } from "./card.js";
import type { StreamWork } from "./card-stream.js";
import { contiguousCopy } from "./strided-copies.js";

/** What `fail` writes: a flag, and the complement of the lowest code. */
const STATUS_BYTES = 8;
/** No block of a buffer or of exact sums has this id. */
const STATUS_BLOCK = Number.MIN_SAFE_INTEGER;

/** `begin` goes in the stream before a launch's kernels, and `end` after them. */
export interface Reading {
  readonly begin: StreamWork;
  readonly end: StreamWork;
  /** Once all that has run, hands the early reads over, and gives the lowest code that was passed to `fail`. */
  collect(): number | undefined;
}

/** Brings two things back to the host directly behind a launch: what `fail` wrote, and the results for `EarlyReads`. */
export class Readout {
  /** All launches share it, because the stream copies it out before the next one starts. */
  readonly status: Block;
  /** Pinned memory: a twin of the early reads' memory, and then a status for each launch that can be in flight. */
  readonly #address: number;
  readonly #pinned: Buffer;
  readonly #earlyReads: Buffer;
  #statusCount = 0;

  constructor(
    card: Card,
    private readonly blocks: Blocks,
    earlyReads: SharedArrayBuffer,
  ) {
    this.status = blocks.get(STATUS_BLOCK, STATUS_BYTES);
    if (this.status.isInvalid) throw new Error("it has no free memory");
    const bytes = earlyReads.byteLength + MAX_WINDOW * STATUS_BYTES;
    this.#address = card.driver.allocateHost(bytes);
    this.#pinned = Buffer.from((loadKoffi() as Koffi).view(BigInt(this.#address), bytes));
    this.#earlyReads = Buffer.from(earlyReads);
  }

  /** What to read back behind one launch. `wanted` is as in its `LaunchCommand`. */
  reading(canFail: boolean, wanted: readonly number[]): Reading {
    const { status } = this;
    const pinned = this.#pinned;
    const statusAt = canFail ? this.#earlyReads.length + STATUS_BYTES * (this.#statusCount++ % MAX_WINDOW) : 0;
    return {
      begin(driver, stream): void {
        if (canFail) driver.fill(status.address, 0, STATUS_BYTES / 4, 4, stream);
      },
      end: (driver, stream) => {
        if (canFail) driver.copy(contiguousCopy(status.address, this.#address + statusAt, STATUS_BYTES), stream);
        for (let at = 0; at < wanted.length; at += 3) {
          const { address } = this.blocks.get(wanted[at], 0);
          driver.copy(contiguousCopy(address, this.#address + wanted[at + 2], wanted[at + 1]), stream);
        }
      },
      collect: () => {
        for (let at = 0; at < wanted.length; at += 3) {
          const offset = wanted[at + 2];
          pinned.copy(this.#earlyReads, offset, offset, offset + wanted[at + 1]);
        }
        return canFail && pinned.readUInt32LE(statusAt) !== 0 ? ~pinned.readUInt32LE(statusAt + 4) >>> 0 : undefined;
      },
    };
  }
}
