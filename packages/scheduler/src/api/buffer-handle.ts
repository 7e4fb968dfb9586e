import { type ChurnSet, type ElementType, MillraceError, type Shape, volume } from "@millrace/memory";
import { checkInteger, checkIntegers, invalid, show } from "../checks.js";
import type { Operand } from "../core/operand.js";
import { fullestTiling, releaseRoot, releaseTile, Tiling } from "../core/views.js";
import type { TaskBuffer, Tiles } from "../types/buffer.js";
import type { Context } from "./context.js";

/** What users hold in place of an operand. */
export class BufferHandle implements TaskBuffer {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly #context: Context;
  readonly #operand: Operand;
  readonly #parent: BufferHandle | undefined;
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

  constructor(context: Context, operand: Operand, parent?: BufferHandle) {
    ({ name: this.name, type: this.type } = operand);
    this.shape = Object.freeze([...operand.shape]);
    this.#context = context;
    this.#operand = operand;
    this.#parent = parent;
  }

  get length(): number {
    return volume(this.shape);
  }

  get byteLength(): number {
    return this.#operand.bytes;
  }

  get tileShape(): Shape | undefined {
    return fullestTiling(this.#operand)?.shape.map((side, axis) => Math.min(side, this.shape[axis]));
  }

  tiles(shape: Shape): Tiles {
    const operand = BufferHandle.require(this, this.#context, "the buffer to cut into tiles");
    const tiling = Tiling.of(operand, checkIntegers(shape, 1, `the tile shape of "${this.name}"`, this.shape.length));
    const { grid } = tiling;
    const handles = new Map<Operand, BufferHandle>();
    return {
      grid,
      at: (...index) => {
        if (index.length !== grid.length)
          throw invalid(`a tile of "${this.name}" takes ${grid.length} indices, not ${index.length}`);
        for (const [axis, count] of grid.entries())
          checkInteger(index[axis], 0, count - 1, `index ${axis} of a tile of "${this.name}"`);
        const tile = tiling.at(index);
        let handle = handles.get(tile);
        if (!handle || handle.#isDisposed) handles.set(tile, (handle = new BufferHandle(this.#context, tile, this)));
        return handle;
      },
    };
  }

  dispose(): void {
    const wasLive = this.#isLive();
    this.#isDisposed = true;
    this.#registry?.delete(this);
    if (!wasLive || this.#context.isClosed) return;
    const { core, driver } = this.#context;
    if (!this.#parent) releaseRoot(core.graph, this.#operand);
    // The only tile of a buffer is that buffer under another handle.
    else if (this.#parent.#operand !== this.#operand) releaseTile(core.graph, this.#operand);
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

  #isLive(): boolean {
    return !this.#isDisposed && (this.#parent === undefined || this.#parent.#isLive());
  }
}
