import { formatBytes, MillraceError, type Shape, volume } from "@millrace/base";
import { type Attempt, isPending, WAIT } from "./attempt.js";
import { Eviction, type EvictionOptions, type Purpose } from "./eviction.js";
import { exactBoxOf } from "./footprint.js";
import { type DataHandle, Replica } from "./handle.js";
import { type Endpoint, endpointOf, reshaped, type Transfer } from "./link.js";
import { RouteSummaries } from "./route-summaries.js";
import { Sources } from "./sources.js";
import type { Space } from "./space.js";
import { type Host, hostOf, type Topology } from "./topology.js";
import { type TransferObserver, Transfers } from "./transfers.js";
import { supersede } from "./versions.js";

export interface ResidencyOptions extends EvictionOptions {
  /** Called for each transfer as it is given to its link. */
  readonly onRequested?: (transfer: Transfer) => void;
  /** Called for each transfer that has succeeded. */
  readonly onTransferred: TransferObserver;
}

/** Finds a handle's value, or a block to put one in, and starts the transfers that this takes. It never blocks. */
export class Residency {
  readonly programHost: Host;
  readonly transfers: Transfers;
  readonly sources: Sources;
  readonly eviction: Eviction;
  readonly #routes: RouteSummaries;

  constructor(
    readonly topology: Topology,
    options: ResidencyOptions,
  ) {
    this.programHost = topology.programHost;
    this.#routes = new RouteSummaries(topology);
    this.transfers = new Transfers(this.#routes, options.onTransferred, options.onRequested);
    this.sources = new Sources(topology, this.#routes, this.transfers);
    this.eviction = new Eviction(topology, this.transfers, options);
  }

  /**
   * An endpoint from which one transfer can copy the whole handle into `to`. If there is none yet, this starts moving
   * the value nearer, and answers WAIT.
   */
  sourceFor(handle: DataHandle, to: Space, task?: number): Attempt<Endpoint> {
    return this.#findOrMoveNearer(handle, to, task, false);
  }

  /**
   * Like `sourceFor`, but never in a device's memory: for a transfer that reads only part of the handle, or whose
   * target a device cannot write to.
   */
  stridedSourceFor(handle: DataHandle, to: Space, task?: number): Attempt<Endpoint> {
    return this.#findOrMoveNearer(handle, to, task, true);
  }

  /**
   * Like `stridedSourceFor` the program's memory, but the endpoint holds nothing else, and has this shape. A value that
   * is only in its root or in an encoded file gets a replica of its own first.
   */
  reshapedSourceFor(handle: DataHandle, shape: Shape, task?: number): Attempt<Endpoint> {
    const { memory } = this.programHost;
    const own = this.#validOnHost(handle, memory);
    const source = own ? endpointOf(own) : this.stridedSourceFor(handle, memory, task);
    if (isPending(source)) return source;
    const { store, extent } = source.region;
    if (store.kind === "fill" || (store.kind !== "encoded" && volume(extent) === volume(shape)))
      return reshaped(source, shape);
    return this.#copyTo(memory, handle, source, "fetch", task);
  }

  /** A replica in `memory` or on its disk, for a value that replaces all of the handle's. The caller commits it. */
  blockToOverwrite(handle: DataHandle, memory = this.programHost.memory): Attempt<Replica> {
    const block = this.eviction.blockIn(memory, handle, "write-back");
    if (typeof block !== "string") return block;
    // The disk may be full because of this handle's own old file, which can then be written over.
    const files = this.topology.spillTargets(memory).map((disk) => handle.validIn(disk));
    return files.find((file) => file?.pins === 0) ?? WAIT;
  }

  /** A replica in `memory` or on its disk that holds the handle's value, made its only one so that parts can be written. */
  blockToPatch(handle: DataHandle, task?: number, memory = this.programHost.memory): Attempt<Replica> {
    if (this.#isArrivingAt(handle, memory)) return WAIT;
    let block = this.#validOnHost(handle, memory);
    if (!block && handle.poison && !handle.hasValue) {
      const blank = this.blockToOverwrite(handle, memory);
      if (isPending(blank)) return blank;
      blank.moveTo("valid");
      block = blank;
    }
    // The new replica is made the only one as soon as it arrives. Otherwise it would be clean, and could be evicted
    // before it is used.
    if (!block) return this.#bringToHost(memory, handle, task, (arrived) => supersede(handle, arrived));
    if (block.outgoing > 0) return WAIT;
    supersede(handle, block);
    return block;
  }

  /** Gives the handle a copy of its own on the program's host, so that it needs neither its origin nor another host. */
  detach(handle: DataHandle, task?: number): Attempt<"done"> {
    const finish = (): "done" => {
      handle.origin = undefined;
      return "done";
    };
    // The origin is forgotten as soon as the replica arrives. Otherwise the replica would be clean, and could be
    // evicted.
    const { memory } = this.programHost;
    return this.#validOnHost(handle, memory) ? finish() : this.#bringToHost(memory, handle, task, finish);
  }

  /** Starts bringing a value that has no origin to a host's memory, or to its disk. */
  evacuate(handle: DataHandle, memory: Space): MillraceError | typeof WAIT {
    return this.#bringToHost(memory, handle, undefined, () => {});
  }

  /** Starts moving the handle to `space`, unless that would evict something needed sooner. */
  stage(handle: DataHandle, space: Space): "staged" | "dropped" | typeof WAIT {
    const existing = handle.replicas[space.index];
    if (handle.writers > 0 || handle.poison || handle.fetchError || !handle.hasValue) return "dropped";
    if (existing && (existing.state !== "blank" || existing.pins > 0)) return "staged";
    const size = existing ? 0 : space.pool.sizeFor(handle.bytes, false);
    const room = this.eviction.makeRoom(space, size, Math.max(0, handle.nextUse));
    if (room !== "now") return room === "soon" ? WAIT : "dropped";
    let source = this.sourceFor(handle, space);
    if (source === WAIT) source = this.sources.relay(handle, space) ?? WAIT;
    if (isPending(source)) return source === WAIT && this.transfers.inFlight > 0 ? WAIT : "dropped";
    const replica = existing ?? this.eviction.allocate(space, handle, size);
    if (!replica) return "dropped";
    this.transfers.fill(replica, source);
    return "staged";
  }

  /** Takes the replicas of some spaces out of use. Returns the handles that had no other copy. */
  lose(spaces: readonly Space[]): DataHandle[] {
    const replicas = spaces.flatMap((space) => [...Replica.allIn(space)]);
    const held = new Set(replicas.filter(({ state }) => state === "valid").map(({ handle }) => handle));
    for (const space of spaces) space.lost = true;
    for (const replica of replicas) {
      replica.moveTo("broken");
      replica.invalidate();
    }
    for (const space of spaces) space.pool.trim(0);
    this.topology.reroute?.();
    return [...held].filter(({ hasValue }) => !hasValue);
  }

  /** Explains why `bytes` found no room in `space`, or in its spill targets. */
  outOfMemory(bytes: number, space: Space, purpose?: string): MillraceError {
    const { topology } = this;
    const spaces = [space, ...topology.spillTargets(space)];
    const cause = spaces.find(({ writeError }) => writeError)?.writeError;
    // A disk on the way from another host may have been the obstacle too, so every disk gets another chance.
    for (const each of topology.spaces) each.writeError = undefined;
    const facts = spaces.map((each) => {
      if (!each.traits.isFiles) return each.describe();
      return cause?.message ?? (each.budget > 0 ? each.describe() : "spilling is off");
    });
    const message = `no room for ${formatBytes(bytes)}${purpose ? ` of ${purpose}` : ""}: ${facts.join("; ")}`;
    return cause
      ? new MillraceError("SPILL_FAILED", message, { cause: cause.cause })
      : new MillraceError("OUT_OF_MEMORY", message);
  }

  #findOrMoveNearer(handle: DataHandle, to: Space, task: number | undefined, isStrided: boolean): Attempt<Endpoint> {
    const { fetchError } = handle;
    handle.fetchError = undefined;
    if (fetchError) return fetchError;
    const source = this.sources.nearest(handle, to);
    if (!source) {
      // The backing handle is only in a device's memory or an encoded file, from which this part cannot be read. So
      // it is moved to a host first.
      const { backing } = handle;
      const whole = backing && this.stridedSourceFor(backing, hostOf(to, this.topology), task);
      const isInFile = backing && whole && !isPending(whole) && whole.region.store.kind === "encoded";
      // A tile of a reshape needs none of the rest of the file if its elements are a box in the file's own shape.
      if (isInFile && exactBoxOf(handle.footprint, backing.shape))
        return this.#copyTo(this.programHost.memory, handle, { ...whole, scattered: handle.footprint }, "fetch", task);
      const moved = isInFile ? this.detach(backing, task) : whole;
      return moved instanceof MillraceError ? moved : WAIT;
    }
    const { traits } = source.space;
    if (this.sources.isDirect(source, to) && (traits.isStrided || !isStrided)) return source;
    const isEncoded = source.region.store.kind === "encoded";
    const next = isEncoded ? this.programHost.memory : this.#routes.between(source.space, to).link.to;
    const stop = source.scattered ? hostOf(source.space, this.topology) : next;
    return this.#copyTo(stop, handle, source, traits.isStrided ? "fetch" : "write-back", task);
  }

  #bringToHost(
    memory: Space,
    handle: DataHandle,
    task: number | undefined,
    arrived: (replica: Replica) => void,
  ): MillraceError | typeof WAIT {
    const source = this.sourceFor(handle, memory, task);
    if (isPending(source)) return source;
    const purpose = source.region.store.kind === "encoded" ? "fetch" : "write-back";
    return this.#copyTo(memory, handle, source, purpose, task, arrived);
  }

  /** Starts copying the handle into a replica of its own, in a host's memory or on its disk. */
  #copyTo(
    memory: Space,
    handle: DataHandle,
    source: Endpoint,
    purpose: Purpose,
    task: number | undefined,
    arrived?: (replica: Replica) => void,
  ): typeof WAIT {
    if (this.#isArrivingAt(handle, memory)) return WAIT;
    // Making room must not evict the source.
    source.replica?.pin();
    const block = this.eviction.blockIn(memory, handle, purpose);
    if (typeof block !== "string") {
      this.transfers.fill(block, source, task, () => block.state === "valid" && arrived?.(block));
    }
    source.replica?.unpin();
    return WAIT;
  }

  #replicasOnHost(handle: DataHandle, memory: Space): (Replica | undefined)[] {
    return [memory, ...this.topology.spillTargets(memory)].map(({ index }) => handle.replicas[index]);
  }

  #validOnHost(handle: DataHandle, memory: Space): Replica | undefined {
    return this.#replicasOnHost(handle, memory).find((replica) => replica?.state === "valid");
  }

  #isArrivingAt(handle: DataHandle, memory: Space): boolean {
    return this.#replicasOnHost(handle, memory).some(
      (each) => each?.state === "arriving" || each?.state === "outdated",
    );
  }
}
