import type { MillraceError } from "@millrace/base";
import type { Datum, Replica } from "./datum.js";
import type { Store } from "./region.js";

// A version is committed when its writer finishes. Until then the other replicas keep the previous one, so a task
// that comes back from a device unstarted, or whose device is lost, needs nothing undone.

/** Starts a new version that only `keep` holds, if anything does. */
export function supersede(datum: Datum, keep?: Replica): void {
  const { replicas, home } = datum;
  for (let index = 0; index < replicas.length; index++) {
    const replica = replicas[index];
    if (replica !== undefined && replica !== keep) replica.space.invalidate(replica);
  }
  if (home !== undefined && home !== datum.root && home !== keep?.datum) supersede(home);
  datum.home = undefined;
  datum.origin = undefined;
  datum.fetchError = undefined;
  datum.version++;
}

/** Makes what was written into `replica` the datum's value. The replica is its own, or its home's, in place. */
export function commit(datum: Datum, replica: Replica): void {
  supersede(datum, replica);
  const holder = replica.datum;
  if (holder === datum) {
    if (replica.state !== "broken") replica.state = "valid";
    return;
  }
  supersede(holder, replica);
  datum.home = holder;
  if (holder === datum.root) holder.heal(datum.box);
}

/** Gives the datum a new value that a fill or a file holds. */
export function assignOrigin(datum: Datum, origin: Store): void {
  supersede(datum);
  datum.heal();
  datum.origin = origin;
}

/** Gives the datum a new value that `home` holds: its root, or a snapshot, which it then owns. */
export function assignHome(datum: Datum, home: Datum | undefined): void {
  supersede(datum);
  datum.heal();
  datum.home = home;
}

export function poison(datum: Datum, error: MillraceError): void {
  const first = datum.poison ?? error;
  // A writer still in flight pins its replica, and a root's other tiles may still be read from it.
  if (datum.writers === 0 && datum.root !== undefined) supersede(datum);
  datum.spoil(first);
}
