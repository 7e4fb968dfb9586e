import { formatBytes, MillraceError } from "@millrace/base";
import type { Datum, Replica } from "./datum.js";
import { Eviction, type EvictionOptions } from "./eviction.js";
import type { Space } from "./space.js";
import { type Place, type Transfer, Transfers } from "./transfers.js";
import { supersede } from "./versions.js";

export interface ResidencyOptions extends EvictionOptions {
  readonly host: Space;
  /** A budget of zero turns spilling off. */
  readonly disk: Space;
  /** A larger datum goes on to another GPU while it is still arriving on the host. By default none does. */
  readonly relayAboveBytes?: number;
  startTransfer(transfer: Transfer): void;
}

/** The answer to a request that cannot be met yet. Whatever it needs has been started: ask again after any event. */
export const WAIT = "wait";
export type Attempt<T> = T | typeof WAIT | MillraceError;

export function isPending<T>(attempt: Attempt<T>): attempt is typeof WAIT | MillraceError {
  return attempt === WAIT || attempt instanceof MillraceError;
}

/** Finds a datum's value, or a place to put one, and starts the transfers that this takes. It never blocks. */
export class Residency {
  readonly host: Space;
  readonly disk: Space;
  readonly transfers: Transfers;
  readonly eviction: Eviction;

  constructor(options: ResidencyOptions) {
    this.host = options.host;
    this.disk = options.disk;
    this.transfers = new Transfers(this.host, this.disk, options.startTransfer, options.relayAboveBytes ?? Infinity);
    this.eviction = new Eviction(this.host, this.disk, this.transfers, options);
  }

  /** Somewhere that the whole datum can be copied from, into a replica of `space`. */
  sourceFor(datum: Datum, space: Space, task?: number): Attempt<Place> {
    const error = takeFetchError(datum);
    if (error) return error;
    const source = this.transfers.hostSideSource(datum);
    if (space.kind !== "gpu") return source ?? this.transfers.gpuSource(datum) ?? this.hostSide(datum, task);
    if (!source) return this.hostSide(datum, task);
    return source.region.store.kind === "encoded" ? this.#land(datum, source, task) : source;
  }

  /** Somewhere outside the GPUs that any part of the datum can be copied from. */
  hostSide(datum: Datum, task?: number): Attempt<Place> {
    const source = takeFetchError(datum) ?? this.transfers.hostSideSource(datum);
    if (source) return source;
    const onGpu = this.transfers.gpuSource(datum);
    if (onGpu) return this.#land(datum, onGpu, task);
    const home = datum.home && this.hostSide(datum.home, task);
    return home instanceof MillraceError ? home : WAIT;
  }

  /** A replica outside the GPUs for a value that replaces all of the datum's. The caller commits it. */
  blockToOverwrite(datum: Datum): Attempt<Replica> {
    const block = this.eviction.hostSideBlock(datum, "write-back");
    if (typeof block !== "string") return block;
    // Its old file may be what leaves the disk no room.
    const file = datum.validIn(this.disk);
    return file?.pins === 0 ? file : WAIT;
  }

