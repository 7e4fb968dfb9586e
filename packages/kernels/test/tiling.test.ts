import { createSimulation } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { cholesky } from "../src/cholesky/cholesky.js";
import { LONGEST_SUM } from "../src/product/ptx/doubles.js";
import { MOST_TERMS } from "../src/product/submit.js";
import { matmul } from "../src/matmul.js";
import { solve } from "../src/cholesky/solve.js";
import { SIDE_MULTIPLE, SIDES, TILES_IN_MEMORY } from "../src/tile-size.js";
import { NARROWEST, WIDEST } from "../src/wide-tiles.js";

/** On simulated devices, which need no memory for matrices large enough to get wide tiles. */
function simulate(options) {
  const simulation = createSimulation({ workers: 0, ...options });
  const input = (rows, columns = rows) => simulation.hostArray({ type: "f32", shape: [rows, columns] });
  const multiply = (a, b, params) => {
    const c = simulation.buffer({ type: "f32", shape: [a.shape[0], b.shape[1]] });
    simulation.submit(matmul, { a, b, c }, params);
    return c;
  };
  return { simulation, input, multiply };
}

/** The shapes of the tiles of `a` and of `c`. */
function tilesOfProduct(options, [rows, inner, columns]) {
  const { input, multiply } = simulate(options);
  const a = input(rows, inner);
  const c = multiply(a, input(inner, columns));
  return [a.tileShape, c.tileShape];
}

const square = (side) => [side, side];
const cube = (side) => [side, side, side];
const machineOf = (gpu) => ({ machine: { version: 1, gpus: [gpu] } });
const { largestProduct: USUAL, efficient: EFFICIENT } = SIDES.gpu;
const LARGE = 2 * WIDEST;

test.each([
  ["a single GPU", {}, cube(LARGE), [WIDEST, NARROWEST], square(WIDEST)],
  ["a middling product", {}, cube(WIDEST), square(WIDEST / 2), square(WIDEST / 2)],
  ["a small product", {}, cube(2 * EFFICIENT), square(EFFICIENT), square(EFFICIENT)],
  ["a short sum", {}, [LARGE, NARROWEST, LARGE], [USUAL, NARROWEST], square(USUAL)],
  ["four CPU workers", { machine: { version: 1, gpus: [] }, workers: 4 }, cube(1024), [256, 1024], [256, 1024]],
  ["little memory", { gpuMemory: 2 * TILES_IN_MEMORY * 4 * USUAL ** 2 }, cube(LARGE), square(USUAL), square(USUAL)],
  ["an integrated GPU", machineOf({ integrated: true }), cube(2 * LARGE), square(USUAL), square(USUAL)],
  ["two GPUs", machineOf({ count: 2 }), cube(2 * LARGE), square(USUAL), square(USUAL)],
])("the tiles of a product, for %s", (_, options, extents, aTile, cTile) => {
  expect(tilesOfProduct(options, extents)).toEqual([aTile, cTile]);
});

test("uneven extents are cut into the fewest wide tiles, aligned and nearly equal", () => {
  const [rows, inner, columns] = [1.1, 0.6, 2.4].map((share) => Math.round(share * WIDEST));
  const [[aHeight, depth], [height, width]] = tilesOfProduct({}, [rows, inner, columns]);
  expect(aHeight).toBe(height);
  for (const [extent, side, most] of [
    [rows, height, WIDEST],
    [inner, depth, NARROWEST],
    [columns, width, WIDEST],
  ]) {
    const count = Math.ceil(extent / most);
    expect([Math.ceil(extent / side), side % SIDE_MULTIPLE]).toEqual([count, 0]);
    expect(side - extent / count).toBeLessThan(SIDE_MULTIPLE);
  }
});

