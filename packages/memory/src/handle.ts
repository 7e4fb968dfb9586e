import {
  type Box,
  bytesPerElement,
  contains,
  type ElementType,
  isContiguous,
  type MillraceError,
  overlaps,
  type Shape,
  volume,
  wholeBox,
} from "@millrace/base";
import { boundsOf, type Footprint, isBoxOf, isSameFrame, meet, runAt } from "./footprint.js";
import { PoisonedParts } from "./poisoned-parts.js";
import type { Store } from "./region.js";
import { REPLICA_TRANSITIONS, type ReplicaState } from "./replica-state.js";
import type { Allocation, Space } from "./space.js";

/** Bits that say what a task does with a handle. */
export const READ = 1;
export const WRITE = 2;

/** `nextUse` of a value that nothing will read again. */
export const DEAD = -1;

/** One handle's block in one space. Unless borrowed, it is freed as soon as it is neither valid nor pinned. */
export class Replica implements Allocation {
  /** How many jobs and transfers need the block to stay. */
  pins = 0;
  /** How many transfers are reading all of it. A writer waits for them. */
  outgoing = 0;
  lastUsed = 0;
  #state: ReplicaState = "blank";

  /** Gives the handle a blank replica of `size`, which must fit. Throws if the system refuses the memory. */
  static allocate(handle: DataHandle, space: Space, size: number): Replica {
    const replica = (handle.replicas[space.index] = new Replica(handle, space, space.takeBlock(size), size, false));
    space.add(replica);
    replica.touch();
    return replica;
  }

  /** Makes a user's array, which holds the handle's value, its replica. It is never evicted and costs no budget. */
  static borrow(handle: DataHandle, space: Space, store: Store): void {
    handle.isBorrowed = true;
    (handle.replicas[space.index] = new Replica(handle, space, store, 0, true)).moveTo("valid");
  }

  /** The replicas that take the space's memory, which leaves out borrowed ones. */
  static allIn(space: Space): Iterable<Replica> {
    return space.allocations as Iterable<Replica>;
  }

  private constructor(
    readonly handle: DataHandle,
    readonly space: Space,
    readonly store: Store,
    /** The bytes that it counts for in its space's budget. */
    readonly size: number,
    readonly borrowed: boolean,
  ) {}

  get name(): string {
    return this.handle.name;
  }

  get state(): ReplicaState {
    return this.#state;
  }

