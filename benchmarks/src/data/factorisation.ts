import type { Runtime, TaskBuffer } from "@millrace/library";
import type { Trial } from "../harness/trial.js";
import { samplePlaces, sharedFloats } from "./random.js";

const SAMPLES = 256;

/** A square matrix that is factorised in place, in a borrowed array. */
export abstract class Factorisation {
  protected readonly factors: Float32Array;

  constructor(
    readonly side: number,
    protected readonly matrix: Float32Array,
  ) {
    this.factors = sharedFloats(matrix.length);
    this.#restore();
  }

  /** Submits the work, and resolves when every result but `a` has been read. */
  protected abstract factorise(runtime: Runtime, a: TaskBuffer<"f32">): unknown;

  protected abstract checkEntry(row: number, column: number): void;

  on(runtime: Runtime): Trial {
    const { side, factors } = this;
    return {
      prepare: () => this.#restore(),
      run: async () => {
        const a = runtime.buffer({ name: "a", data: factors, shape: [side, side], borrow: true });
        await Promise.all([this.factorise(runtime, a), runtime.read(a, { into: factors })]);
        a.dispose();
      },
      check: () => {
        for (const index of samplePlaces(factors.length, SAMPLES)) {
          this.checkEntry(Math.floor(index / side), index % side);
        }
      },
    };
  }

  #restore(): void {
    this.factors.set(this.matrix);
  }
}
