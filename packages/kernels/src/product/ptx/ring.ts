import { times } from "../../wgsl/text.js";
import { type Frame, SHARED, SIDE } from "./frame.js";
import { DEPTH, type Reader } from "./reader.js";
import { PARTS } from "./split.js";

// One warpgroup, the producer, puts stages of `b` into a ring in shared memory, and two consumers take each of them.
// Named barriers keep the order. For each place in the ring, one for each consumer says that it has been filled, and
// another says that both have finished with it.

export const WARPGROUP = 128;
export const CONSUMERS = 2;
export const THREADS = (CONSUMERS + 1) * WARPGROUP;

const PLACES = 3;
export const PART_BYTES = 2 * SIDE * DEPTH;
const STAGE_BYTES = PARTS * PART_BYTES;
export const RING_BYTES = PLACES * STAGE_BYTES;

const VOTE = 0;
const FIRST_FREE = VOTE + 1;
const FIRST_FILLED = FIRST_FREE + PLACES;

/**
 * Emits a loop over the stages. `body` gets a test of whether a stage so far ahead exists, the stage's number, its place
 * in the ring, and that place's address.
 */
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

/** The producer's loop. `fill` writes the reader's values to the stage at an address. */
export function produce(frame: Frame, reader: Reader, fill: (address: string) => void): void {
  const { code } = frame;
  eachStage(frame, (isWithin, stage, place, address) => {
    code.emit(`@${code.test(stage, "ge", PLACES)} bar.sync`, code.compute("add.u32", place, FIRST_FREE), THREADS);
    fill(address);
    // Tensor cores read shared memory by a path of their own, which a barrier alone does not order.
    code.emit("fence.proxy.async.shared::cta");
    times(CONSUMERS, (consumer) => {
      code.emit("bar.arrive", code.compute("mad.lo.u32", place, CONSUMERS, FIRST_FILLED + consumer), 2 * WARPGROUP);
    });
    code.when(isWithin(1), () => reader.loadNext());
  });
}

/** What a consumer does in each stage, in this order. */
export interface Consumer<T> {
  /** Takes the values of `a` out of the reader's registers, into which the next stage's are then loaded. */
  prepare(values: Reader["values"]): T;
  multiply(a: T, addressOfB: string): void;
  endStage(stage: string): void;
}

export function consume<T>(frame: Frame, reader: Reader, consumer: Consumer<T>): void {
  const { code } = frame;
  const filled = code.compute("add.u32", code.compute("div.u32", frame.thread, WARPGROUP), FIRST_FILLED);
  eachStage(frame, (isWithin, stage, place, address) => {
    const a = consumer.prepare(reader.values);
    code.when(isWithin(1), () => reader.loadNext());
    code.emit("bar.sync", code.compute("mad.lo.u32", place, CONSUMERS, filled), 2 * WARPGROUP);
    consumer.multiply(a, address);
    code.emit(`@${isWithin(PLACES)} bar.arrive`, code.compute("add.u32", place, FIRST_FREE), THREADS);
    consumer.endStage(stage);
  });
}

/** Waits for all threads, and gives whether the predicate holds for any. The ring is then empty. */
export function anyThread({ code }: Frame, predicate: string): string {
  return code.compute("bar.red.or.pred", VOTE, THREADS, predicate);
}
