import {
  ChurnMap,
  type ChurnSet,
  type ElementType,
  invalid,
  MillraceError,
  type Shape,
  show,
  volume,
} from "@millrace/base";
import { flatIndex } from "@millrace/memory";
import {
  fullestTiling,
  isExpectedOnGpu,
  type Operand,
  releaseRoot,
  releaseTile,
  type Requester,
  Tiling,
  viewOf,
} from "@millrace/scheduler";
import type { TaskBuffer, Tiles } from "../types/buffer.js";
import type { Context } from "./context.js";
import { checkTileIndex, checkTileShape } from "./shape-rules.js";

/** How deep tiles may nest. It is far below what the call stack allows, even inside the deepest recursive task. */
const MAX_TILE_DEPTH = 1024;

/** How a tile was cut, which is enough to find its operand again. */
interface Cut {
  readonly parent: UserBuffer;
  readonly shape: Shape;
  readonly at: readonly number[];
  readonly depth: number;
  readonly onDisposed: () => void;
}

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
    return fullestTiling(this.#operand)?.shape.map((side, axis) => Math.min(side, this.shape[axis]));
  }

  get isOnGpu(): boolean {
    return this.#isLive() && isExpectedOnGpu(this.#operand, this.#context.core.devices);
  }

  tiles(given: Shape): Tiles {
    const operand = UserBuffer.require(this, this.#context, "the buffer to cut into tiles");
    checkTileShape(this, given);
    const shape = [...given];
    const depth = (this.#cut?.depth ?? 0) + 1;
    if (depth > MAX_TILE_DEPTH) {
      const { name } = operand.root ?? operand;
      throw invalid(`tiles of "${name}" nest at most ${MAX_TILE_DEPTH} deep; cut them from an outer buffer instead`);
    }
    let tiling = Tiling.of(operand, shape);
    const { grid } = tiling;
    const tiles = new ChurnMap<number, UserBuffer>();
    return {
      grid,
      at: (...at) => {
        checkTileIndex(this, shape, at);
        const key = flatIndex(at, grid);
        let tile = tiles.get(key);
        if (tile) return tile;
        if (tiling.isStale) tiling = Tiling.of(this.#operand, shape);
        const cut = { parent: this, shape, at, depth, onDisposed: () => void tiles.delete(key) };
        tiles.set(key, (tile = new UserBuffer(this.#context, tiling.at(at), this.#requester, cut)));
        return tile;
      },
    };
  }

  dispose(): void {
    if (this.#isDisposed) return;
    const wasLive = this.#isLive();
    this.#isDisposed = true;
    this.#registry?.delete(this);
    this.#cut?.onDisposed();
    if (!wasLive || this.#context.isStopped) return;
    const { core, engine, hostRoom } = this.#context;
    if (!this.#cut) releaseRoot(core.graph, this.#operand, this.#requester);
    // The only tile of a buffer is the same operand as that buffer, and must not free it.
    else if (this.#cut.parent.#operand !== this.#operand) releaseTile(core.graph, this.#operand, this.#requester);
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
    if (cut && viewOf(this.#latest)?.isForgotten) this.#latest = Tiling.of(cut.parent.#operand, cut.shape).at(cut.at);
    return this.#latest;
  }

  #isLive(): boolean {
    return !this.#isDisposed && (this.#cut === undefined || this.#cut.parent.#isLive());
  }
}
