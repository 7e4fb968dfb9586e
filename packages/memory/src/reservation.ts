import { bytesPerElement } from "@millrace/base";
import { type Attempt, isPending, WAIT } from "./attempt.js";
import { runAt } from "./footprint.js";
import { type DataHandle, READ, type Replica, WRITE } from "./handle.js";
import type { Endpoint } from "./link.js";
import { flatIndex, type MemoryStore } from "./region.js";
import type { Residency } from "./residency.js";
import type { Sources } from "./sources.js";
import type { Space } from "./space.js";
import type { Host } from "./topology.js";

// A reservation is one pinned replica for each handle, all in one space, taken together or not at all. In the program's
// memory, a handle that is a contiguous part of its backing handle is used in place: it is given that handle's replica.

/** Reserves handles that are all present already, and otherwise does nothing. This is the hot path. */
export function reserveResident(
  space: Space,
  handles: readonly DataHandle[],
  modes: readonly number[],
): Replica[] | undefined {
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const replicas = new Array<Replica>(handles.length);
  for (let slot = 0; slot < handles.length; slot++) {
    const replica = usableReplica(space, handles[slot], modes[slot]);
    if (!replica) return undefined;
    replicas[slot] = replica;
  }
  pinAll(handles, modes, replicas);
  return replicas;
}

/** Makes room, allocates, and starts the fetches. The replicas may still be arriving. */
export function reserve(
  residency: Residency,
  space: Space,
  handles: readonly DataHandle[],
  modes: readonly number[],
  task: number,
): Attempt<Replica[]> {
  return reserveNewOutputs(residency, space, handles, modes) ?? reserveByPlan(residency, space, handles, modes, task);
}

/** A fast path for streams of tasks: every missing handle will be overwritten, and they all fit without evicting. */
function reserveNewOutputs(
  { eviction, programHost }: Residency,
  space: Space,
  handles: readonly DataHandle[],
  modes: readonly number[],
): Replica[] | undefined {
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const replicas = new Array<Replica>(handles.length);
  let bytes = 0;
  for (let slot = 0; slot < handles.length; slot++) {
    const replica = usableReplica(space, handles[slot], modes[slot]);
    if (replica) replicas[slot] = replica;
    else if (isNewOutput(space, handles[slot], modes[slot], programHost))
      bytes += space.pool.sizeFor(handles[slot].bytes, false);
    else return undefined;
  }
  if (bytes > space.room) return undefined;
  for (let slot = 0; slot < handles.length; slot++) {
    const replica =
      replicas[slot] ?? eviction.allocate(space, handles[slot], space.pool.sizeFor(handles[slot].bytes, false));
    if (!replica) {
      for (const earlier of replicas.slice(0, slot)) if (earlier.state === "blank") earlier.invalidate();
      return undefined;
    }
    replicas[slot] = replica;
  }
  pinAll(handles, modes, replicas);
  return replicas;
}

function reserveByPlan(
  residency: Residency,
  space: Space,
  handles: readonly DataHandle[],
  modes: readonly number[],
  task: number,
): Attempt<Replica[]> {
  // A job that is writing one of them on another device has to be reported or handed back first.
  if (handles.some(({ writingTo }) => writingTo && writingTo.space !== space)) return WAIT;
  const { present, missing, exact } = plan(space, handles, residency.programHost);
  const sizeOf = (handle: DataHandle): number => space.pool.sizeFor(handle.bytes, exact);
  for (const [slot, handle] of handles.entries()) {
    const replica = present.get(handle);
    if (replica && isBusy(handle, replica, modes[slot])) return WAIT;
    // The plan rejected this replica because it is padded to a size class. It must be evicted before one of the exact
    // size can be allocated.
    if (!replica && handle.replicas[space.index]) return evictPadded(residency, space);
  }
  const toFetch = new Set(
    handles.filter((handle, slot) => modes[slot] & READ && needsFetch(handle, present.get(handle))),
  );

  // The replicas that are present are pinned, so that making room for the missing ones cannot evict them. A borrowed
  // array is never evicted, and is left unpinned because a pin would block the transfer that refills it, which its own
  // tiles may be waiting for.
  for (const replica of present.values()) if (!replica.borrowed) replica.pin();
  const room = residency.eviction.makeRoom(space, sum(missing, sizeOf));
  // Sources are looked for after eviction, which may have moved them. Looking also starts any transfer that is needed
  // to bring a value nearer.
  const sources = findSources(residency, space, toFetch, task);
  let result: Attempt<Replica[]> = isPending(sources) ? sources : WAIT;
  if (room === "now" && !isPending(sources) && allocateAll(residency, space, missing, sizeOf, present)) {
    result = handles.map((handle) => present.get(handle) as Replica);
    pinAll(handles, modes, result);
    for (const [handle, source] of sources) residency.transfers.fill(present.get(handle) as Replica, source, task);
  }
  for (const replica of present.values()) if (!replica.borrowed) replica.unpin();
  return result;
}

