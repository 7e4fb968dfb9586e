import {
  checkInteger,
  checkIntegers,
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
import { releaseRoot } from "../core/loans.js";
import type { Operand } from "../core/operand.js";
import type { Sponsor } from "../core/task.js";
import { fullestTiling, Tiling } from "../core/tiling.js";
import { releaseTile } from "../core/views.js";
import type { TaskBuffer, Tiles } from "../types/buffer.js";
import type { Context } from "./context.js";

/** Well short of the stack, even inside recursive tasks at their own limit. */
const MAX_TILE_DEPTH = 1024;

/** How a tile's handle came about, which is enough to find its operand again. */
interface Cut {
  readonly parent: BufferHandle;
  readonly shape: Shape;
  readonly at: readonly number[];
  readonly depth: number;
  readonly onDisposed: () => void;
}

/** What users hold in place of an operand. */
export class BufferHandle implements TaskBuffer {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly #context: Context;
  /** The scope that made the outermost buffer. */
  readonly #sponsor: Sponsor;
  readonly #cut: Cut | undefined;
  #latest: Operand;
  #isDisposed = false;
  /** A set that holds it only while it lives. */
  #registry: ChurnSet<BufferHandle> | undefined;

  /** The operand behind a live buffer of this runtime, or else undefined. */
  static operandOf(value: unknown, context: Context): Operand | undefined {
    return value instanceof BufferHandle && value.#context === context && value.#isLive() ? value.#operand : undefined;
  }

  /** The same, with an error that says what `value` is instead. */
  static require(value: unknown, context: Context, what: string): Operand {
    const operand = BufferHandle.operandOf(value, context);
    if (operand) return operand;
    if (!(value instanceof BufferHandle))
      throw invalid(`${what} must be a buffer from runtime.buffer(), not ${show(value)}`);
    if (value.#context !== context) throw invalid(`${what} is "${value.name}", which belongs to another runtime`);
    throw new MillraceError("DISPOSED", `${what} is "${value.name}", which has been disposed`);
  }

  constructor(context: Context, operand: Operand, sponsor: Sponsor, cut?: Cut) {
    ({ name: this.name, type: this.type } = operand);
    this.shape = Object.freeze([...operand.shape]);
    this.#context = context;
    this.#latest = operand;
    this.#sponsor = sponsor;
    this.#cut = cut;
  }

  get length(): number {
    return volume(this.shape);
  }

  get byteLength(): number {
    return this.#latest.bytes;
  }

  get tileShape(): Shape | undefined {
    return fullestTiling(this.#operand)?.shape.map((side, axis) => Math.min(side, this.shape[axis]));
  }

  tiles(given: Shape): Tiles {
    const operand = BufferHandle.require(this, this.#context, "the buffer to cut into tiles");
    const shape = checkIntegers(given, 1, `the tile shape of "${this.name}"`, this.shape.length);
    const depth = (this.#cut?.depth ?? 0) + 1;
    if (depth > MAX_TILE_DEPTH) {
      const { name } = operand.root ?? operand;
      throw invalid(`tiles of "${name}" nest at most ${MAX_TILE_DEPTH} deep; cut them from an outer buffer instead`);
    }
    let tiling = Tiling.of(operand, shape);
    const { grid } = tiling;
    const handles = new ChurnMap<number, BufferHandle>();
    return {
      grid,
      at: (...at) => {
        if (at.length !== grid.length)
          throw invalid(`a tile of "${this.name}" takes ${grid.length} indices, not ${at.length}`);
        for (const [axis, count] of grid.entries())
          checkInteger(at[axis], 0, count - 1, `index ${axis} of a tile of "${this.name}"`);
        const key = flatIndex(at, grid);
        let handle = handles.get(key);
        if (handle) return handle;
        if (tiling.isStale) tiling = Tiling.of(this.#operand, shape);
        const cut = { parent: this, shape, at, depth, onDisposed: () => void handles.delete(key) };
        handles.set(key, (handle = new BufferHandle(this.#context, tiling.at(at), this.#sponsor, cut)));
        return handle;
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
    const { core, driver, hostRoom } = this.#context;
    if (!this.#cut) releaseRoot(core.graph, this.#operand, this.#sponsor);
    // The only tile of a buffer is that buffer under another handle.
    else if (this.#cut.parent.#operand !== this.#operand) releaseTile(core.graph, this.#operand, this.#sponsor);
    hostRoom.recheck();
    driver.poke();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Keeps it in `registry` until it is disposed. */
  enrol(registry: ChurnSet<BufferHandle>): void {
    registry.add(this);
    this.#registry = registry;
  }

  /** Idle tiles are forgotten, and all handles of one must then agree on the operand that replaces it. */
  get #operand(): Operand {
    const cut = this.#cut;
    if (cut && this.#latest.view?.isForgotten) this.#latest = Tiling.of(cut.parent.#operand, cut.shape).at(cut.at);
    return this.#latest;
  }

  #isLive(): boolean {
    return !this.#isDisposed && (this.#cut === undefined || this.#cut.parent.#isLive());
  }
}
