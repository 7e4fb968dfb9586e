import { messageOf, Queue } from "@millrace/base";
import type { Card } from "./card.js";

/** Buffers of pinned host memory, all of one size. They are made when first needed, up to a limit. */
export class StagingPool {
  #count = 0;
  readonly #idle: number[] = [];
  readonly #waiting = new Queue<(address: number) => void>();

  constructor(
    private readonly card: Card,
    readonly bufferBytes: number,
    private most: number,
    private readonly changed: () => void,
  ) {}

  get bytes(): number {
    return this.#count * this.bufferBytes;
  }

  /** Gives a buffer's address: at once if there is one, and otherwise in order of asking. */
  take(): number | Promise<number> {
    return this.#idle.pop() ?? this.#create() ?? new Promise((grant) => this.#waiting.push(grant));
  }

  giveBack(address: number): void {
    const grant = this.#waiting.shift();
    if (grant) grant(address);
    else this.#idle.push(address);
  }

  trim(): void {
    const addresses = this.#idle.splice(0);
    this.#count -= addresses.length;
    for (const address of addresses) this.card.whenIdle((driver) => driver.freeHost(address));
    this.changed();
  }

  #create(): number | undefined {
    if (this.#count >= this.most) return undefined;
    try {
      const address = this.card.driver.allocateHost(this.bufferBytes);
      this.#count++;
      this.changed();
      return address;
    } catch (error) {
      if (this.#count === 0)
        throw new Error(`it has no host memory for staging: ${messageOf(error)}`, { cause: error });
      // The system pins no more, so the buffers that there are will have to do.
      this.most = this.#count;
      return undefined;
    }
  }
}
