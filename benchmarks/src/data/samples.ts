import { expectEqual } from "../harness/trial.js";
import { samplePlaces } from "./random.js";

/** Entries of a result, worked out once in f64, to check any number of runs against. */
export class Samples {
  readonly #expected: ReadonlyMap<number, number>;

  constructor(
    readonly name: string,
    size: { readonly length: number; readonly count: number },
    valueAt: (index: number) => number,
    readonly tolerance: number,
  ) {
    this.#expected = new Map(samplePlaces(size.length, size.count).map((index) => [index, valueAt(index)]));
  }

  invalidate(result: Float32Array): void {
    for (const index of this.#expected.keys()) result[index] = Number.NaN;
  }

  check(result: ArrayLike<number>): void {
    this.checkEach((index) => result[index]);
  }

  checkEach(resultAt: (index: number) => number): void {
    for (const [index, value] of this.#expected) {
      expectEqual(resultAt(index), value, `${this.name}[${index}]`, this.tolerance);
    }
  }
}
