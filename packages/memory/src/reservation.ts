import { bytesPerElement, isContiguous } from "@millrace/base";
import { type Datum, READ, type Replica, WRITE } from "./datum.js";
import { flatIndex, type MemoryStore } from "./region.js";
import { type Attempt, isPending, type Residency, WAIT } from "./residency.js";
import type { Space } from "./space.js";
import type { Place } from "./transfers.js";

// A reservation is one pinned replica for each datum, all in one space, taken together or not at all. On the host, a
// datum that is one unbroken run of its home is given the home's replica, and is used in place.

/** Reserves data that are all present already, and otherwise does nothing. This is the hot path. */
export function reserveResident(space: Space, data: readonly Datum[], modes: readonly number[]): Replica[] | undefined {
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const held = new Array<Replica>(data.length);
  for (let slot = 0; slot < data.length; slot++) {
    const replica = usableReplica(space, data[slot], modes[slot]);
    if (!replica) return undefined;
    held[slot] = replica;
  }
  hold(space, data, modes, held);
  return held;
}

/** Makes room, allocates, and starts the fetches. The replicas may still be arriving. */
export function reserve(
  residency: Residency,
  space: Space,
  data: readonly Datum[],
  modes: readonly number[],
  task: number,
): Attempt<Replica[]> {
  return reserveNewOutputs(residency, space, data, modes) ?? reserveByPlan(residency, space, data, modes, task);
}

/** The usual case in a stream, which needs no plan: all that is missing will be overwritten, and there is room. */
function reserveNewOutputs(
  { eviction }: Residency,
  space: Space,
  data: readonly Datum[],
  modes: readonly number[],
): Replica[] | undefined {
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const held = new Array<Replica>(data.length);
  let bytes = 0;
  for (let slot = 0; slot < data.length; slot++) {
    const replica = usableReplica(space, data[slot], modes[slot]);
    if (replica) held[slot] = replica;
    else if (isNewOutput(space, data[slot], modes[slot])) bytes += space.pool.sizeFor(data[slot].bytes, false);
    else return undefined;
  }
  if (bytes > space.room) return undefined;
  for (let slot = 0; slot < data.length; slot++) {
    const replica = held[slot] ?? eviction.allocate(space, data[slot], space.pool.sizeFor(data[slot].bytes, false));
    if (!replica) {
      for (const earlier of held.slice(0, slot)) if (earlier.state === "blank") space.invalidate(earlier);
      return undefined;
    }
    held[slot] = replica;
  }
  hold(space, data, modes, held);
  return held;
}

function reserveByPlan(
  residency: Residency,
  space: Space,
  data: readonly Datum[],
  modes: readonly number[],
  task: number,
): Attempt<Replica[]> {
  // Writers that are on their way back from another device.
  if (data.some(({ writingTo }) => writingTo && writingTo.space !== space)) return WAIT;
  const { present, missing, exact } = plan(space, data);
  const sizeOf = (datum: Datum): number => space.pool.sizeFor(datum.bytes, exact);
  for (const [slot, datum] of data.entries()) {
    const replica = present.get(datum);
    if (replica && isBusy(datum, replica, modes[slot])) return WAIT;
    // A padded copy that has to make way for an exact one is evicted like any other.
    if (!replica && datum.replicas[space.index]) return evictPadded(residency, space);
  }
  const toFetch = new Set(data.filter((datum, slot) => modes[slot] & READ && needsFetch(datum, present.get(datum))));

  // A borrowed array cannot be evicted, and pinning it would keep its own value from being brought back for its tiles.
  for (const replica of present.values()) if (!replica.borrowed) space.pin(replica);
  const room = residency.eviction.makeRoom(space, sum(missing, sizeOf));
  // Eviction may have moved a source, so they are looked for only now. Asking also starts any write-back they need.
  const sources = findSources(residency, space, toFetch, task);
  let result: Attempt<Replica[]> = isPending(sources) ? sources : WAIT;
  if (room === "now" && !isPending(sources) && allocateAll(residency, space, missing, sizeOf, present)) {
    result = data.map((datum) => present.get(datum) as Replica);
    hold(space, data, modes, result);
    for (const [datum, source] of sources) residency.transfers.fill(present.get(datum) as Replica, source, task);
  }
  for (const replica of present.values()) if (!replica.borrowed) space.unpin(replica);
  return result;
}

export function release(data: readonly Datum[], modes: readonly number[], held: readonly Replica[]): void {
  for (let slot = 0; slot < held.length; slot++) {
    if (modes[slot] & WRITE && --data[slot].writers === 0) data[slot].writingTo = undefined;
    held[slot].space.unpin(held[slot]);
  }
}

/** Where a reserved datum starts in its host replica's arena. */
export function byteOffsetIn(replica: Replica, datum: Datum): number {
  const { offset } = replica.store as MemoryStore;
  if (replica.datum !== datum.root) return offset;
  return offset + flatIndex(datum.box.start, replica.datum.shape) * bytesPerElement(datum.type);
}

