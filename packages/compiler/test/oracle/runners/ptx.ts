import { loadPtx } from "../../../../../test/support/ptx/index.js";
import type { CardDescription, Driver } from "../../../../devices/src/cuda/driver.js";
import { compileToPtx } from "../../../src/index.js";
import { emitPtx } from "../../../src/ptx/emit.js";
import { Arena } from "./arena.js";
import { type Dispatch, gridOf, type Runner } from "./runner.js";

/** An address of over 32 bits, so that arithmetic which drops the high word shows. */
const INTERPRETED_BASE = 0x7f_0000_0000 - 512;

/** Uniform variables with an odd `@binding` travel by value, so that both ways are tested. */
const BY_VALUE = [1, 3, 5, 7];

/** Compiles the dispatch, and lays out its arguments for an arena that lies at `base`. */
function prepare(dispatch: Dispatch, capability: number, arena: Arena, base: number) {
  const { wgsl, ir, entryPoint = "main", constants } = dispatch;
  const byValue = BY_VALUE.filter((binding) =>
    ir ? ir.bindings[binding]?.space === "uniform" : wgsl.includes(`@group(0) @binding(${binding}) var<uniform>`),
  );
  const kernel = ir
    ? emitPtx(ir, { capability, byValue })
    : compileToPtx(wgsl, { entryPoint, constants, capability, byValue });
  const values = new DataView(new SharedArrayBuffer(kernel.argumentBytes));
  const grid = gridOf(dispatch);
  for (const [axis, count] of grid.entries()) values.setUint32(4 * axis, count, true);
  for (const { name, group, binding, bytes, array, at } of kernel.bindings) {
    const view = arena.view(name);
    if (group === 0 && byValue.includes(binding)) {
      new Uint8Array(values.buffer).set(view.subarray(0, bytes), at);
    } else {
      values.setBigUint64(at, BigInt(base + arena.ranges[name].start), true);
      if (array) values.setUint32(at + 8, Math.floor((view.length - array.offset) / array.stride), true);
    }
  }
  return { ptx: kernel.ptx, values, shape: { grid, block: kernel.workgroupSize, sharedBytes: 0 } };
}

export const interpreter: Runner = {
  name: "interpreted PTX",
  async run(dispatch) {
    const arena = new Arena(dispatch.buffers);
    const { ptx, values, shape } = prepare(dispatch, 90, arena, INTERPRETED_BASE);
    const view = new DataView(arena.bytes.buffer);
    const ranges = Object.values(arena.ranges);
    function resolve(address: number, bytes: number) {
      const offset = address - INTERPRETED_BASE;
      if (ranges.some(({ start, end }) => offset >= start && offset + bytes <= end)) return { view, offset };
      throw new Error(`Byte ${offset} was accessed, outside all of ${JSON.stringify(arena.ranges)}.`);
    }
    loadPtx(ptx).get("main")!.run(shape, values, resolve);
    return arena.collect();
  },
};

/** No test kernel takes this long, unless it hangs. */
const CARD_TIME_LIMIT_MS = 10_000;

export class Card implements Runner {
  readonly name = "PTX on the card";
  readonly #driver: Driver;
  readonly #card: CardDescription;
  #open?: { context: number; stream: number; event: number };
  #hasHung = false;

  constructor(driver: Driver, card: CardDescription) {
    this.#driver = driver;
    this.#card = card;
  }

  async run(dispatch: Dispatch) {
    if (this.#hasHung) throw new Error("An earlier kernel still runs.");
    const arena = new Arena(dispatch.buffers);
    try {
      await this.#runIn(arena, dispatch);
    } catch (error) {
      // A fault spoils the context, and the tests that follow should still tell their own results.
      this.close();
      throw error;
    }
    return arena.collect();
  }

  close() {
    if (this.#open && !this.#hasHung) this.#driver.destroyContext(this.#open.context);
    this.#open = undefined;
  }

  async #runIn(arena: Arena, dispatch: Dispatch) {
    const driver = this.#driver;
    const { stream, event } = (this.#open ??= {
      context: driver.createContext(this.#card.ordinal),
      stream: driver.createStream(),
      event: driver.createEvent(false),
    });
    const bytes = arena.bytes.length;
    const [host, card] = [driver.addressOf(arena.bytes.buffer as SharedArrayBuffer), driver.allocate(bytes)];
    const { ptx, values, shape } = prepare(dispatch, this.#card.capability, arena, card);
    const module = driver.loadModule(ptx);
    const whole = { toPitch: bytes, fromPitch: bytes, rowBytes: bytes, rows: 1 };
    driver.register(host, bytes);
    driver.copy({ ...whole, to: card, from: host }, stream);
    driver.launch(driver.entryOf(module, "main"), shape, values, values.byteLength, stream);
    driver.copy({ ...whole, to: host, from: card }, stream);
    driver.record(event, stream);
    const deadline = performance.now() + CARD_TIME_LIMIT_MS;
    while (!driver.isDone(event)) {
      this.#hasHung = performance.now() > deadline;
      if (this.#hasHung) throw new Error("The kernel does not end.");
      await new Promise(setImmediate);
    }
    driver.unregister(host);
    driver.unloadModule(module);
    driver.free(card);
  }
}