  /** The only way in which a replica's state changes. */
  moveTo(state: ReplicaState): void {
    if (state === this.#state) return;
    if (!REPLICA_TRANSITIONS[this.#state].includes(state)) {
      throw new Error(`the replica of "${this.name}" in ${this.space.id} cannot go from ${this.#state} to ${state}`);
    }
    this.#state = state;
  }

  touch(): void {
    this.lastUsed = ++this.space.clock;
  }

  pin(): void {
    if (this.pins++ === 0) this.space.pinned += this.size;
  }

  unpin(): void {
    if (--this.pins > 0) return;
    this.space.pinned -= this.size;
    if (this.#state !== "valid") this.#free();
  }

  /** Marks its bytes as no longer the current version. Its block goes back to the pool once nothing pins it. */
  invalidate(): void {
    if (this.#state === "arriving") this.moveTo("outdated");
    else if (this.#state === "valid") this.moveTo("blank");
    if (this.pins === 0) this.#free();
  }

  #free(): void {
    const { handle, space } = this;
    if (this.borrowed || handle.replicas[space.index] !== this) return;
    handle.replicas[space.index] = undefined;
    space.remove(this, this.#state !== "broken");
  }
}

let latestShape: Shape = [];

/**
 * The caller's array may be frozen, and V8 reads frozen arrays several times more slowly. Handles tend to come in runs of
 * one shape, and those share one copy, which saves memory and a cache miss for each job.
 */
function copyOfShape(shape: Shape): Shape {
  const isSame = shape.length === latestShape.length && shape.every((extent, axis) => extent === latestShape[axis]);
  return isSame ? latestShape : (latestShape = [...shape]);
}

/**
 * An array's identity, and whatever holds its current version. A version that is not poisoned is always in a valid
 * replica, its origin or its backing handle, unless it is dead or was dropped to be recomputed.
 */
export class DataHandle {
  readonly shape: Shape;
  readonly bytes: number;
  /**
   * By space index. The list starts with three entries, because V8 makes room for seventeen when a short list grows.
   */
  readonly replicas: (Replica | undefined)[] = [undefined, undefined, undefined];
  /** A read-only source of the value: a fill or a file. */
  origin: Store | undefined = undefined;
  /** Another handle that holds the value: the root, for a tile, or else a snapshot that this handle owns. */
  backing: DataHandle | undefined;
  /** Whether one of its replicas is a user's array. */
  isBorrowed = false;
  version = 0;
  /**
   * How many jobs are writing it. They are on one lane and share `writingTo`, and each commits a version as it ends.
   */
  writers = 0;
  writingTo: Replica | undefined = undefined;
  /** Why the last transfer of its value failed. It is kept until a task that needs the value fails with this error. */
  fetchError: MillraceError | undefined = undefined;
  /** The poisoned parts. Only a root can be poisoned in part. */
  #poisoned: PoisonedParts | undefined = undefined;
  #footprint: Footprint | undefined;
  /** Set for a tile of a reshape, which is no box of its root. */
  readonly #bounds: Box | undefined;

  constructor(
    readonly name: string,
    readonly type: ElementType,
    shape: Shape,
    /** For a tile, the outermost buffer that it was cut from. */
    readonly root?: DataHandle,
    footprint?: Footprint,
  ) {
    this.shape = copyOfShape(shape);
    this.bytes = volume(shape) * bytesPerElement(type);
    this.#footprint = footprint;
    if (root && footprint && !isBoxOf(footprint, root.shape)) this.#bounds = boundsOf(footprint, root.shape);
    this.backing = root;
  }

  /** Where it lies in its root. */
  get footprint(): Footprint {
    return (this.#footprint ??= { ...wholeBox(this.shape), extent: this.shape });
  }

  /** A box of its root that holds it. Unless `isBox`, that has other elements too. */
  get box(): Box {
    return this.#bounds ?? this.footprint;
  }

  get isBox(): boolean {
    return this.#bounds === undefined;
  }

  /** For two handles of one root: whether they have an element in common. */
  meets(other: DataHandle): boolean {
    return overlaps(this.box, other.box) && ((this.isBox && other.isBox) || meet(this.footprint, other.footprint));
  }

  /** For two handles of one root: whether it has all of the other's elements. It may say no where that is hard to tell. */
  covers(other: DataHandle): boolean {
    if (this.isBox) return contains(this.box, other.box);
    return isSameFrame(this.footprint, other.footprint) && contains(this.footprint, other.footprint);
  }

  /** When the value is next needed: lower is sooner, Infinity is unknown, and DEAD is never. */
  get nextUse(): number {
    return Infinity;
  }

  /** Whether it is one unbroken run of its root's memory. */
  get isContiguous(): boolean {
    const { footprint, shape } = this;
    return footprint.outer ? runAt(footprint, 0).length === volume(shape) : isContiguous(shape, footprint.extent);
  }

  /** Whether this is a tile whose root holds its current value. */
  get isInRoot(): boolean {
    return this.root !== undefined && this.backing === this.root;
  }

  /** Whether anything holds the current version, or will once a writer of its backing handle has finished. */
  get hasValue(): boolean {
    return Boolean(this.origin ?? this.backing) || this.replicas.some((replica) => replica?.state === "valid");
  }

  /** The earliest error that poisons any part of the current version. */
  get poison(): MillraceError | undefined {
    if (this.#poisoned) return this.#poisoned.earliest();
    if (this.root === undefined || this.backing !== this.root) return undefined;
    return this.root.#poisoned?.earliest(this.footprint);
  }

  /** The same for some of its elements, given by where they lie in its root. */
  poisonWithin(part: Footprint): MillraceError | undefined {
    if (this.root === undefined) return this.#poisoned?.earliest(part);
    // A tile's own poison covers all of it, even if it was being written in its root at the time.
    return this.#poisoned?.earliest() ?? (this.isInRoot ? this.root.poisonWithin(part) : undefined);
  }

  /** Poisons the elements of one of its tiles, or without one all of the array. */
  poisonPart(error: MillraceError, tile?: DataHandle): void {
    const { shape } = this;
    if (!tile) this.heal();
    (this.#poisoned ??= new PoisonedParts(shape)).poison(
      tile?.footprint ?? { ...wholeBox(shape), extent: shape },
      error,
    );
  }

  /** Removes the poison from the elements of one of its tiles, or without one from all of the array. */
  heal(tile?: DataHandle): void {
    const poisoned = this.#poisoned;
    if (!poisoned) return;
    if (tile) poisoned.heal(tile.footprint);
    if (!tile || poisoned.isEmpty) this.#poisoned = undefined;
  }

  validIn(space: Space): Replica | undefined {
    const replica = this.replicas[space.index];
    return replica?.state === "valid" ? replica : undefined;
  }
}
