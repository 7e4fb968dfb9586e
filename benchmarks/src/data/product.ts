import { matmul } from "@millrace/kernels";
import type { Runtime, Simulation } from "@millrace/library";
import type { Bench } from "../harness/bench.js";
import type { Trial } from "../harness/trial.js";
import { randomFloats, sharedFloats } from "./random.js";
import { Samples } from "./samples.js";

export interface Operands {
  readonly a: Float32Array;
  readonly b: Float32Array;
  readonly c: Float32Array;
}

/** c = a·b for square random matrices, by default on shared memory. */
export class Product implements Operands {
  readonly a: Float32Array;
  readonly b: Float32Array;
  readonly c: Float32Array;
  readonly operations: number;
  readonly samples: Samples;

  constructor(
    readonly side: number,
    readonly tile?: number,
    allocate = sharedFloats,
  ) {
    const length = side * side;
    const [a, b] = [randomFloats(length, 1, allocate), randomFloats(length, 2, allocate)];
    const entryAt = (index: number): number => {
      const column = index % side;
      let sum = 0;
      for (let k = 0; k < side; k++) sum += a[index - column + k] * b[k * side + column];
      return sum;
    };
    this.a = a;
    this.b = b;
    // Touched now, so that no run pays for the first use of its pages.
    this.c = allocate(length).fill(Number.NaN);
    this.operations = 2 * side ** 3;
    // The tolerance grows with the number of terms, as f32 rounding does. It is too tight for f16 or TF32 arithmetic.
    this.samples = new Samples("c", { length, count: 256 }, entryAt, side * 2e-7);
  }

  /** Times `multiply`, which must leave the product in `c`. */
  trial(multiply: () => unknown, c: Float32Array = this.c): Trial {
    return { prepare: () => this.samples.invalidate(c), run: multiply, check: () => this.samples.check(c) };
  }

  /** From host arrays back to a host array. Arrays on shared memory are borrowed, and others are copied. */
  on(runtime: Runtime, operands: Operands = this): Trial {
    return this.trial(() => this.multiply(runtime, operands), operands.c);
  }

  async multiply(runtime: Runtime, operands: Operands): Promise<void> {
    const shape = [this.side, this.side];
    const borrow = operands.a.buffer instanceof SharedArrayBuffer;
    const a = runtime.buffer({ name: "a", data: operands.a, shape, borrow });
    const b = runtime.buffer({ name: "b", data: operands.b, shape, borrow });
    const c = borrow
      ? runtime.buffer({ name: "c", data: operands.c, shape, borrow })
      : runtime.buffer({ name: "c", type: "f32", shape });
    runtime.submit(matmul, { a, b, c }, tileParams(this.tile));
    await runtime.read(c, { into: operands.c });
    for (const buffer of [a, b, c]) buffer.dispose();
  }

  /** The simulated time of `multiply` on borrowed arrays, in milliseconds. */
  simulate(simulation: Simulation): number {
    const shape = [this.side, this.side];
    const [a, b, c] = ["a", "b", "c"].map((name) => simulation.hostArray({ name, type: "f32", shape }));
    simulation.submit(matmul, { a, b, c }, tileParams(this.tile));
    simulation.output(c);
    return simulation.run().makespan * 1000;
  }
}

export function tileParams(tile: number | undefined): { tile?: number } {
  return tile === undefined ? {} : { tile };
}

/** The side and tile of the large matrices. A quick run's small ones get a tile that cuts them into four to an axis. */
export function largeMatrix(bench: Bench): { side: number; tile?: number } {
  const usual = bench.gpuSize(16_384, 128);
  const side = bench.side(usual);
  bench.note(`${side}² f32, from row-major host arrays back to a host array.`);
  return { side, tile: bench.settings.tile ?? (side <= 128 ? Math.ceil(side / 4) : undefined) };
}

export function largeProduct(bench: Bench): Product {
  const { side, tile } = largeMatrix(bench);
  return new Product(side, tile);
}
