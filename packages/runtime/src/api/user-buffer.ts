import {
  type Box,
  checkKeys,
  ChurnMap,
  type ChurnSet,
  type ElementType,
  invalid,
  MillraceError,
  type Shape,
  show,
  tileGrid,
  volume,
} from "@millrace/base";
import { flatIndex } from "@millrace/memory";
import {
  Alias,
  EmptySlice,
  fullestTiling,
  HaloTile,
  isExpectedOnGpu,
  isStale,
  type Operand,
  releaseRoot,
  releaseTile,
  type Requester,
  reshape,
  sliceOf,
  tileBox,
  Tiling,
  unshaped,
  viewNames,
  withBorder,
} from "@millrace/scheduler";
import { deviceCopy } from "../kernel/copy.js";
import type { Edge, TaskBuffer, TileOptions, Tiles } from "../types/buffer.js";
import type { Context } from "./context.js";
import {
  checkEdge,
  checkHalo,
  checkReshape,
  checkSlice,
  checkTileIndex,
  checkTileShape,
  widthsOf,
} from "./shape-rules.js";

/** How deep views may nest. It is far below what the call stack allows, even inside the deepest recursive task. */
const MAX_VIEW_DEPTH = 1024;

/** How a view was cut, which is enough to find its operand again. */
interface Cut {
  readonly parent: UserBuffer;
  readonly from: (whole: Operand) => Operand;
  readonly depth: number;
  readonly onDisposed: (() => void) | undefined;
}

type TileAt = (whole: Operand, at: readonly number[]) => Operand;

/** What users hold in place of an operand. */
export class UserBuffer implements TaskBuffer {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly #context: Context;
  /** The scope that made the outermost buffer. */
  readonly #requester: Requester;
  readonly #cut: Cut | undefined;
  #latest: Operand;
  #isDisposed = false;
  #isScratch = false;
  /** Its scope's set of buffers, which it leaves when it is disposed. */
  #registry: ChurnSet<UserBuffer> | undefined;

  /** The operand behind a live buffer of this runtime, or else undefined. */
  static operandOf(value: unknown, context: Context): Operand | undefined {
    return value instanceof UserBuffer && value.#context === context && value.#isLive() ? value.#operand : undefined;
  }

