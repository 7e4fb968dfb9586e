import { Queue } from "@millrace/base";
import type { Card } from "./card.js";

/** Buffers of pinned host memory, all of one size. They are made when first needed, up to a limit. */
export class StagingPool {
  /** How many buffers it has made. */
  #count = 0;
  /** How many more are being prepared. */
  #coming = 0;
  /** Set once the system has refused a buffer. The ones that there are then have to do, until `trim`. */
  #wasRefused = false;
  readonly #idle: number[] = [];
  readonly #waiting = new Queue<(address: number) => void>();

  /** `reserve` is a buffer that it never frees, and does not count. `changed` is called whenever `bytes` changes. */
  constructor(
    private readonly card: Card,
    readonly bufferBytes: number,
    private readonly most: number,
    private readonly changed: () => void,
    private readonly reserve?: number,
  ) {
    if (reserve !== undefined) this.#idle.push(reserve);
  }

  get bytes(): number {
    return this.#count * this.bufferBytes;
  }

  /** Makes sure that it has a buffer, so that `take` will be answered. False if the system gives none. */
  prime(): boolean {
    const address = this.#count === 0 ? this.#create() : undefined;
    if (address !== undefined) this.#idle.push(address);
    return this.#count > 0;
  }

  /** Gives a buffer's address: at once if there is one, and otherwise in order of asking. */
  take(): number | Promise<number> {
    return this.#idle.pop() ?? (this.#canGrow ? this.#grow() : new Promise((grant) => this.#waiting.push(grant)));
  }

  giveBack(address: number): void {
    const grant = this.#waiting.shift();
    if (grant) grant(address);
    else this.#idle.push(address);
  }

  /** Frees its buffers. The card must be idle. */
  trim(): void {
    for (const address of this.#idle.splice(0)) {
      if (address === this.reserve) this.#idle.push(address);
      else this.card.attempt((driver) => driver.freeHost(address));
    }
    this.#count = 0;
    this.#wasRefused = false;
    this.changed();
  }

  get #canGrow(): boolean {
    return this.#count + this.#coming < this.most && !this.#wasRefused;
  }

  /** Fresh pages are slow to come by, and this thread has chunks to send meanwhile. */
  async #grow(): Promise<number> {
    this.#coming++;
    // If this fails, so will the allocation.
    await this.card.attempt((driver) => driver.prepareHost(this.bufferBytes))?.catch(() => {});
    this.#coming--;
    return this.#create() ?? this.take();
  }

  #create(): number | undefined {
    if (!this.#canGrow) return undefined;
    try {
      const address = this.card.driver.allocateHost(this.bufferBytes);
      this.#count++;
      this.changed();
      return address;
    } catch {
      this.#wasRefused = true;
      return undefined;
    }
  }
}
