import type { MillraceError } from "@millrace/base";
import type { DataHandle, Replica } from "./handle.js";
import type { Store } from "./region.js";

// A version is committed when its writer finishes. Until then the other replicas keep the previous one, so a task
// that comes back from a device unstarted, or whose device is lost, needs nothing undone.

/** Starts a new version that only `keep` holds, if anything does. */
export function supersede(handle: DataHandle, keep?: Replica): void {
  const { replicas, backing } = handle;
  for (let index = 0; index < replicas.length; index++) {
    const replica = replicas[index];
    if (replica !== undefined && replica !== keep) replica.invalidate();
  }
  if (backing !== undefined && backing !== handle.root && backing !== keep?.handle) supersede(backing);
  handle.backing = undefined;
  handle.origin = undefined;
  handle.fetchError = undefined;
  handle.version++;
}

/**
 * Makes what was written into `replica` the handle's value. The replica is the handle's own, or its backing handle's if
 * it was written in place.
 */
export function commit(handle: DataHandle, replica: Replica): void {
  supersede(handle, replica);
  const holder = replica.handle;
  if (holder === handle) {
    if (replica.state !== "broken") replica.moveTo("valid");
    return;
  }
  supersede(holder, replica);
  handle.backing = holder;
  if (holder === handle.root) holder.heal(handle);
}

/** Gives the handle a new value that a fill or a file holds. */
export function assignOrigin(handle: DataHandle, origin: Store): void {
  supersede(handle);
  handle.heal();
  handle.origin = origin;
}

/** Gives the handle a new value that `backing` holds: its root, or a snapshot, which it then owns. */
export function assignBacking(handle: DataHandle, backing: DataHandle | undefined): void {
  supersede(handle);
  handle.heal();
  handle.backing = backing;
}

export function poison(handle: DataHandle, error: MillraceError): void {
  const first = handle.poison ?? error;
  // Only a tile with no writer drops its replicas. A writer in flight still uses its replica, and a root's replicas
  // also hold the tiles that are not poisoned.
  if (handle.writers === 0 && handle.root !== undefined) supersede(handle);
  handle.poisonPart(first);
}
