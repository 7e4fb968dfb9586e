import type { Card } from "./card.js";
import type { Submission } from "./card-stream.js";
import { isOutOfMemory } from "./driver.js";

/** A shader's array is never empty, so even the block of an empty buffer has room for one element. */
const SMALLEST_BYTES = 32;
/** Destroyed blocks may wait to be freed until they take this share of the card's memory. */
export const UNFREED_SHARE = 1 / 16;

export interface Block {
  /** It is negative for a block that holds no buffer, and that the runtime does not know of. */
  readonly id: number;
  readonly size: number;
  readonly address: number;
  /** Set if its allocation or an upload failed. A launch that uses the block is then handed back unstarted. */
  isInvalid: boolean;
  /** Set until an upload into it has been reported. `last` is set once a kernel may be queued behind it. */
  upload: { last?: Submission } | undefined;
}

/**
 * A card's allocations by block id. Each is made when it is first used. Freeing waits for every running kernel, so it is
 * put off until the card is idle, or its memory is short.
 */
export class Blocks {
  readonly #blocks = new Map<number, Block>();
  #unfreed: Block[] = [];
  #unfreedBytes = 0;

  constructor(private readonly card: Card) {}

  get(id: number, size: number): Block {
    return this.#blocks.get(id) ?? this.#create(id, size);
  }

  destroy(id: number): void {
    const block = this.#blocks.get(id);
    this.#blocks.delete(id);
    if (!block?.address) return;
    if (this.#unfreed.push(block) === 1) this.card.whenIdle(() => this.#freeAll());
    this.#unfreedBytes += block.size;
  }

  #create(id: number, asked: number): Block {
    const { card } = this;
    const size = Math.max(asked, SMALLEST_BYTES);
    if (this.#unfreedBytes > UNFREED_SHARE * card.description.memoryBytes) this.#freeAll();
    let address = this.#allocate(size);
    if (address === undefined && this.#freeAll()) address = this.#allocate(size);
    if (address === undefined && !card.isLost) card.reply({ type: "refused", id });
    const block = { id, size, address: address ?? 0, isInvalid: address === undefined, upload: undefined };
    this.#blocks.set(id, block);
    return block;
  }

  #allocate(size: number): number | undefined {
    try {
      return this.card.isLost ? undefined : this.card.driver.allocate(size);
    } catch (error) {
      if (!isOutOfMemory(error)) this.card.lose(error);
      return undefined;
    }
  }

  /** True if there was anything to free. */
  #freeAll(): boolean {
    const blocks = this.#unfreed.splice(0);
    this.#unfreedBytes = 0;
    for (const { address } of blocks) this.card.attempt((driver) => driver.free(address));
    return blocks.length > 0;
  }
}
