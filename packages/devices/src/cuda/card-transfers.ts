import { MillraceError } from "@millrace/base";
import type { FileStore } from "@millrace/memory";
import { SMALL_COPY_BYTES } from "../copy/copier.js";
import { CopyError, type Side } from "../copy/move-bytes.js";
import { checkSource, closeSide, openSide, transferError } from "../copy/sides.js";
import { paddedBytes } from "../gpu/dispatch.js";
import type { AtAddress, OnPeer, TransferCommand } from "../gpu/protocol.js";
import type { Block, Blocks } from "./blocks.js";
import type { Card } from "./card.js";
import type { CardStream, StreamWork } from "./card-stream.js";
import type { Registration, Registrations } from "./registrations.js";
import type { StagedCopies } from "./staged-copies.js";
import { stridedCopies } from "./strided-copies.js";

export interface TransferParts {
  readonly card: Card;
  readonly blocks: Blocks;
  readonly uploads: CardStream;
  readonly kernels: CardStream;
  readonly downloads: CardStream;
  readonly staged: StagedCopies;
  readonly registrations: Registrations;
  /** By their place among the thread's cards. */
  readonly peers: readonly { readonly card: Card; readonly blocks: Blocks }[];
}

/**
 * Moves data into and out of one card's blocks. A transfer waits for no kernel, because the scheduler starts it only when
 * its source is complete and nothing uses its target.
 */
export class CardTransfers {
  /** How many are going through staging, and so need turns of the event loop. */
  stagedCount = 0;

  constructor(private readonly parts: TransferParts) {}

  start(command: TransferCommand): void {
    const { card, blocks } = this.parts;
    const { type, other, bytes } = command;
    const block = blocks.get(command.block.id, command.block.size);
    if (type === "upload") block.upload = {};
    if (block.isInvalid || bytes === 0 || card.isLost) return this.#finish(command, block, card.now(), card.now());
    if (other.kind === "fill") return this.#submit(command, block, fill(block, paddedBytes(bytes), other.pattern));
    if (other.kind === "peer") return this.#startFromPeer(command, block, other);
    if (other.kind === "address" && this.#startDirect(command, block, other)) return;
    void this.#stage(command, block, other as AtAddress | FileStore);
  }

  #startFromPeer(command: TransferCommand, block: Block, other: OnPeer): void {
    const { card, peers } = this.parts;
    const peer = peers[other.card];
    let failure: unknown;
    this.#submit(command, block, (driver, stream) => {
      if (peer.card.isLost) return;
      const { address } = peer.blocks.get(other.block.id, other.block.size);
      try {
        driver.copyPeer(block.address, card.context, address, peer.card.context, command.bytes, stream);
      } catch (error) {
        failure = error;
      }
    });
    // Either context may be the spoilt one. If it were this card's, recording the copy's event would have shown that.
    if (failure && !card.isLost) peer.card.lose(failure);
  }

  /** False if the transfer has to go through staging. */
  #startDirect(command: TransferCommand, block: Block, { address, pin }: AtAddress): boolean {
    if (pin === undefined) return false;
    const [from, to] = command.type === "upload" ? [address, block.address] : [block.address, address];
    const copies = stridedCopies(command.layout, from, to);
    const registration = copies && this.parts.registrations.acquire(pin);
    if (!copies || !registration) return false;
    this.#submit(command, block, (driver, stream) => copies.forEach((copy) => driver.copy(copy, stream)), registration);
    return true;
  }

  #submit(command: TransferCommand, block: Block, work: StreamWork, used?: Registration): void {
    const { uploads, kernels, downloads, registrations } = this.parts;
    const isUpload = command.type === "upload";
    // A fill is a kernel in all but name, and in their stream it needs no event to be waited for.
    const stream = command.other.kind === "fill" ? kernels : isUpload ? uploads : downloads;
    const last = stream.submit(work, command.bytes > SMALL_COPY_BYTES, (times) => {
      if (used) registrations.release(used);
      this.#finish(command, block, times.startedAt, times.endedAt);
    });
    // A copy from a peer fails if that is lost meanwhile, so no kernel may be queued behind it.
    if (isUpload && command.other.kind !== "peer") block.upload = { last };
  }

  async #stage(command: TransferCommand, block: Block, other: AtAddress | FileStore): Promise<void> {
    const { card, staged, uploads } = this.parts;
    const { type, layout, bytes, name = "" } = command;
    const startedAt = card.now();
    let error: MillraceError | undefined;
    let side: Side | undefined;
    this.stagedCount++;
    try {
      side =
        other.kind === "file"
          ? openSide(other, type === "upload" ? "source" : "target", bytes)
          : { kind: "address", base: other.address };
      if (type === "download") await staged.download(block.address, side, layout, bytes);
      else
        await staged
          .upload(side, block.address, layout, bytes)
          .finally(() => other.kind === "file" && checkSource(other, side as Side));
    } catch (thrown) {
      if (thrown instanceof CopyError || thrown instanceof MillraceError) error = transferError(thrown, name);
      else card.lose(thrown);
    }
    closeSide(side);
    this.stagedCount--;
    const finish = (): void => this.#finish(command, block, startedAt, card.now(), error);
    if (type === "download") return finish();
    block.isInvalid ||= error !== undefined;
    block.upload = { last: uploads.submit(() => {}, false, finish) };
  }

  #finish(
    { type, id, other }: TransferCommand,
    block: Block,
    startedAt: number,
    endedAt: number,
    thrown?: MillraceError,
  ): void {
    const { card, peers } = this.parts;
    let error: Pick<MillraceError, "code" | "message"> | undefined = thrown && {
      code: thrown.code,
      message: thrown.message,
    };
    if (card.isLost || (other.kind === "peer" && peers[other.card].card.isLost))
      error = { code: "DEVICE_LOST", message: "a GPU was lost during a transfer" };
    else if (block.isInvalid) error ??= { code: "OUT_OF_MEMORY", message: "the GPU has no memory for a buffer" };
    if (type === "upload") {
      block.isInvalid ||= error !== undefined;
      block.upload = undefined;
    }
    card.reply({ type: "transferred", id, error, startedAt, endedAt });
  }
}

/** The two words of a pattern differ only for `f64`. */
function fill({ address }: Block, bytes: number, [even, odd]: readonly [number, number]): StreamWork {
  return (driver, stream) => {
    if (even === odd) return driver.fill(address, even, bytes / 4, 4, stream);
    driver.fill(address, even, bytes / 8, 8, stream);
    driver.fill(address + 4, odd, bytes / 8, 8, stream);
  };
}