  /** A replica outside the GPUs that holds the datum's value, made its only one so that parts can be overwritten. */
  blockToPatch(datum: Datum, task?: number): Attempt<Replica> {
    if (this.#isLanding(datum)) return WAIT;
    let block = datum.validIn(this.host) ?? datum.validIn(this.disk);
    if (!block && datum.poison && !hasValue(datum)) {
      const blank = this.blockToOverwrite(datum);
      if (isPending(blank)) return blank;
      blank.state = "valid";
      block = blank;
    }
    if (!block) {
      const source = this.sourceFor(datum, this.host, task);
      // As the only copy it cannot be dropped again before it has been used.
      return isPending(source) ? source : this.#land(datum, source, task, (landed) => supersede(datum, landed));
    }
    if (block.outgoing > 0) return WAIT;
    supersede(datum, block);
    return block;
  }

  /** Gives the datum a copy of its own on the host or the disk, so that it no longer needs its origin. */
  detach(datum: Datum, task?: number): Attempt<"done"> {
    const finish = (): "done" => {
      datum.origin = undefined;
      return "done";
    };
    if (datum.validIn(this.host) ?? datum.validIn(this.disk)) return finish();
    const source = this.sourceFor(datum, this.host, task);
    // Finishing as it lands keeps the copy from being dropped again as a clean one.
    return isPending(source) ? source : this.#land(datum, source, task, finish);
  }

  /** Starts moving the datum to `space`, unless that would evict something needed sooner. */
  stage(datum: Datum, space: Space): "staged" | "dropped" | typeof WAIT {
    const existing = datum.replicas[space.index];
    if (datum.writers > 0 || datum.poison || datum.fetchError || !hasValue(datum)) return "dropped";
    if (existing && (existing.state !== "blank" || existing.pins > 0)) return "staged";
    const size = existing ? 0 : space.pool.sizeFor(datum.bytes, false);
    const room = this.eviction.makeRoom(space, size, Math.max(0, datum.nextUse));
    if (room !== "now") return room === "soon" ? WAIT : "dropped";
    let source = this.sourceFor(datum, space);
    if (source === WAIT && space.kind === "gpu") source = this.transfers.relaySource(datum) ?? WAIT;
    if (isPending(source)) return source === WAIT && this.transfers.inFlight > 0 ? WAIT : "dropped";
    const replica = existing ?? this.eviction.allocate(space, datum, size);
    if (!replica) return "dropped";
    this.transfers.fill(replica, source);
    return "staged";
  }

  /** Takes a GPU's replicas out of use. Returns the data that had no other copy. */
  lose(space: Space): Datum[] {
    const held = [...space.replicas].filter((replica) => replica.state === "valid").map(({ datum }) => datum);
    space.lost = true;
    for (const replica of space.replicas) {
      replica.state = "broken";
      space.invalidate(replica);
    }
    space.pool.trim(0);
    return held.filter((datum) => !hasValue(datum));
  }

  /** Explains why `bytes` found no room in `space`, or anywhere below it. */
  outOfMemory(bytes: number, space: Space, purpose?: string): MillraceError {
    const cause = this.transfers.diskError;
    this.transfers.diskError = undefined;
    const spaces = space === this.host ? [space] : [space, this.host];
    const spill = this.disk.budget > 0 ? this.disk.describe() : "spilling is off";
    const facts = [...spaces.map((each) => each.describe()), cause?.message ?? spill].join("; ");
    const message = `no room for ${formatBytes(bytes)}${purpose ? ` of ${purpose}` : ""}: ${facts}`;
    return cause
      ? new MillraceError("SPILL_FAILED", message, { cause: cause.cause })
      : new MillraceError("OUT_OF_MEMORY", message);
  }

  #isLanding(datum: Datum): boolean {
    return [this.host, this.disk].some((space) => {
      const state = datum.replicas[space.index]?.state;
      return state === "arriving" || state === "outdated";
    });
  }

  /** Starts copying the datum into a replica of its own on the host or the disk. */
  #land(datum: Datum, source: Place, task: number | undefined, landed?: (replica: Replica) => void): typeof WAIT {
    if (this.#isLanding(datum)) return WAIT;
    // Making room must not evict the source.
    source.replica?.space.pin(source.replica);
    const block = this.eviction.hostSideBlock(datum, source.region.store.kind === "encoded" ? "use" : "write-back");
    if (typeof block !== "string") {
      this.transfers.fill(block, source, task, () => block.state === "valid" && landed?.(block));
    }
    source.replica?.space.unpin(source.replica);
    return WAIT;
  }
}

export function hasValue(datum: Datum): boolean {
  return Boolean(datum.origin ?? datum.home) || datum.replicas.some((replica) => replica?.state === "valid");
}

function takeFetchError(datum: Datum): MillraceError | undefined {
  const error = datum.fetchError;
  datum.fetchError = undefined;
  return error;
}
