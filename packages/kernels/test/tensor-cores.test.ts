import { describe, expect, test } from "vitest";
import { Block } from "../src/block.js";
import { summariseDevices } from "../src/device-summary.js";
import { STAGED, TENSOR } from "../src/product/methods.js";
import { FEWEST_TENSOR_TERMS } from "../src/product/plan.js";
import { TERMS_IN_RUN } from "../src/product/wgsl/staged.js";
import { hasCard, multiplyBlocks, openCard, submitBy } from "./product-support.js";
import { firstDifference, random } from "./support.js";

const [SINGLES, DOUBLES] = TENSOR;

/** Skips the test on a real card that lacks the method's instructions. */
async function openFor(method, type, { skip }) {
  const runtime = await openCard();
  skip(!method.suits(summariseDevices(runtime.devices, type)), "the card has no such tensor cores");
  return runtime;
}

describe.each([
  ["f32", SINGLES],
  ["f64", DOUBLES],
])("in %s", (type, method) => {
  const EVERY_FORM = [false, true].flatMap((transposeA) =>
    [false, true].flatMap((transposeB) => [
      [[388, 1080, 260], { transposeA, transposeB, beta: 2 }],
      [[259, 1077, 141], { transposeA, transposeB, alpha: 3, slices: 2 }],
    ]),
  );

  test.for([
    [[132, 40, 12], { alpha: -2 }],
    [[9, 35, 131], { transposeA: true, transposeB: true, shares: true, beta: 3, margin: 1 }],
    [[12, 40, 8], { transposeB: true, slices: 2 }],
    ...(hasCard ? [...EVERY_FORM, [[1300, 64, 270], { batch: 2 }]] : []),
  ])("tensor cores multiply %j with %j", { timeout: 120_000 }, async ([extents, settings], context) => {
    const { actual, expected } = await multiplyBlocks(await openFor(method, type, context), method, extents, {
      type,
      ...settings,
    });
    expect(firstDifference(actual, expected)).toBe(-1);
  });
});

const signed = () => 2 * random();
const positive = () => random() + 0.5;
const spread = (decades) => 10 ** (decades * random());

/** The entries of `a` in row `i`, and of `b` in column `j`, at term `k`. Each kind gets 16 rows and 16 columns. */
const SPLITTABLE = {
  "signed values": [signed, signed],
  "positive values": [positive, positive],
  "rows from 1e-30 to 1e30": [(i) => (1 + positive()) * 10 ** (4 * i - 30), signed],
  "columns from 1e-30 to 1e30": [signed, (j) => (1 + positive()) * 10 ** (4 * j - 30)],
  "wide ranges within rows and columns": [() => signed() * spread(12), () => signed() * spread(12)],
  "one term that outweighs the rest": [(i, k) => (k === i ? 1 + positive() : 1e-5 * positive()), positive],
  cancellation: [(i, k) => (k % 2 ? -1 : 1) * (1 + 1e-6 * signed()), (j, k) => 1 + Math.sin(j + (k >> 1))],
  "sums that are nearly subnormal": [() => 1e-19 * signed(), () => 1e-18 * signed()],
};
const LINES = 16;

function linesOf(entries, inner) {
  return Float32Array.from({ length: entries.length * LINES * inner }, (_, at) => {
    const line = Math.floor(at / inner);
    return entries[Math.floor(line / LINES)](line % LINES, at % inner);
  });
}

/** a·bᵀ for rows of this length, on tensor cores or by a plain kernel. */
async function multiplied(runtime, method, a, b, inner) {
  const [left, right] = [a, b].map((data) => runtime.buffer({ data, shape: [data.length / inner, inner] }));
  const c = runtime.buffer({ type: "f32", shape: [left.shape[0], right.shape[0]] });
  submitBy(runtime, method, [Block.of(c), Block.of(left), Block.of(right, true)]);
  return runtime.read(c);
}

/** The largest error of any entry as a share of that entry of |a|·|b|, in units of f32's rounding. */
function largestError(c, a, b, inner) {
  const columns = b.length / inner;
  return c.reduce((largest, value, at) => {
    let [exact, scale] = [0, 0];
    for (let k = 0; k < inner; k++) {
      const term = a[Math.floor(at / columns) * inner + k] * b[(at % columns) * inner + k];
      [exact, scale] = [exact + term, scale + Math.abs(term)];
    }
    return Math.max(largest, (2 ** 24 * Math.abs(value - exact)) / scale);
  }, 0);
}

describe("the split product", { timeout: 120_000 }, () => {
  describe.each(hasCard ? [FEWEST_TENSOR_TERMS, 1000, 16_384] : [FEWEST_TENSOR_TERMS])("over %i terms", (inner) => {
    test.for(Object.keys(SPLITTABLE))("is at least as accurate as plain f32 for %s", async (kind, context) => {
      const runtime = await openFor(SINGLES, "f32", context);
      const [a, b] = SPLITTABLE[kind].map((entry) => linesOf([entry], inner));
      const [split, plain] = [
        await multiplied(runtime, SINGLES, a, b, inner),
        await multiplied(runtime, STAGED[0], a, b, inner),
      ];
      expect(split).not.toEqual(plain);
      expect(largestError(split, a, b, inner)).toBeLessThan(Math.max(1, largestError(plain, a, b, inner)));
    });
  });

  test("keeps every bit through the identity, over more than one run", async (context) => {
    const inner = TERMS_IN_RUN + 9;
    const placeOf = (j) => (j * 104) % inner;
    const [a, b] = [() => signed() * spread(50), (j, k) => Number(k === placeOf(j))].map((entry) =>
      linesOf([entry], inner),
    );
    const c = await multiplied(await openFor(SINGLES, "f32", context), SINGLES, a, b, inner);
    expect(c).toEqual(c.map((_, at) => a[Math.floor(at / LINES) * inner + placeOf(at % LINES)]));
  });

  test.for([
    ["NaN and infinities in a", [NaN, Infinity, -Infinity], [2, 0.5, 0]],
    ["NaN and infinities in b", [3, 0, -1], [Infinity, NaN, -Infinity]],
    ["a value that rounds up to an infinity", [3.4e38], [0.3]],
    ["a product whose high parts overflow", [(2 - 2 ** -10) * 2 ** 63], [2 ** 64]],
    ["values whose low parts are too small", [1.2345678e-37, 1e-44], [1e30, 3e37]],
  ])("gives plain f32's results for %s", async ([, inA, inB], context) => {
    const inner = 40;
    // Each special value meets each of the other operand's, and all other terms are zero.
    const [a, b] = [inA, inB].map((values) => linesOf([(line, k) => (k === 37 ? (values[line] ?? 1) : 0)], inner));
    const c = await multiplied(await openFor(SINGLES, "f32", context), SINGLES, a, b, inner);
    expect(c).toEqual(c.map((_, at) => 0 + a[Math.floor(at / LINES) * inner + 37] * b[(at % LINES) * inner + 37]));
  });
});
