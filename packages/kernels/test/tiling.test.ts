import { createSimulation } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { cholesky } from "../src/cholesky.js";
import { matmul } from "../src/matmul.js";
import { solve } from "../src/solve.js";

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

test.each([
  ["a lone GPU", {}, [16384, 16384, 16384], [8192, 2048], [8192, 8192]],
  ["uneven extents", {}, [9000, 5000, 20000], [4608, 1792], [4608, 6784]],
  ["a middling product", {}, [8192, 8192, 8192], [4096, 4096], [4096, 4096]],
  ["a small product", {}, [4096, 4096, 4096], [2048, 2048], [2048, 2048]],
  ["a short sum", {}, [16384, 512, 16384], [4096, 512], [4096, 4096]],
  ["little memory", { gpuMemory: "2GiB" }, [16384, 16384, 16384], [4096, 4096], [4096, 4096]],
  [
    "an integrated GPU",
    { machine: { version: 1, gpus: [{ integrated: true }] } },
    [8192, 8192, 8192],
    [2048, 2048],
    [2048, 2048],
  ],
  ["two GPUs", { machine: { version: 1, gpus: [{ count: 2 }] } }, [16384, 16384, 16384], [4096, 4096], [4096, 4096]],
])("the tiles of a product, for %s", (_, options, [rows, inner, columns], aTile, cTile) => {
  const { input, multiply } = simulate(options);
  const a = input(rows, inner);
  const c = multiply(a, input(inner, columns));
  expect([a.tileShape, c.tileShape]).toEqual([aTile, cTile]);
});

test("a tile that is asked for is kept, and its products are cut into short tasks", () => {
  const { simulation, input, multiply } = simulate();
  const a = input(16384);
  multiply(a, input(16384), { tile: 8192 });
  expect(a.tileShape).toEqual([8192, 8192]);
  expect(simulation.run().tasks).toBe(8 * 4);
});

test("an operand that is used again is uploaded once", () => {
  const { simulation, input, multiply } = simulate();
  const [a, b, squared, thin] = [input(12288), input(12288), input(12288), input(12288, 16)];
  multiply(a, b);
  multiply(a, thin);
  multiply(squared, squared);
  expect(simulation.run().devices[0].bytesIn).toBe(3 * a.byteLength + thin.byteLength);
});

describe.each([6000, 12288, 16384])("nothing of a chain at size %i returns to the host", (size) => {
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
});