export function release(handles: readonly DataHandle[], modes: readonly number[], replicas: readonly Replica[]): void {
  for (let slot = 0; slot < replicas.length; slot++) {
    if (modes[slot] & WRITE && --handles[slot].writers === 0) handles[slot].writingTo = undefined;
    replicas[slot].unpin();
  }
}

/** Where a reserved handle starts in its replica's arena. */
export function byteOffsetIn(replica: Replica, handle: DataHandle): number {
  const { offset } = replica.store as MemoryStore;
  if (replica.handle !== handle.root) return offset;
  const { footprint } = handle;
  const first = footprint.outer ? runAt(footprint, 0).inRoot : flatIndex(footprint.start, footprint.extent);
  return offset + first * bytesPerElement(handle.type);
}

function pinAll(handles: readonly DataHandle[], modes: readonly number[], replicas: readonly Replica[]): void {
  for (let slot = 0; slot < replicas.length; slot++) {
    replicas[slot].pin();
    replicas[slot].touch();
    if (modes[slot] & WRITE) {
      handles[slot].writers++;
      handles[slot].writingTo = replicas[slot];
    }
  }
}

/** A replica in `space` that can be used as it is, at once. */
function usableReplica(space: Space, handle: DataHandle, mode: number): Replica | undefined {
  const replica = handle.writingTo ?? handle.replicas[space.index] ?? inBorrowedArray(handle, space);
  if (replica?.space !== space || (replica.outgoing > 0 && mode & WRITE)) return undefined;
  return replica.state === "valid" || isBeingProduced(handle, replica) ? replica : undefined;
}

function isNewOutput(space: Space, handle: DataHandle, mode: number, programHost: Host): boolean {
  return !(mode & READ || handle.writingTo || handle.replicas[space.index] || inPlace(handle, space, programHost));
}

function isBeingProduced(handle: DataHandle, replica: Replica): boolean {
  return replica.state === "blank" && replica === handle.writingTo && handle.fetchError === undefined;
}

function needsFetch(handle: DataHandle, replica: Replica | undefined): boolean {
  return replica === undefined || (replica.state === "blank" && !isBeingProduced(handle, replica));
}

function isBusy(handle: DataHandle, replica: Replica, mode: number): boolean {
  if (replica.outgoing > 0 && mode & WRITE) return true;
  if (replica.state === "blank") return replica.pins > 0 && !isBeingProduced(handle, replica);
  return replica.state === "outdated" || replica.state === "broken";
}

/** The backing handle's replica in `space`, if the handle is a contiguous part of it. */
function enclosing(handle: DataHandle, space: Space): Replica | undefined {
  const { backing } = handle;
  const replica = backing?.validIn(space);
  return replica && (backing !== handle.root || handle.isContiguous) ? replica : undefined;
}

/**
 * Tiles are gathered in the program's memory, so only there may they be used in place. Were two tiles written in place
 * on two hosts, neither replica of their root would have both results.
 */
