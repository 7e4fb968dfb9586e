import type { Clock } from "../clock.js";
import type { Copier } from "../copy/copier.js";
import type { ThreadConnection } from "../gpu/connection.js";
import type { Command } from "../gpu/protocol.js";
import type { AdapterInfo } from "../adapters/adapter-info.js";
import { Blocks } from "./blocks.js";
import { Card } from "./card.js";
import { CardStream } from "./card-stream.js";
import { CardTransfers } from "./card-transfers.js";
import type { CardDescription, Context, Driver } from "./driver.js";
import { Launcher } from "./launcher.js";
import { Readout } from "./readout.js";
import type { Registrations } from "./registrations.js";
import { StagedCopies } from "./staged-copies.js";
import { WebGpuFallback } from "./webgpu-fallback.js";

/** What the cards of one thread have in common. */
export interface Shared {
  readonly driver: Driver;
  readonly copier: Copier;
  readonly registrations: Registrations;
  readonly servers: readonly CardServer[];
  readonly now: Clock;
  readonly epoch: bigint;
  readonly check: boolean;
}

/** Carries out one card's commands, on three streams, so that an upload, a kernel and a download can run at once. */
export class CardServer {
  readonly card: Card;
  readonly blocks: Blocks;
  /** Whether it has been told to close. It then answers every command as a lost device does. */
  isClosing = false;
  readonly #streams: readonly CardStream[];
  readonly #staged: StagedCopies;
  readonly #transfers: CardTransfers;
  readonly #fallback: WebGpuFallback;
  readonly #launcher: Launcher;

  constructor(
    private readonly connection: ThreadConnection,
    adapter: AdapterInfo,
    description: CardDescription,
    earlyReads: SharedArrayBuffer,
    private readonly shared: Shared,
    context?: Context,
  ) {
    const { driver, copier, registrations, servers, now, epoch, check } = shared;
    const card = (this.card = new Card(driver, description, now, connection.reply, context));
    try {
      const blocks = (this.blocks = new Blocks(card));
      // The kernels are polled last, because the launcher goes on to judge their time limits.
      const [uploads, downloads, kernels] = (this.#streams = [0, 1, 2].map(() => new CardStream(card)));
      const staged = (this.#staged = new StagedCopies(card, uploads, downloads, copier));
      this.#transfers = new CardTransfers({
        card,
        blocks,
        uploads,
        kernels,
        downloads,
        staged,
        registrations,
        peers: servers,
      });
      this.#fallback = new WebGpuFallback(card, adapter, staged, uploads, epoch);
      this.#launcher = new Launcher(
        card,
        blocks,
        kernels,
        new Readout(card, blocks, earlyReads),
        this.#fallback,
        check,
      );
    } catch (error) {
      card.destroy();
      throw error;
    }
  }

  /** Whether some of its work goes on in promises, which need turns of the event loop. */
  get needsTurns(): boolean {
    return this.#transfers.stagedCount > 0 || this.#launcher.isAway;
  }

  get isBusy(): boolean {
    return this.needsTurns || this.#launcher.isBusy || this.#streams.some((stream) => stream.isBusy);
  }

  /**
   * Executes the next command, and reports what has ended. True if there was either. It takes one command at a time, so
   * that the runtime hears of one launch's end, and prepares its successor, while the next is being submitted.
   */
  poll(): boolean {
    const command = this.connection.receive();
    if (command) this.#execute(command);
    let hasNews = command !== undefined;
    for (let at = 0; at < this.#streams.length; at++) hasNews = this.#streams[at].poll() || hasNews;
    if (this.#launcher.isBusy) this.#launcher.advance();
    return hasNews;
  }

  async close(): Promise<void> {
    await this.#fallback.close();
    this.card.destroy();
  }

  #execute(command: Command): void {
    switch (command.type) {
      case "launch":
        return this.#launcher.start(command);
      case "upload":
      case "download":
        return this.#transfers.start(command);
      case "program":
        return this.#launcher.define(command.program);
      case "forget-program":
        return this.#launcher.forget(command.id);
      case "pin":
        return this.shared.registrations.register(command.id, command.address, command.bytes, this.card);
      case "unpin":
        return this.shared.registrations.unregister(command.id);
      case "destroy-block":
        return this.blocks.destroy(command.id);
      case "trim":
        return this.#staged.trim();
      case "close":
        this.isClosing = true;
        return this.card.lose("it was closed");
    }
  }
}