function hold(space: Space, data: readonly Datum[], modes: readonly number[], held: readonly Replica[]): void {
  for (let slot = 0; slot < held.length; slot++) {
    space.pin(held[slot]);
    space.touch(held[slot]);
    if (modes[slot] & WRITE) {
      data[slot].writers++;
      data[slot].writingTo = held[slot];
    }
  }
}

/** A replica in `space` that can be used as it is, at once. */
function usableReplica(space: Space, datum: Datum, mode: number): Replica | undefined {
  const replica = datum.writingTo ?? datum.replicas[space.index] ?? borrowedHome(datum, space);
  if (replica?.space !== space || (replica.outgoing > 0 && mode & WRITE)) return undefined;
  return replica.state === "valid" || isBeingProduced(datum, replica) ? replica : undefined;
}

function isNewOutput(space: Space, datum: Datum, mode: number): boolean {
  return !(mode & READ || datum.writingTo || datum.replicas[space.index] || homeInPlace(datum, space));
}

function isBeingProduced(datum: Datum, replica: Replica): boolean {
  return replica.state === "blank" && replica === datum.writingTo && datum.fetchError === undefined;
}

function needsFetch(datum: Datum, replica: Replica | undefined): boolean {
  return replica === undefined || (replica.state === "blank" && !isBeingProduced(datum, replica));
}

function isBusy(datum: Datum, replica: Replica, mode: number): boolean {
  if (replica.outgoing > 0 && mode & WRITE) return true;
  if (replica.state === "blank") return replica.pins > 0 && !isBeingProduced(datum, replica);
  return replica.state === "outdated" || replica.state === "broken";
}

function homeInPlace(datum: Datum, space: Space): Replica | undefined {
  const { home } = datum;
  return home && space.kind === "host" && isContiguous(datum.shape, home.shape) ? home.validIn(space) : undefined;
}

/** A home in a user's own array costs no budget, so using it in place needs no planning. */
function borrowedHome(datum: Datum, space: Space): Replica | undefined {
  const replica = homeInPlace(datum, space);
  return replica?.borrowed ? replica : undefined;
}

interface Plan {
  readonly present: Map<Datum, Replica>;
  readonly missing: Datum[];
  /** Whether the budget is too tight for size classes. */
  readonly exact: boolean;
}

/** Prefers homes in place and rounded sizes, but gives either up when the data would not fit otherwise. */
function plan(space: Space, data: readonly Datum[]): Plan {
  const own = (datum: Datum): Replica | undefined => datum.writingTo ?? datum.replicas[space.index];
  const attempt = (exact: boolean, choose: (datum: Datum) => Replica | undefined): Plan & { fits: boolean } => {
    const present = new Map<Datum, Replica>();
    const missing: Datum[] = [];
    for (const datum of new Set(data)) {
      const replica = choose(datum);
      if (replica) present.set(datum, replica);
      else missing.push(datum);
    }
    const size =
      sum(new Set(present.values()), (replica) => replica.size) +
      sum(missing, (datum) => space.pool.sizeFor(datum.bytes, exact));
    return { present, missing, exact, fits: size <= space.budget };
  };
  const roomy = attempt(false, (datum) => own(datum) ?? homeInPlace(datum, space));
  if (roomy.fits) return roomy;
  const tight = attempt(true, (datum) => own(datum) ?? borrowedHome(datum, space));
  if (tight.fits || space.kind === "host") return tight;
  return attempt(true, (datum) =>
    own(datum)?.size === space.pool.sizeFor(datum.bytes, true) ? own(datum) : undefined,
  );
}

function evictPadded(residency: Residency, space: Space): typeof WAIT {
  residency.eviction.makeRoom(space, space.budget);
  return WAIT;
}

function findSources(residency: Residency, space: Space, data: Set<Datum>, task: number): Attempt<Map<Datum, Place>> {
  const sources = new Map<Datum, Place>();
  let waiting = false;
  for (const datum of data) {
    const source = residency.sourceFor(datum, space, task);
    if (source === WAIT) waiting = true;
    else if (isPending(source)) return source;
    else sources.set(datum, source);
  }
  if (!waiting) return sources;
  return space.kind === "gpu" ? findRelays(residency, data) : WAIT;
}

/** Starting a download may have evicted another datum's source, so all are looked for again, and nothing is started. */
function findRelays({ transfers }: Residency, data: Set<Datum>): Map<Datum, Place> | typeof WAIT {
  const sources = new Map<Datum, Place>();
  for (const datum of data) {
    const source = transfers.hostSideSource(datum) ?? transfers.relaySource(datum);
    if (!source || source.region.store.kind === "encoded") return WAIT;
    sources.set(datum, source);
  }
  return sources;
}

/** Adds pinned blank replicas to `present`. False if the system refused one. */
function allocateAll(
  residency: Residency,
  space: Space,
  missing: readonly Datum[],
  sizeOf: (datum: Datum) => number,
  present: Map<Datum, Replica>,
): boolean {
  return missing.every((datum) => {
    const replica = residency.eviction.allocate(space, datum, sizeOf(datum));
    if (!replica) return false;
    space.pin(replica);
    present.set(datum, replica);
    return true;
  });
}

function sum<T>(items: Iterable<T>, measure: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += measure(item);
  return total;
}
