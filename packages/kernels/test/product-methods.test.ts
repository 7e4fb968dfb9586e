import { describe, expect, test } from "vitest";
import { describeGpu } from "../../../test/support/gpu.js";
import { STAGED } from "../src/product/methods.js";
import { TERMS_IN_RUN } from "../src/product/wgsl/staged.js";
import { multiplyBlocks } from "./product-support.js";
import { firstDifference, GPU, onEachDevice, useRuntime } from "./support.js";

// The planner picks most of these only for hardware, so they are submitted directly.

async function expectExact(...args) {
  const { actual, expected } = await multiplyBlocks(...args);
  expect(firstDifference(actual, expected)).toBe(-1);
}

onEachDevice((opened) => {
  describe.each([
    [1, 300, 1],
    [1, 70, 45],
    [45, 70, 1],
    [37, 70, 29],
    [70, 2, 150],
    [150, 200, 6],
  ])("a direct product of %i×%i×%i", (...extents) => {
    test.each([
      {},
      { transposeA: true, alpha: -2, beta: 3, batch: 3 },
      { transposeB: true, slices: 3, beta: -1, margin: 1 },
      { transposeA: true, transposeB: true, slices: 2, alpha: 2 },
    ])("with %j", (settings) => expectExact(opened.runtime, undefined, extents, settings));
  });

  test("a direct product may have all its operands in one buffer", () =>
    expectExact(opened.runtime, undefined, [9, 70, 6], { shares: true, beta: 1 }));

  test("hundreds of slices are added up", () => expectExact(opened.runtime, undefined, [2, 2300, 3], { slices: 72 }));
});

describeGpu("the staged shaders", () => {
  const opened = useRuntime(GPU);

  describe.each(STAGED)("$name", (method) => {
    const odd = method.alignment ? 0 : 1;
    const [rows, columns] = [method.height + 4 + odd, method.width + 12 - odd];

    test("multiplies a batch, and then slices of a sum", async () => {
      await expectExact(opened.runtime, method, [rows, 24 + odd, columns], { alpha: -2, batch: 2 });
      await expectExact(opened.runtime, method, [rows, 88 + odd, columns], { beta: 2, slices: 3 });
    });

    test("multiplies transposed blocks of one buffer over several runs, and changes nothing else", () => {
      const settings = { transposeA: true, transposeB: true, shares: true, alpha: -1, beta: 3 };
      return expectExact(opened.runtime, method, [rows, 3 * TERMS_IN_RUN + 8 + odd, columns], settings);
    });

    test("computes the lower triangle when it is asked for no more", async () => {
      const side = 2 * Math.max(method.height, method.width) - 4;
      const { actual, expected, indexOf } = await multiplyBlocks(opened.runtime, method, [side, 8, side], {
        lower: true,
      });
      const lower = Array.from({ length: side }, (_, i) =>
        Array.from({ length: i + 1 }, (__, j) => indexOf(i, j)),
      ).flat();
      expect(lower.find((at) => actual[at] !== expected[at])).toBeUndefined();
    });
  });
});
