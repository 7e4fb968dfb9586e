import {
  type Box,
  type BoxEntry,
  BoxIndex,
  ChurnMap,
  serialName,
  type Shape,
  tileGrid,
  tileShapeAt,
} from "@millrace/base";
import { flatIndex, type Footprint, footprintIn, isSameShape } from "@millrace/memory";
import { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";

/**
 * A buffer keeps at least this many tilings that have no tiles. They are worth keeping because the older tiling decides
 * `tileShape` when two hold equally much.
 */
const IDLE_TILINGS = 64;

/** The views of one root that a new use may have to wait for, indexed by where they lie. */
export class ViewIndex {
  readonly loaded = new BoxIndex<View>();
  readonly dirty = new BoxIndex<View>();
  /** The views whose `lastStep` has not retired, stamped with that step's index. */
  readonly busy = new BoxIndex<View>();
}

/** Where a tile comes from: its tiling, and its index in that grid. */
interface Cut {
  readonly tiling: Tiling;
  readonly at: readonly number[];
}

/** What the submission order has done so far to a tile, or to a buffer that has been cut into tiles. */
export class View {
  readonly index: ViewIndex;
  /** The latest step that reconciles it with its root, until that retires. Overlapping views must wait for it. */
  lastStep: Task | undefined = undefined;
  /** Its uses already wait for every overlapping view's step that has a lower index than this. */
  awaitsStepsBefore = 0;
  /** By tile shape, with the corner of a slice and the shape of a reshape. */
  tilings: Map<string, Tiling> | undefined = undefined;
  /** Its tiling has dropped it, and will make a new tile when the same index is asked for. */
  isForgotten = false;
  /** How many tiles its tilings know. */
  tileCount = 0;
  #loaded: BoxEntry<View> | undefined;
  #dirty: BoxEntry<View> | undefined;
  #busy: BoxEntry<View> | undefined;

  constructor(
    readonly operand: Operand,
    readonly cut?: Cut,
  ) {
    this.index = cut?.tiling.parent.index ?? new ViewIndex();
    this.loaded = this.dirty = cut === undefined;
  }

  /** Whether it may have replicas or pending uses. */
  get loaded(): boolean {
    return this.#loaded !== undefined;
  }

  set loaded(isLoaded: boolean) {
    if (isLoaded === this.loaded) return;
    this.#loaded = this.#list(this.index.loaded, this.#loaded, isLoaded);
    if (this.cut) this.cut.tiling.loadedBytes += isLoaded ? this.operand.bytes : -this.operand.bytes;
  }

  /** Whether it may have been written since its root last had its value. */
  get dirty(): boolean {
    return this.#dirty !== undefined;
  }

  set dirty(isDirty: boolean) {
    if (isDirty !== this.dirty) this.#dirty = this.#list(this.index.dirty, this.#dirty, isDirty);
  }

  noteStep(step: Task): void {
    this.lastStep = step;
    this.#busy = this.#list(this.index.busy, this.#busy, true, step.index);
  }

  /** Stops other views from finding `lastStep`. */
  hideStep(): void {
    this.#busy = this.#list(this.index.busy, this.#busy, false);
  }

  noteRetired(step: Task): void {
    if (step !== this.lastStep) return;
    this.lastStep = undefined;
    this.hideStep();
    this.forgetIfIdle();
  }

  /** Drops an idle tile from its tiling, so that it can be garbage-collected. Its root holds its value. */
  forgetIfIdle(): void {
    if (!this.cut || this.isForgotten || this.loaded || this.lastStep || this.tileCount > 0) return;
    this.isForgotten = true;
    this.cut.tiling.forget(this.cut.at);
  }

  isCutFrom(ancestor: View): boolean {
    const parent = this.cut?.tiling.parent;
    return parent !== undefined && (parent === ancestor || parent.isCutFrom(ancestor));
  }

  #list(
    index: BoxIndex<View>,
    entry: BoxEntry<View> | undefined,
    isListed: boolean,
    stamp?: number,
  ): BoxEntry<View> | undefined {
    if (entry) index.delete(entry);
    return isListed ? index.add(this.operand.box, this, stamp) : undefined;
  }
}

class Tile extends Operand {
  readonly view: View;

  constructor(name: string, footprint: Footprint, cut: Cut) {
    const { operand: parent } = cut.tiling.parent;
    super(name, parent.type, footprint.shape, parent.root ?? parent, footprint);
    this.view = new View(this, cut);
  }
}

const rootViews = new WeakMap<Operand, View>();

