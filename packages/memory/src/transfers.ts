import { bytesPerElement, ChurnMap, type MillraceError, type Shape, volume } from "@millrace/base";
import type { DataHandle, Replica } from "./handle.js";
import { type Endpoint, endpointOf, type Transfer } from "./link.js";
import { type Part, repeatedParts, scatteredParts } from "./parts.js";
import type { Store } from "./region.js";
import type { RouteSummaries } from "./route-summaries.js";

export type TransferObserver = (transfer: Transfer, startedAt: number, endedAt: number) => void;

/** How many parts of one copy may be in flight at once. */
const PARTS_AT_ONCE = 32;

/** Starts transfers on their links, and keeps both of their ends pinned until they finish. */
export class Transfers {
  inFlight = 0;
  /** How many transfers are reading each of the users' files, which have no replica to pin. */
  readonly #fileReads = new ChurnMap<Store, number>();
  /** The transfers that can be relayed, by the replica that each is filling. */
  readonly #relayable = new ChurnMap<Replica, Transfer>();

  constructor(
    private readonly routes: RouteSummaries,
    private readonly onSucceeded: TransferObserver,
    private readonly onRequested?: (transfer: Transfer) => void,
  ) {}

  isReading(file: Store): boolean {
    return this.#fileReads.get(file) !== undefined;
  }

  relayableInto(replica: Replica): Transfer | undefined {
    return this.#relayable.get(replica);
  }

  /**
   * Copies a box of `handle` between endpoints that are one transfer apart, `repeats` times along each axis. `done` is
   * called while both are pinned. Returns the transfer, unless the copy is made in parts.
   */
  copy(
    handle: DataHandle,
    source: Endpoint,
    target: Endpoint,
    shape: Shape,
    task: number | undefined,
    done: (error?: MillraceError) => void,
    repeats?: readonly number[],
  ): Transfer | undefined {
    const whole = { source, target, shape };
    if (!repeats && !source.scattered && !target.scattered) return this.#start(handle, whole, task, done);
    const parts = repeats ? repeatedParts(whole, repeats) : scatteredParts(whole);
    let running = 0;
    let failure: MillraceError | undefined;
    // Each part starts the next before it lets go, so both ends stay pinned throughout.
    const startNext = (): void => {
      const next = parts.next();
      if (next.done) return;
      running++;
      this.#start(handle, next.value, task, (error) => {
        failure ??= error;
        if (!failure) startNext();
        if (--running === 0) done(failure);
      });
    };
    for (let count = 0; count < PARTS_AT_ONCE; count++) startNext();
    return undefined;
  }

  #start(
    handle: DataHandle,
    { source, target, shape }: Part,
    task: number | undefined,
    done: (error?: MillraceError) => void,
  ): Transfer {
    const [from, to] = [source.replica, target.replica];
    const bytes = volume(shape) * bytesPerElement(handle.type);
    const outgoing = from?.handle === handle ? 1 : 0;
    for (const end of [from, to]) {
      end?.pin();
      end?.touch();
    }
    if (from) from.outgoing += outgoing;
    const sender = source.space;
    const receiver = target.space;
    const sending = Number(sender !== receiver && sender.traits.isAddressable && receiver.traits.isAddressable);
    sender.sending += sending;
    this.inFlight++;
    this.#countFileRead(source, 1);
    const finish: Transfer["finish"] = (error, startedAt, endedAt) => {
      if (!error) this.onSucceeded(transfer, startedAt, endedAt);
      sender.sending -= sending;
      this.inFlight--;
      this.#countFileRead(source, -1);
      if (!error) countBytes(transfer);
      if (from) from.outgoing -= outgoing;
      done(error);
      for (const end of [from, to]) end?.unpin();
    };
    const transfer = { handle, source, target, shape, bytes, task, finish };
    this.onRequested?.(transfer);
    this.routes.between(source.space, target.space).link.start(transfer);
    return transfer;
  }

  /** Brings the current version into a blank replica. */
  fill(replica: Replica, source: Endpoint, task?: number, done?: (error?: MillraceError) => void): void {
    const { handle, space } = replica;
    const { chunkBytes = Infinity } = this.routes.between(source.space, space).link;
    const isRelayable = handle.bytes > chunkBytes && space.traits.isAddressable;
    replica.moveTo("arriving");
    const transfer = this.copy(handle, source, endpointOf(replica), handle.shape, task, (error) => {
      if (isRelayable) this.#relayable.delete(replica);
      if (error) noteFailure(replica, error);
      else if (replica.state !== "broken") replica.moveTo(replica.state === "arriving" ? "valid" : "blank");
      done?.(error);
    });
    if (isRelayable && transfer) this.#relayable.set(replica, transfer);
  }

  #countFileRead({ region: { store }, replica }: Endpoint, change: number): void {
    if (replica || store.kind === "fill") return;
    const count = (this.#fileReads.get(store) ?? 0) + change;
    if (count > 0) this.#fileReads.set(store, count);
    else this.#fileReads.delete(store);
  }
}

function noteFailure(target: Replica, error: MillraceError): void {
  const { space, handle, state } = target;
  if (state !== "broken") target.moveTo(space.traits.allocatesLazily ? "broken" : "blank");
  if (error.code === "SPILL_FAILED") space.writeError = error;
  // These two codes do not blame the value. The executor reports a refused block or a lost device itself, and the task
  // is then tried again.
  else if (state === "arriving" && error.code !== "OUT_OF_MEMORY" && error.code !== "DEVICE_LOST")
    handle.fetchError = error;
}

function countBytes({ source, target, bytes }: Transfer): void {
  const [from, to] = [source.replica?.space, target.replica?.space];
  if (from === to || source.region.store.kind === "fill" || target.region.store.kind === "array") return;
  if (from) from.counters.bytesOut += bytes;
  if (to) to.counters.bytesIn += bytes;
}
