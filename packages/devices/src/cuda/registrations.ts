import type { Card } from "./card.js";

export interface Registration {
  readonly id: number;
  readonly address: number;
  /** The card in whose context it was made. Every card can use it. */
  readonly owner: Card;
  /** How many transfers are using it, plus one until it is asked to go. */
  users: number;
}

/** The ranges of host memory that the driver has pinned. `PinnedMemory`, on the runtime's thread, chooses them. */
export class Registrations {
  readonly #byId = new Map<number, Registration>();

  register(id: number, address: number, bytes: number, owner: Card): void {
    try {
      owner.driver.register(address, bytes);
      this.#byId.set(id, { id, address, owner, users: 1 });
    } catch {
      // The system may pin no more, or another runtime may have registered the same array. Staging serves instead.
      owner.reply({ type: "unpinned", id });
    }
  }

  /** Ends the registration as soon as no transfer is using it. */
  unregister(id: number): void {
    const registration = this.#byId.get(id);
    this.#byId.delete(id);
    if (registration) this.release(registration);
  }

  /** Keeps the registration until `release`, if it is in force. */
  acquire(id: number): Registration | undefined {
    const registration = this.#byId.get(id);
    if (!registration || registration.owner.isLost) return undefined;
    registration.users++;
    return registration;
  }

  release(registration: Registration): void {
    if (--registration.users > 0) return;
    const { id, address, owner } = registration;
    owner.attempt((driver) => driver.unregister(address));
    owner.reply({ type: "unpinned", id });
  }
}