function inPlace(handle: DataHandle, space: Space, programHost: Host): Replica | undefined {
  return space === programHost.memory ? enclosing(handle, space) : undefined;
}

/** A user's own array costs no budget, so using part of it in place needs no planning. */
function inBorrowedArray(handle: DataHandle, space: Space): Replica | undefined {
  const replica = enclosing(handle, space);
  return replica?.borrowed ? replica : undefined;
}

interface Plan {
  readonly present: Map<DataHandle, Replica>;
  readonly missing: DataHandle[];
  /** Whether the budget is too tight for size classes. */
  readonly exact: boolean;
}

/** Prefers backing handles in place and rounded sizes, but gives either up when the handles would not fit otherwise. */
function plan(space: Space, handles: readonly DataHandle[], programHost: Host): Plan {
  const own = (handle: DataHandle): Replica | undefined => handle.writingTo ?? handle.replicas[space.index];
  const attempt = (exact: boolean, choose: (handle: DataHandle) => Replica | undefined): Plan & { fits: boolean } => {
    const present = new Map<DataHandle, Replica>();
    const missing: DataHandle[] = [];
    for (const handle of new Set(handles)) {
      const replica = choose(handle);
      if (replica) present.set(handle, replica);
      else missing.push(handle);
    }
    const size =
      sum(new Set(present.values()), (replica) => replica.size) +
      sum(missing, (handle) => space.pool.sizeFor(handle.bytes, exact));
    return { present, missing, exact, fits: size <= space.budget };
  };
  const rounded = attempt(false, (handle) => own(handle) ?? inPlace(handle, space, programHost));
  if (rounded.fits) return rounded;
  const tight = attempt(true, (handle) => own(handle) ?? inBorrowedArray(handle, space));
  if (tight.fits) return tight;
  const isPadded = (handle: DataHandle): boolean =>
    (handle.replicas[space.index]?.size ?? 0) > space.pool.sizeFor(handle.bytes, true);
  return attempt(true, (handle) => (isPadded(handle) ? undefined : (own(handle) ?? inBorrowedArray(handle, space))));
}

/** Evicts everything that can be evicted, which includes the replicas that are padded to a size class. */
function evictPadded(residency: Residency, space: Space): typeof WAIT {
  residency.eviction.makeRoom(space, space.budget);
  return WAIT;
}

function findSources(
  residency: Residency,
  space: Space,
  handles: Set<DataHandle>,
  task: number,
): Attempt<Map<DataHandle, Endpoint>> {
  const sources = new Map<DataHandle, Endpoint>();
  let waiting = false;
  for (const handle of handles) {
    const source = residency.sourceFor(handle, space, task);
    if (source === WAIT) waiting = true;
    else if (isPending(source)) return source;
    else sources.set(handle, source);
  }
  if (!waiting) return sources;
  return findRelays(residency.sources, space, handles);
}

/**
 * Tries to relay the transfers that are bringing the missing handles nearer. Starting those may have evicted another
 * handle's source, so every source is looked for again, this time without starting anything.
 */
function findRelays(finder: Sources, space: Space, handles: Set<DataHandle>): Map<DataHandle, Endpoint> | typeof WAIT {
  const sources = new Map<DataHandle, Endpoint>();
  for (const handle of handles) {
    const source = finder.direct(handle, space) ?? finder.relay(handle, space);
    if (!source) return WAIT;
    sources.set(handle, source);
  }
  return sources;
}

/** Adds pinned blank replicas to `present`. False if the system refused one. */
function allocateAll(
  residency: Residency,
  space: Space,
  missing: readonly DataHandle[],
  sizeOf: (handle: DataHandle) => number,
  present: Map<DataHandle, Replica>,
): boolean {
  return missing.every((handle) => {
    const replica = residency.eviction.allocate(space, handle, sizeOf(handle));
    if (!replica) return false;
    replica.pin();
    present.set(handle, replica);
    return true;
  });
}

function sum<T>(items: Iterable<T>, measure: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += measure(item);
  return total;
}
