import { matmul } from "@millrace/kernels";
import type { Runtime } from "@millrace/library";
import { Adder, max } from "d3-array";
import { expectEqual, type Trial } from "../harness/trial.js";
import { randomAt, samplePlaces } from "./random.js";
import { ANY_GPU, gather, randomize } from "./resident.js";

/** c is `rows` by `columns`. A transposed operand is stored as its transpose. */
export interface ProductShape {
  readonly rows: number;
  readonly inner: number;
  readonly columns: number;
  readonly transposeA?: boolean;
  readonly transposeB?: boolean;
}

export interface ProductParams {
  readonly tile?: number;
  readonly tensorCores?: number;
}

type FloatType = "f32" | "f64";

interface Sample {
  readonly exact: number;
  /** The same entry of |A|·|B|, which is what rounding errors are in proportion to. */
  readonly magnitude: number;
}

/** Against |A|·|B|. Neither lets the arithmetic of a narrower type pass. */
const TOLERANCE = { f32: 1e-6, f64: 2e-15 };
/** The random values of `a` and `b` are those of the keys from these on. */
const FIRST_KEY = { a: 0, b: 2 ** 30 };
/** A random value has 24 bits, so an f64 adds a second one at this scale. */
const LOW_SCALE = 2 ** -24;

export interface ResidentTrial extends Trial {
  /** The largest error against |A|·|B| that a check has found. */
  readonly largestError: () => number;
  readonly dispose: () => void;
}

/** A product whose operands are made on the GPU, and of whose result only some entries ever leave it. */
export class ResidentProduct {
  readonly operations: number;
  readonly #places: Uint32Array;
  readonly #samples: readonly Sample[];

  constructor(
    readonly shape: ProductShape,
    readonly type: FloatType,
    sampleCount: number,
  ) {
    this.operations = 2 * shape.rows * shape.inner * shape.columns;
    this.#places = Uint32Array.from(samplePlaces(shape.rows * shape.columns, sampleCount));
    this.#samples = Array.from(this.#places, (place) => this.#sampleAt(place));
  }

  /** Makes `calls` products in a row, and then waits. */
  on(runtime: Runtime, calls: number, params: ProductParams = {}): ResidentTrial {
    const { type } = this;
    const { rows, inner, columns, transposeA, transposeB } = this.shape;
    const a = runtime.buffer({ name: "a", type, shape: transposeA ? [inner, rows] : [rows, inner] });
    const b = runtime.buffer({ name: "b", type, shape: transposeB ? [columns, inner] : [inner, columns] });
    const c = runtime.buffer({ name: "c", type, shape: [rows, columns] });
    const places = runtime.buffer(this.#places);
    const found = runtime.buffer({ type, shape: places.shape });
    const lowScale = type === "f64" ? LOW_SCALE : 0;
    runtime.submit(randomize, { x: a }, { firstKey: FIRST_KEY.a, lowScale }, ANY_GPU);
    runtime.submit(randomize, { x: b }, { firstKey: FIRST_KEY.b, lowScale }, ANY_GPU);
    const allParams = { ...params, transposeA: transposeA ? 1 : 0, transposeB: transposeB ? 1 : 0 };
    const errors: number[] = [];
    return {
      prepare: () => {
        runtime.submit(randomize, { x: c }, { firstKey: 0, lowScale }, ANY_GPU);
        return runtime.wait();
      },
      run: () => {
        for (let call = 0; call < calls; call++) runtime.submit(matmul, { a, b, c }, allParams, ANY_GPU);
        return runtime.wait();
      },
      check: async () => {
        runtime.submit(gather, { x: c, places, found }, {}, ANY_GPU);
        const values = await runtime.read(found);
        this.#samples.forEach(({ exact, magnitude }, sample) => {
          expectEqual(values[sample], exact, `c[${this.#places[sample]}]`, TOLERANCE[type] * magnitude);
          errors.push(Math.abs(values[sample] - exact) / magnitude);
        });
      },
      largestError: () => max(errors) ?? Number.NaN,
      dispose: () => [a, b, c, places, found].forEach((buffer) => buffer.dispose()),
    };
  }

  #sampleAt(place: number): Sample {
    const { rows, inner, columns, transposeA, transposeB } = this.shape;
    const [row, column] = [Math.floor(place / columns), place % columns];
    // A plain sum is good enough to judge f32. For f64, an Adder sums the exact products of parts without rounding.
    const exactSum = new Adder();
    let [sum, magnitude] = [0, 0];
    for (let k = 0; k < inner; k++) {
      const inA = FIRST_KEY.a + (transposeA ? k * rows + row : row * inner + k);
      const inB = FIRST_KEY.b + (transposeB ? column * inner + k : k * columns + column);
      const term = randomAt(inA) * randomAt(inB);
      magnitude += Math.abs(term);
      if (this.type === "f32") {
        sum += term;
      } else {
        const [lowA, lowB] = [randomAt(~inA) * LOW_SCALE, randomAt(~inB) * LOW_SCALE];
        for (const part of [term, lowA * randomAt(inB), randomAt(inA) * lowB, lowA * lowB]) exactSum.add(part);
      }
    }
    return { exact: sum + exactSum.valueOf(), magnitude };
  }
}
