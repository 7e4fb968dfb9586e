import { times } from "../../wgsl/text.js";
import { type Frame, SHARED, SIDE } from "./frame.js";
import { DEPTH } from "./reader.js";
import { PARTS } from "./split.js";

// One warpgroup, the producer, puts stages of `b` into a ring in shared memory, and two consumers take each of them.
// Named barriers keep the order. For each place in the ring, one for each consumer says that it has been filled, and
// another says that both have finished with it.

export const WARPGROUP = 128;
export const CONSUMERS = 2;
export const THREADS = (CONSUMERS + 1) * WARPGROUP;

const PLACES = 3;
export const PART_BYTES = 2 * SIDE * DEPTH + ((process.env.X ?? "").includes("o") ? 256 : 0);
const STAGE_BYTES = PARTS * PART_BYTES;
export const RING_BYTES = PLACES * STAGE_BYTES;

const VOTE = 0;
const FIRST_FREE = VOTE + 1;
const FIRST_FILLED = FIRST_FREE + PLACES;

/** Emits a loop over the stages. `body` gets the stage's number, its place in the ring, and that place's address. */
function eachStage(
  frame: Frame,
  body: (isWithin: (ahead: number) => string, stage: string, place: string, address: string) => void,
): void {
  const { code } = frame;
  const stages = code.compute("div.u32", code.compute("add.u32", frame.inner, DEPTH - 1), DEPTH);
  const place = code.compute("mov.u32", 0);
  code.repeat(stages, (stage) => {
    const address = code.compute("mad.lo.u32", place, STAGE_BYTES, code.compute("mov.u32", SHARED));
    body((ahead) => code.test(code.compute("add.u32", stage, ahead), "lt", stages), stage, place, address);
    code.emit("selp.b32", place, 0, code.compute("add.u32", place, 1), code.test(place, "eq", PLACES - 1));
  });
}

/** The producer's loop. `fill` writes a stage at an address, and `loadNext` fetches the values of the next. */
export function produce(
  frame: Frame,
  fill: (address: string) => void,
  loadNext: (isWithin: (ahead: number) => string) => void,
): void {
  const { code } = frame;
  eachStage(frame, (isWithin, stage, place, address) => {
    code.emit(`@${code.test(stage, "ge", PLACES)} bar.sync`, code.compute("add.u32", place, FIRST_FREE), THREADS);
    fill(address);
    // Tensor cores read shared memory by a path of their own, which a barrier alone does not order.
    if (!process.env.X?.includes("f")) code.emit("fence.proxy.async.shared::cta");
    times(CONSUMERS, (consumer) => {
      code.emit("bar.arrive", code.compute("mad.lo.u32", place, CONSUMERS, FIRST_FILLED + consumer), 2 * WARPGROUP);
    });
    loadNext(isWithin);
  });
}

/**
 * A consumer's loop. `prepare` takes this stage's values of `a` out of the registers into which `loadNext` then fetches
 * the next, and `multiply` gets them with the address of the stage of `b`.
 */
export function consume<T>(
  frame: Frame,
  prepare: () => T,
  loadNext: (isWithin: (ahead: number) => string) => void,
  multiply: (a: T, address: string, stage: string, isWithin: (ahead: number) => string) => void,
  endStage: (stage: string) => void,
): void {
  const { code } = frame;
  const filled = code.compute("add.u32", code.compute("div.u32", frame.thread, WARPGROUP), FIRST_FILLED);
  eachStage(frame, (isWithin, stage, place, address) => {
    const a = prepare();
    loadNext(isWithin);
    code.emit("bar.sync", code.compute("mad.lo.u32", place, CONSUMERS, filled), 2 * WARPGROUP);
    multiply(a, address, stage, isWithin);
    code.emit(`@${isWithin(PLACES)} bar.arrive`, code.compute("add.u32", place, FIRST_FREE), THREADS);
    endStage(stage);
  });
}

/** Waits for all threads, and gives whether the predicate holds for any. The ring is then empty. */
export function anyThread({ code }: Frame, predicate: string): string {
  return code.compute("bar.red.or.pred", VOTE, THREADS, predicate);
}
