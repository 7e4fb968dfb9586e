import type { MemoryStore } from "@millrace/memory";
import { SMALL_COPY_BYTES } from "../copy/copier.js";
import { type Libc, libc } from "../copy/libc.js";
import type { ClientConnection } from "../gpu/connection.js";
import type { AtAddress } from "../gpu/protocol.js";

/** A smaller range is never worth a registration. */
export const SMALLEST_PIN_BYTES = 2 ** 20;

export type Sender = Pick<ClientConnection, "send" | "flush">;

/** What is known of one piece of shared memory. It must not refer to that, which could then never be collected. */
interface Usage {
  readonly address: number;
  /** The stretch of it that large transfers have come from or gone to. */
  from: number;
  to: number;
  /** The bytes that have gone through staging each way since it was last pinned. */
  stagedUp: number;
  stagedDown: number;
  canPin: boolean;
  pin: Pin | undefined;
}

interface Pin {
  readonly id: number;
  readonly usage: Usage;
  readonly from: number;
  readonly to: number;
  /** A second handle on the memory. It keeps that alive while it is registered, after the program has let it go. */
  readonly memory: SharedArrayBuffer;
  readonly sender: Sender;
  /** Set once it has been asked to go: what waits for that. */
  afterwards: (() => void)[] | undefined;
}

/**
 * Chooses the host memory that the driver registers, so that cards can copy straight to and from it.
 *
 * Registering and unregistering cost more than one pass through staging, so memory is registered only when it starts on
 * a second pass in the same direction. It stays so until it is collected, its pages are to be given back, or `trim` is
 * called. An array that is borrowed again and again is therefore registered once.
 */
export class PinnedMemory {
  /** The size of what is registered. It stays within the limit. */
  bytes = 0;
  #nextId = 0;
  readonly #usages = new WeakMap<SharedArrayBuffer, Usage>();
  readonly #pins = new Map<number, Pin>();
  readonly #collected = new FinalizationRegistry<Usage>(({ pin }) => pin && this.#unpin(pin));

  constructor(private readonly limit: number) {}

  /** Says how a transfer of `bytes` to or from part of an array reaches it. It may first send the command to pin it. */
  locate(array: { store: MemoryStore; bytes: number }, bytes: number, isUpload: boolean, sender: Sender): AtAddress {
    const { arena, offset } = array.store;
    if (bytes === 0) return { kind: "address", address: 0, pin: undefined };
    const usage = this.#usageOf(arena.buffer);
    const [from, to] = [offset, offset + array.bytes];
    const covering = (): Pin | undefined => {
      const { pin } = usage;
      return pin && !pin.afterwards && pin.from <= from && to <= pin.to ? pin : undefined;
    };
    if (bytes > SMALL_COPY_BYTES && !covering()) {
      [usage.from, usage.to] = [Math.min(usage.from, from), Math.max(usage.to, to)];
      const staged = isUpload ? (usage.stagedUp += bytes) : (usage.stagedDown += bytes);
      // Ranges may not overlap, so one that has become too short has to go before a longer one can be made.
      if (staged > usage.to - usage.from && usage.pin) this.#unpin(usage.pin);
      else if (staged > usage.to - usage.from) this.#pin(arena.buffer, usage, sender);
    }
    return { kind: "address", address: usage.address + offset, pin: covering()?.id };
  }

  /**
   * To be called before some of the memory's pages are given back to the system. The driver would go on copying to the
   * old ones, and registering it again would bring them back. True if that can be done now; otherwise `later` is called
   * when it can.
   */
  release(memory: SharedArrayBuffer, later: () => void): boolean {
    const usage = this.#usages.get(memory);
    if (!usage) return true;
    usage.canPin = false;
    if (usage.pin) this.#unpin(usage.pin).push(later);
    return !usage.pin;
  }

  trim(): void {
    for (const pin of this.#pins.values()) this.#unpin(pin);
  }

  onUnpinned(id: number): void {
    const pin = this.#pins.get(id);
    if (!pin) return;
    this.#pins.delete(id);
    this.bytes -= pin.to - pin.from;
    pin.usage.pin = undefined;
    // If it was not asked to go, the driver has refused it.
    if (!pin.afterwards) pin.usage.canPin = false;
    for (const action of pin.afterwards ?? []) action();
  }

  /** To be called once the cards have closed, which undoes every registration. */
  close(): void {
    for (const id of this.#pins.keys()) this.onUnpinned(id);
  }

  #usageOf(memory: SharedArrayBuffer): Usage {
    let usage = this.#usages.get(memory);
    if (!usage) {
      const address = (libc() as Libc).addressOf(memory);
      usage = { address, from: Infinity, to: 0, stagedUp: 0, stagedDown: 0, canPin: true, pin: undefined };
      this.#usages.set(memory, usage);
    }
    return usage;
  }

  #pin(memory: SharedArrayBuffer, usage: Usage, sender: Sender): void {
    const { address, from, to } = usage;
    const bytes = to - from;
    if (!usage.canPin || bytes < SMALLEST_PIN_BYTES || this.bytes + bytes > this.limit) return;
    const id = this.#nextId++;
    usage.pin = { id, usage, from, to, memory: structuredClone(memory), sender, afterwards: undefined };
    usage.stagedUp = usage.stagedDown = 0;
    this.#pins.set(id, usage.pin);
    this.bytes += bytes;
    this.#collected.unregister(usage);
    this.#collected.register(memory, usage, usage);
    sender.send({ type: "pin", id, address: address + from, bytes });
  }

  /** Returns the list of what waits for the driver to let go. */
  #unpin(pin: Pin): (() => void)[] {
    if (!pin.afterwards) {
      pin.sender.send({ type: "unpin", id: pin.id });
      pin.sender.flush();
    }
    return (pin.afterwards ??= []);
  }
}
