import { messageOf } from "@millrace/base";
import type { Clock } from "../clock.js";
import type { Reply } from "../gpu/protocol.js";
import type { CardDescription, Context, Driver } from "./driver.js";

/** The card whose context each driver is in. */
const current = new WeakMap<Driver, Card>();

/** One open card: its context, and whether that can still be trusted. */
export class Card {
  isLost = false;
  readonly #driver: Driver;
  #chores: ((driver: Driver) => void)[] = [];

  constructor(
    driver: Driver,
    readonly description: CardDescription,
    readonly now: Clock,
    readonly reply: (reply: Reply) => void,
    readonly context: Context = driver.createContext(description.ordinal),
  ) {
    this.#driver = driver;
    // Making a context also makes it the current one.
    current.delete(driver);
  }

  /** The driver, in this card's context. Using another card leaves that, so the result must not be kept. */
  get driver(): Driver {
    const driver = this.#driver;
    if (current.get(driver) !== this) {
      driver.useContext(this.context);
      current.set(driver, this);
    }
    return driver;
  }

  lose(reason: unknown): void {
    if (this.isLost) return;
    this.isLost = true;
    this.reply({ type: "lost", message: messageOf(reason) });
  }

  /** Makes calls that have no reason to fail. If one does, the context is spoilt, and so the card is lost. */
  attempt<T>(calls: (driver: Driver) => T): T | undefined {
    try {
      return calls(this.driver);
    } catch (error) {
      this.lose(error);
      return undefined;
    }
  }

  /** Puts off calls that would wait for the running kernels, and so keep the next from being launched. */
  whenIdle(chore: (driver: Driver) => void): void {
    this.#chores.push(chore);
  }

  doChores(): void {
    for (const chore of this.#chores.splice(0)) this.attempt(chore);
  }

  destroy(): void {
    current.delete(this.#driver);
    this.#driver.destroyContext(this.context);
  }
}
