// The driver takes about 7 ms to make 8 MiB of pinned memory, and a thirtieth of that to pin huge pages that exist already.
import { advise, type Libc, libc } from "../copy/libc.js";
import { ADVICE, linux } from "../copy/linux.js";

const HUGE_PAGE_BYTES = 2 * 2 ** 20;

/** Memory that starts on a huge page, and asks to be made of them. It lasts as long as this object does. */
export class HugePages {
  readonly address: number;
  readonly #memory: SharedArrayBuffer;

  static suit(bytes: number): boolean {
    return bytes >= HUGE_PAGE_BYTES && linux() !== undefined;
  }

  constructor(readonly bytes: number) {
    this.#memory = new SharedArrayBuffer(bytes + HUGE_PAGE_BYTES);
    const start = (libc() as Libc).addressOf(this.#memory);
    this.address = Math.ceil(start / HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES;
    advise(this.#memory, "huge", this.address - start, bytes);
  }

  /** Has another thread touch every page. */
  async populate(): Promise<this> {
    await linux()?.madviseAsync(this.address, this.bytes, ADVICE.populate);
    return this;
  }

  /** Gives the pages back to the system now, and not at some later collection. */
  discard(): void {
    advise(this.#memory, "discard");
  }
}