  /** The same, with an error that says what `value` is instead. */
  static require(value: unknown, context: Context, what: string): Operand {
    const operand = UserBuffer.operandOf(value, context);
    if (operand) return operand;
    if (!(value instanceof UserBuffer))
      throw invalid(`${what} must be a buffer from runtime.buffer(), not ${show(value)}`);
    if (value.#context !== context) throw invalid(`${what} is "${value.name}", which belongs to another runtime`);
    throw new MillraceError("DISPOSED", `${what} is "${value.name}", which has been disposed`);
  }

  /** A task's scratch has no place in the order, so it cannot be cut, and disposing of it only ends its use. */
  static forScratch(context: Context, operand: Operand, requester: Requester): UserBuffer {
    const buffer = new UserBuffer(context, operand, requester);
    buffer.#isScratch = true;
    return buffer;
  }

  constructor(context: Context, operand: Operand, requester: Requester, cut?: Cut) {
    ({ name: this.name, type: this.type } = operand);
    this.shape = Object.freeze([...operand.shape]);
    this.#context = context;
    this.#latest = operand;
    this.#requester = requester;
    this.#cut = cut;
  }

  get length(): number {
    return volume(this.#latest.shape);
  }

  get byteLength(): number {
    return this.#latest.bytes;
  }

  get tileShape(): Shape | undefined {
    const tiling = fullestTiling(unshaped(this.#operand), this.shape);
    return tiling?.shape.map((side, axis) => Math.min(side, this.shape[axis]));
  }

  get isOnGpu(): boolean {
    return this.#isLive() && isExpectedOnGpu(unshaped(this.#operand), this.#context.core.devices);
  }

  reshape(given: Shape): TaskBuffer {
    this.#checkCanCut("the buffer to reshape");
    checkReshape(this, given);
    const shape = [...given];
    return this.#view((whole) => reshape(whole, shape));
  }

  slice(from: readonly number[], shape: Shape): TaskBuffer {
    this.#checkCanCut("the buffer to slice");
    const box = checkSlice(this, from, shape);
    return this.#view((whole) => {
      if (volume(box.shape) > 0 && !whole.isReadOnly) return sliceOf(whole, box);
      const name = viewNames.slice(whole.name, box);
      return volume(box.shape) > 0 ? this.#haloTile(name, whole, box) : new EmptySlice(name, box.shape, whole);
    });
  }

  tiles(given: Shape, options?: TileOptions): Tiles {
    this.#checkCanCut("the buffer to cut into tiles");
    checkTileShape(this, given);
    const shape = [...given];
    if (options !== undefined) checkKeys(options, ["halo", "edge"], `the options of the tiles of "${this.name}"`);
    const { halo, edge } = options ?? {};
    checkHalo(this, shape, halo, edge);
    checkEdge(this, halo, edge);
    const widths = halo === undefined ? undefined : widthsOf(this, halo);
    const tileAt = widths || this.#operand.isReadOnly ? this.#haloTiles(shape, widths, edge) : this.#plainTiles(shape);
    const grid = Object.freeze(tileGrid(this.shape, shape));
    const tiles = new ChurnMap<number, UserBuffer>();
    return {
      grid,
      at: (...at) => {
        checkTileIndex(this, shape, at);
        const key = flatIndex(at, grid);
        let tile = tiles.get(key);
        if (tile) return tile;
        tile = this.#view(
          (whole) => tileAt(whole, at),
          () => void tiles.delete(key),
        );
        tiles.set(key, tile);
        return tile;
      },
    };
  }

  dispose(): void {
    if (this.#isDisposed) return;
    const wasLive = this.#isLive();
    this.#isDisposed = true;
    this.#registry?.delete(this);
    this.#cut?.onDisposed?.();
    if (!wasLive || this.#isScratch || this.#context.isStopped) return;
    const { core, engine, hostRoom } = this.#context;
    const operand = this.#operand;
    if (!this.#cut) releaseRoot(core.graph, operand, this.#requester);
    // A view of all of a buffer shares that buffer's memory, and must not free it. An alias has none to free.
    else if (!(operand instanceof Alias) && operand !== unshaped(this.#cut.parent.#operand))
      releaseTile(core.graph, operand, this.#requester);
    hostRoom.recheck();
    engine.requestPump();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Keeps it in `registry` until it is disposed. */
  registerIn(registry: ChurnSet<UserBuffer>): void {
    registry.add(this);
    this.#registry = registry;
  }

  /**
   * The current operand. The scheduler forgets idle tiles, and every UserBuffer for such a tile must then find the same
   * new operand through its tiling.
   */
  get #operand(): Operand {
    const cut = this.#cut;
    if (cut && isStale(this.#latest)) this.#latest = cut.from(cut.parent.#operand);
    return this.#latest;
  }

  #checkCanCut(what: string): void {
    const operand = UserBuffer.require(this, this.#context, what);
    if (this.#isScratch) throw invalid(`${what} is "${this.name}", and scratch has no views`);
    if ((this.#cut?.depth ?? 0) < MAX_VIEW_DEPTH) return;
    const { name } = operand.root ?? operand;
    throw invalid(`tiles of "${name}" nest at most ${MAX_VIEW_DEPTH} deep; cut them from an outer buffer instead`);
  }

  #view(from: Cut["from"], onDisposed?: () => void): UserBuffer {
    const cut = { parent: this, from, depth: (this.#cut?.depth ?? 0) + 1, onDisposed };
    return new UserBuffer(this.#context, from(this.#operand), this.#requester, cut);
  }

  #plainTiles(shape: Shape): TileAt {
    // The tiles of an empty buffer cannot be asked for.
    if (this.length === 0) return (whole) => whole;
    const tilingOf = (whole: Operand): Tiling => Tiling.of(unshaped(whole), shape, whole.shape);
    let tiling = tilingOf(this.#operand);
    return (whole, at) => {
      if (tiling.isStale) tiling = tilingOf(whole);
      const tile = tiling.at(at);
      return tile.bytes === whole.bytes ? whole : tile;
    };
  }

  /** Without `widths`, these are the plain tiles of a tile that has a halo. */
  #haloTiles(shape: Shape, widths: readonly number[] | undefined, edge: Edge | undefined): TileAt {
    return (whole, at) => {
      const [name, box] = [viewNames.tile(whole.name, at), tileBox(whole.shape, shape, at)];
      return widths
        ? this.#haloTile(`${name}+halo`, whole, withBorder(box, widths), edge)
        : this.#haloTile(name, whole, box);
    };
  }

  #haloTile(name: string, whole: Operand, block: Box, edge: Edge = "zero"): Operand {
    return HaloTile.of(name, whole, block, edge, { devices: this.#context.core.devices, deviceCopy });
  }

  #isLive(): boolean {
    return !this.#isDisposed && (this.#cut === undefined || this.#cut.parent.#isLive());
  }
}