/** Defined for tiles, and for anything that has been cut into tiles. */
export function viewOf(operand: Operand): View | undefined {
  if (operand.root) return (operand as Tile).view;
  return operand.isTiled ? rootViews.get(operand) : undefined;
}

function addRootView(root: Operand): View {
  const view = new View(root);
  root.isTiled = true;
  rootViews.set(root, view);
  return view;
}

/** The name of a view, for messages. */
export const viewNames = {
  tile: (whole: string, at: readonly number[]): string =>
    `${whole}[${at.map((position) => serialName("", position)).join(",")}]`,
  slice: (whole: string, { start, shape }: Box): string =>
    `${whole}[${start.map((first, axis) => `${first}:${first + shape[axis]}`).join(",")}]`,
  reshape: (whole: string, shape: Shape): string => `${whole}.reshape(${shape.join(",")})`,
};

/** One way of cutting an operand. Tiles are made when they are asked for. A slice is a tiling with one tile. */
export class Tiling {
  readonly grid: Shape;
  loadedBytes = 0;
  readonly #tiles = new ChurnMap<number, Operand>();
  #isDropped = false;

  /** `extent` is the shape that the operand is reshaped to first. With `from`, the only tile is the one that starts there. */
  static of(operand: Operand, shape: Shape, extent = operand.shape, from?: readonly number[]): Tiling {
    const parent = viewOf(operand) ?? addRootView(operand);
    const tilings = (parent.tilings ??= new Map<string, Tiling>());
    const key = from || extent !== operand.shape ? keyOf(operand, shape, extent, from) : shape.join();
    let tiling = tilings.get(key);
    if (tiling) return tiling;
    // Each tiling that stays has a tile, so a sweep removes at least half, and costs each new tiling constant time.
    if (tilings.size > 2 * parent.tileCount + IDLE_TILINGS) {
      for (const [other, each] of tilings) each.#isDropped = each.#tiles.size === 0 && tilings.delete(other);
    }
    tilings.set(key, (tiling = new Tiling(parent, shape, extent, from)));
    return tiling;
  }

  private constructor(
    readonly parent: View,
    readonly shape: Shape,
    readonly extent: Shape,
    readonly from: readonly number[] | undefined,
  ) {
    this.grid = Object.freeze(tileGrid(from ? shape : extent, shape));
  }

  /** Whether `Tiling.of` would now give another for the same buffer and shape. */
  get isStale(): boolean {
    return this.#isDropped || this.parent.isForgotten;
  }

  /** A tile that is all of the operand is that operand. */
  at(at: readonly number[]): Operand {
    const { extent, from } = this;
    const { operand: whole } = this.parent;
    if (extent.every((length, axis) => length <= this.shape[axis])) return whole;
    const key = flatIndex(at, this.grid);
    let tile = this.#tiles.get(key);
    if (!tile) {
      const box = from ? { start: from, shape: this.shape } : tileBox(extent, this.shape, at);
      const outer = isSameShape(extent, whole.shape) ? whole.name : viewNames.reshape(whole.name, extent);
      const name = from ? viewNames.slice(outer, box) : viewNames.tile(outer, at);
      tile = new Tile(name, footprintIn(whole.footprint, extent, box), { tiling: this, at });
      this.#tiles.set(key, tile);
      this.parent.tileCount++;
    }
    return tile;
  }

  forget(at: readonly number[]): void {
    this.#tiles.delete(flatIndex(at, this.grid));
    this.parent.tileCount--;
    this.parent.forgetIfIdle();
  }
}

function keyOf(operand: Operand, shape: Shape, extent: Shape, from: readonly number[] | undefined): string {
  const reshape = isSameShape(extent, operand.shape) ? "" : ` of ${extent.join()}`;
  return `${shape.join()}${from ? ` at ${from.join()}` : ""}${reshape}`;
}

export function tileBox(whole: Shape, tile: Shape, at: readonly number[]): Box {
  return { start: at.map((position, axis) => position * tile[axis]), shape: tileShapeAt(whole, tile, at) };
}

/**
 * The tiling whose loaded tiles hold the most of an operand, in this shape, which is what `tileShape` reports. Of equals
 * it is the first that was cut. Slices do not count, and neither do tiles of its tiles.
 */
export function fullestTiling(operand: Operand, extent: Shape): Tiling | undefined {
  let fullest: Tiling | undefined;
  for (const tiling of viewOf(operand)?.tilings?.values() ?? []) {
    if (tiling.from || !isSameShape(tiling.extent, extent)) continue;
    if (tiling.loadedBytes > (fullest?.loadedBytes ?? 0)) fullest = tiling;
  }
  return fullest;
}
