import { MAX_WINDOW } from "../gpu/protocol.js";
import { type Koffi, loadKoffi } from "../native.js";
import type { Block, Blocks } from "./blocks.js";
import type { Card } from "./card.js";
import type { StreamWork } from "./card-stream.js";
import { contiguousCopy } from "./strided-copies.js";

/** What `fail` writes: a flag, and the complement of the lowest code. */
const STATUS_BYTES = 8;
/** No block of a buffer or of exact sums has this id. */
const BLOCK_ID = Number.MIN_SAFE_INTEGER;

/** `begin` goes in the stream before a launch's kernels, and `end` after them. */
export interface StatusReading {
  readonly begin: StreamWork;
  readonly end: StreamWork;
  /** The lowest code that was passed to `fail`, once all of that has run. */
  failCode(): number | undefined;
}

/**
 * Brings what `fail` wrote back to the host. All launches share one block on the card, because the stream copies it out
 * before the next one starts. Each launch in flight has a place of its own on the host.
 */
export class FailStatus {
  readonly block: Block;
  readonly #hostAddress: number;
  readonly #host: DataView;
  #readings = 0;

  constructor(card: Card, blocks: Blocks) {
    this.block = blocks.get(BLOCK_ID, STATUS_BYTES);
    if (this.block.isInvalid) throw new Error("it has no free memory");
    this.#hostAddress = card.driver.allocateHost(MAX_WINDOW * STATUS_BYTES);
    this.#host = new DataView((loadKoffi() as Koffi).view(BigInt(this.#hostAddress), MAX_WINDOW * STATUS_BYTES));
  }

  reading(): StatusReading {
    const { address } = this.block;
    const at = STATUS_BYTES * (this.#readings++ % MAX_WINDOW);
    return {
      begin: (driver, stream) => driver.fill(address, 0, STATUS_BYTES / 4, 4, stream),
      end: (driver, stream) => driver.copy(contiguousCopy(address, this.#hostAddress + at, STATUS_BYTES), stream),
      failCode: () => (this.#host.getUint32(at, true) === 0 ? undefined : ~this.#host.getUint32(at + 4, true) >>> 0),
    };
  }
}
