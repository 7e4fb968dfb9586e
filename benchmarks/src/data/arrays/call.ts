import type { ElementType, Kernel, Runtime, Shape, TaskBuffer } from "@millrace/library";
import type { Trial } from "../../harness/trial.js";
import { randomAt, samplePlaces } from "../random.js";
import { ANY_GPU, gather, randomize } from "../resident.js";

/** The random values of each input have keys of their own. */
const KEYS_APART = 2 ** 27;
/** A check looks at about this many inputs in all, and at two entries of the result at least. */
const TERMS_CHECKED = 2 ** 24;
const MOST_SAMPLES = 32;

export const volume = (shape: Shape): number => shape.reduce((product, extent) => product * extent, 1);

/** Element `index` of a call's input number `input`. */
export const inputAt = (input: number, index: number): number => randomAt(input * KEYS_APART + index);

export function randomInput(runtime: Runtime, input: number, shape: Shape): TaskBuffer<"f32"> {
  const x = runtime.buffer({ type: "f32", shape });
  runtime.submit(randomize, { x }, { firstKey: input * KEYS_APART }, ANY_GPU);
  return x;
}

/** One call of a standard kernel on random data. */
export interface ArrayCall {
  readonly name: string;
  readonly kernel: Kernel;
  readonly params?: Readonly<Record<string, unknown>>;
  /** The shapes of the random inputs, which are numbered in this order. */
  readonly inputs: Readonly<Record<string, Shape>>;
  /** Makes any other inputs. */
  readonly others?: (runtime: Runtime) => Record<string, TaskBuffer>;
  readonly shape: Shape;
  readonly type?: ElementType;
  readonly hasIndices?: boolean;
  /** What PyTorch needs to know beside the above. */
  readonly peer?: object;
  /** How many inputs an entry of the result depends on. */
  readonly terms: number;
  isRight(place: number, value: number): boolean;
}

export interface Checked {
  readonly name: string;
  readonly places: readonly number[];
  isRight(place: number, value: number): boolean;
}

/** It works each verdict out once, since runs give the same values again and again. */
export function checksOf(call: ArrayCall): Checked {
  const count = Math.max(3, Math.min(MOST_SAMPLES, Math.floor(TERMS_CHECKED / call.terms)));
  const right = new Set<string>();
  return {
    name: call.name,
    places: samplePlaces(volume(call.shape), count).slice(1),
    isRight: (place, value) =>
      right.has(`${place} ${value}`) || (call.isRight(place, value) && Boolean(right.add(`${place} ${value}`))),
  };
}

export async function checkEntries(runtime: Runtime, y: TaskBuffer, { name, places, isRight }: Checked): Promise<void> {
  const scope = runtime.scope();
  const [x, found] = [y, scope.buffer({ type: y.type, shape: [places.length] })] as TaskBuffer<"f32">[];
  scope.submit(gather, { x, places: scope.buffer(Uint32Array.from(places)), found }, {}, ANY_GPU);
  const values = await scope.read(found);
  await scope.close();
  const wrong = places.findIndex((place, sample) => !isRight(place, values[sample]));
  if (wrong >= 0) throw new Error(`wrong result: y[${places[wrong]}] of ${name} is ${values[wrong]}`);
}

/** Makes `calls` calls in a row, and then waits. */
export function trialOf(
  runtime: Runtime,
  call: ArrayCall,
  checks: Checked,
  calls: number,
): Trial & { dispose(): void } {
  const { shape, type = "f32" } = call;
  const y = runtime.buffer({ type, shape }) as TaskBuffer<"f32">;
  const buffers: Record<string, TaskBuffer> = {
    ...Object.fromEntries(
      Object.entries(call.inputs).map(([slot, own], input) => [slot, randomInput(runtime, input, own)]),
    ),
    ...call.others?.(runtime),
    ...(call.hasIndices && { indices: runtime.buffer({ type: "i32", shape }) }),
    y,
  };
  return {
    prepare: () => {
      runtime.submit(randomize, { x: y }, { firstKey: 7 * KEYS_APART }, ANY_GPU);
      return runtime.wait();
    },
    run: () => {
      for (let count = 0; count < calls; count++) runtime.submit(call.kernel, buffers, call.params as never, ANY_GPU);
      return runtime.wait();
    },
    check: () => checkEntries(runtime, y, checks),
    dispose: () => Object.values(buffers).forEach((buffer) => buffer.dispose()),
  };
}
