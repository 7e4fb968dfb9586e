import {
  type Box,
  BoxIndex,
  bytesPerElement,
  type ElementType,
  type MillraceError,
  type Shape,
  subtract,
  volume,
  wholeBox,
} from "@millrace/base";
import type { Store } from "./region.js";
import type { Space } from "./space.js";
import type { Transfer } from "./transfers.js";

/** Bits that say what a user does with a datum. */
export const READ = 1;
export const WRITE = 2;

/** `nextUse` of a value that nothing will read again. */
export const DEAD = -1;

/**
 * `blank`: holds nothing of use, or is being written for the first time. `arriving`: a transfer is filling it.
 * `outdated`: that transfer carries a version that has since been replaced. `broken`: its block must not be reused.
 */
export type ReplicaState = "blank" | "arriving" | "outdated" | "valid" | "broken";

/** One datum's block in one space. Unless borrowed, it is freed as soon as it is neither valid nor pinned. */
export class Replica {
  state: ReplicaState = "blank";
  /** Users and transfers that need the block to stay. */
  pins = 0;
  /** Transfers that are reading all of it. A writer waits for them. */
  outgoing = 0;
  lastUsed = 0;
  /** The download that is filling it, if that is long enough to relay. */
  relayable: Transfer | undefined = undefined;

  constructor(
    readonly datum: Datum,
    readonly space: Space,
    readonly store: Store,
    /** What it is charged to the budget. */
    readonly size: number,
    readonly borrowed = false,
  ) {}
}

/** Falls with each part that is poisoned, so that the first of any set has the highest stamp. */
let damageStamp = 0;

/**
 * An array, and the places that hold its current version. A version that is not poisoned is always in a valid
 * replica, its origin or its home, unless it is dead or was dropped to be recomputed.
 */
export class Datum {
  readonly shape: Shape;
  readonly bytes: number;
  /** By space index. It starts with room for three, because an array that has to grow takes room for seventeen. */
  readonly replicas: (Replica | undefined)[] = [undefined, undefined, undefined];
  /** A read-only source of the value: a fill or a file. */
  origin: Store | undefined = undefined;
  /** Another datum that holds the value: the root, for a tile, or else a snapshot that this datum owns. */
  home: Datum | undefined;
  version = 0;
  /** Writers in flight. They share one replica, on one lane, and their version is committed as each finishes. */
  writers = 0;
  writingTo: Replica | undefined = undefined;
  /** Why the last fetch failed, until someone who needs the value has been told. */
  fetchError: MillraceError | undefined = undefined;
  /** The poisoned parts. Only a root can be poisoned in part. */
  #damage: BoxIndex<MillraceError> | undefined = undefined;
  #box: Box | undefined;

  constructor(
    readonly name: string,
    readonly type: ElementType,
    shape: Shape,
    /** For a tile, the outermost buffer that it was cut from. */
    readonly root?: Datum,
    start?: readonly number[],
  ) {
    // The caller's may be frozen, and V8 reads frozen arrays several times more slowly.
    this.shape = [...shape];
    this.bytes = volume(shape) * bytesPerElement(type);
    this.#box = start && { start, shape: this.shape };
    this.home = root;
  }

  /** Where it lies in its root. */
  get box(): Box {
    return (this.#box ??= wholeBox(this.shape));
  }

  /** When the value is next needed: lower is sooner, Infinity is unknown, and DEAD is never. */
  get nextUse(): number {
    return Infinity;
  }

  get isInRoot(): boolean {
    return this.root !== undefined && this.home === this.root;
  }

  /** The first error that made any part of the current version worthless. */
  get poison(): MillraceError | undefined {
    if (this.#damage) return this.#damage.highest();
    if (this.root === undefined || this.home !== this.root) return undefined;
    return this.root.#damage?.highest(this.box);
  }

  spoil(error: MillraceError, box = this.box): void {
    this.heal(box);
    (this.#damage ??= new BoxIndex()).add(box, error, --damageStamp);
  }

  /** Without a box, all of it. */
  heal(box?: Box): void {
    const damage = this.#damage;
    if (!damage) return;
    if (box !== undefined && box !== this.box) {
      for (const part of damage.overlapping(box)) {
        damage.delete(part);
        for (const piece of subtract(part.box, box)) damage.add(piece, part.value, part.stamp);
      }
      if (!damage.isEmpty) return;
    }
    this.#damage = undefined;
  }

  validIn(space: Space): Replica | undefined {
    const replica = this.replicas[space.index];
    return replica?.state === "valid" ? replica : undefined;
  }
}
