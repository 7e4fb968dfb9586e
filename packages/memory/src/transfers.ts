import { bytesPerElement, ChurnMap, type MillraceError, type Shape, volume } from "@millrace/base";
import type { Datum, Replica } from "./datum.js";
import { type Region, shifted, type Store, wholeRegion } from "./region.js";
import type { Space } from "./space.js";

/** One end of a transfer. Fills, users' files and users' arrays are not replicas. */
export interface Place {
  readonly region: Region;
  readonly replica?: Replica;
  /**
   * The download that is still filling it. An upload from here is relayed: it follows that download chunk by chunk,
   * finishes after it, and fails with `DEVICE_LOST` if it fails.
   */
  readonly filledBy?: Transfer;
}

/** A copy of one block. At most one end is on a GPU, and that end is a whole replica. */
export interface Transfer {
  readonly datum: Datum;
  readonly source: Place;
  readonly target: Place;
  readonly shape: Shape;
  readonly bytes: number;
  /** The index of the task that it is made for. */
  readonly task: number | undefined;
  /**
   * To be called once, later, when the copy is over. `OUT_OF_MEMORY` means that the target's GPU refused the block,
   * and `SPILL_FAILED` that the target file could not be written; other codes blame the source.
   */
  finish(error?: MillraceError): void;
}

export function placeOf(replica: Replica): Place {
  return { region: wholeRegion(replica.store, replica.datum.shape), replica };
}

export function within(place: Place, start: readonly number[]): Place {
  return { ...place, region: shifted(place.region, start) };
}

/** Starts copies, and keeps both of their ends pinned until they finish. */
export class Transfers {
  inFlight = 0;
  /** Why the disk cannot be used. It is forgotten once a task has been failed with it. */
  diskError: MillraceError | undefined;
  /** How many copies are reading each of the users' files, which have no replica to pin. */
  readonly #fileReads = new ChurnMap<Store, number>();

  constructor(
    private readonly host: Space,
    private readonly disk: Space,
    private readonly start: (transfer: Transfer) => void,
    private readonly relayAboveBytes: number,
  ) {}

  isReading(file: Store): boolean {
    return this.#fileReads.get(file) !== undefined;
  }

  /** The best place outside the GPUs to read the datum from. */
  hostSideSource(datum: Datum): Place | undefined {
    const inMemory = datum.validIn(this.host);
    if (inMemory) return placeOf(inMemory);
    const home = datum.home && this.hostSideSource(datum.home);
    const onDisk = datum.validIn(this.disk);
    if (onDisk && home?.replica?.space !== this.host) return placeOf(onDisk);
    if (home) return datum.isInRoot ? within(home, datum.box.start) : home;
    return datum.origin && { region: wholeRegion(datum.origin, datum.shape) };
  }

  /** The datum's replica on the host, if a GPU can be filled from it while another GPU is still filling it. */
  relaySource(datum: Datum): Place | undefined {
    const replica = datum.replicas[this.host.index];
    const filledBy = replica?.state === "arriving" ? replica.relayable : undefined;
    return filledBy && { ...filledBy.target, filledBy };
  }

  gpuSource(datum: Datum): Place | undefined {
    const replica = datum.replicas.find((held) => held?.state === "valid" && held.space.kind === "gpu");
    return replica && placeOf(replica);
  }

  /** Copies a block of `datum`, and calls `done` while both ends are still pinned. */
  copy(
    datum: Datum,
    source: Place,
    target: Place,
    shape: Shape,
    task: number | undefined,
    done: (error?: MillraceError) => void,
  ): Transfer {
    const [from, to] = [source.replica, target.replica];
    const bytes = volume(shape) * bytesPerElement(datum.type);
    const outgoing = from?.datum === datum ? 1 : 0;
    for (const end of [from, to]) {
      end?.space.pin(end);
      end?.space.touch(end);
    }
    if (from) from.outgoing += outgoing;
    this.inFlight++;
    this.#countFileRead(source, 1);
    const finish = (error?: MillraceError): void => {
      this.inFlight--;
      this.#countFileRead(source, -1);
      if (!error) this.#count(source, target, bytes);
      if (from) from.outgoing -= outgoing;
      done(error);
      for (const end of [from, to]) end?.space.unpin(end);
    };
    const transfer = { datum, source, target, shape, bytes, task, finish };
    this.start(transfer);
    return transfer;
  }

  /** Brings the current version into a blank replica. */
  fill(replica: Replica, source: Place, task?: number, done?: (error?: MillraceError) => void): void {
    const { datum } = replica;
    replica.state = "arriving";
    const transfer = this.copy(datum, source, placeOf(replica), datum.shape, task, (error) => {
      replica.relayable = undefined;
      if (error) this.#failed(replica, error);
      else if (replica.state !== "broken") replica.state = replica.state === "arriving" ? "valid" : "blank";
      done?.(error);
    });
    const isDownload = source.region.store.kind === "gpu" && replica.space === this.host;
    if (isDownload && datum.bytes > this.relayAboveBytes) replica.relayable = transfer;
  }

  #failed(replica: Replica, error: MillraceError): void {
    const wanted = replica.state === "arriving";
    replica.state = replica.space.kind === "gpu" ? "broken" : "blank";
    if (error.code === "SPILL_FAILED") this.diskError = error;
    // The owner of the GPU deals with these two.
    else if (wanted && error.code !== "OUT_OF_MEMORY" && error.code !== "DEVICE_LOST") replica.datum.fetchError = error;
  }

  #countFileRead({ region: { store }, replica }: Place, change: number): void {
    if (replica || store.kind === "fill") return;
    const count = (this.#fileReads.get(store) ?? 0) + change;
    if (count > 0) this.#fileReads.set(store, count);
    else this.#fileReads.delete(store);
  }

  #count(source: Place, target: Place, bytes: number): void {
    const [from, to] = [source.replica?.space, target.replica?.space];
    if (from === to || source.region.store.kind === "fill" || target.region.store.kind === "array") return;
    if (from) from.counters.bytesOut += bytes;
    if (to) to.counters.bytesIn += bytes;
  }
}