test("a tile that is asked for is kept, and its products are cut into short tasks", () => {
  const { simulation, input, multiply } = simulate();
  const tile = 2 ** Math.floor(Math.log2(MOST_TERMS) / 3 + 1);
  const a = input(2 * tile);
  multiply(a, input(2 * tile), { tile, tensorCores: 0 });
  expect(a.tileShape).toEqual(square(tile));
  expect(simulation.run().tasks).toBe((2 * tile) ** 3 / MOST_TERMS);
});

test("a long sum on f64 tensor cores is cut into runs", () => {
  const simulation = createSimulation({ workers: 0, machine: { version: 1, gpus: [{ api: "cuda" }] } });
  const kernels = [];
  simulation.on("task", ({ kernel, device }) => device && kernels.push(kernel));
  const side = 4 * LONGEST_SUM;
  const [a, c] = [0, 1].map(() => simulation.hostArray({ type: "f64", shape: [side, side] }));
  simulation.submit(matmul, { a, b: a, c }, { tile: side });
  simulation.run();
  expect(kernels).toEqual(["set", "add", "add", "add"].map((verb) => `linalg.${verb}Product.tensor.f64`));
});

test("an operand that is used again is uploaded once", () => {
  const { simulation, input, multiply } = simulate();
  const size = 1.5 * WIDEST;
  const [a, b, squared, thin] = [input(size), input(size), input(size), input(size, 16)];
  multiply(a, b);
  multiply(a, thin);
  multiply(squared, squared);
  expect(simulation.run().devices[0].bytesIn).toBe(3 * a.byteLength + thin.byteLength);
});

describe.each([Math.round(0.73 * WIDEST), 1.5 * WIDEST, LARGE])(
  "nothing of a chain at size %i returns to the host",
  (size) => {
    test.each(
      Object.entries({
        "a product of products": ({ input, multiply }) => {
          const c = multiply(input(size), input(size));
          multiply(input(size), multiply(multiply(c, c), input(size)));
        },
        "a product times a thin matrix": ({ input, multiply }) => {
          multiply(multiply(input(size), input(size)), input(size, 16));
        },
        "a product, factored and solved with": ({ simulation, input, multiply }) => {
          const a = multiply(input(size), input(size));
          simulation.submit(cholesky, { a });
          simulation.submit(solve, { l: a, b: input(size, 4) });
        },
        "a factor, multiplied": ({ simulation, input, multiply }) => {
          const a = input(size);
          simulation.submit(cholesky, { a });
          multiply(a, input(size));
        },
      }),
    )("%s", (_, submit) => {
      const simulated = simulate();
      submit(simulated);
      const [gpu] = simulated.simulation.run().devices;
      expect(gpu.tasks).toBeGreaterThan(8);
      expect(gpu.bytesOut).toBe(0);
    });
  },
);

describe("on one GPU, buffers stay whole", () => {
  test.each([
    ["a small product", cube(100)],
    ["a matrix times a vector", [LARGE, LARGE, 1]],
    ["an outer product", [LARGE, 2, LARGE]],
  ])("for %s, which is one task", (_, [rows, inner, columns]) => {
    const { simulation, input, multiply } = simulate();
    const a = input(rows, inner);
    expect([multiply(a, input(inner, columns)).tileShape, a.tileShape]).toEqual([undefined, undefined]);
    expect(simulation.run().tasks).toBe(1);
  });

  test("if they are there already, since tiles would travel through the host", () => {
    const { simulation, input, multiply } = simulate();
    const [a, b] = [input(WIDEST), input(WIDEST)];
    for (const buffer of [a, b]) simulation.stage(buffer);
    multiply(multiply(a, b), b);
    expect(simulation.run().devices[0]).toMatchObject({ bytesIn: 2 * a.byteLength, bytesOut: 0 });
  });

  test("unless they do not fit", () => {
    const [tile] = tilesOfProduct({ gpuMemory: 2 * LARGE ** 2 }, [LARGE, LARGE, 1]);
    expect(tile[0] * tile[1]).toBeLessThan(LARGE ** 2 / TILES_IN_MEMORY);
  });
});
