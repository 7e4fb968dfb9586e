import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { systemBlas } from "../src/cpu/blas-library.js";
import { BLAS_SIDE } from "../src/cpu/blas.js";
import { LONGEST_RUN } from "../src/cpu/product.js";
import { View } from "../src/cpu/view.js";
import { random } from "./support.js";

const hasBlas = systemBlas() !== undefined;
const hasOpenBlas = process.platform === "linux" && systemBlas()?.startsWith("libopenblas");
const TYPES = [Float32Array, Float64Array];

const below = (count) => Math.floor((random() + 0.5) * count);
const oneOf = (...choices) => choices[below(choices.length)];

function forEachEntry(view, visit) {
  for (let row = 0; row < view.rows; row++) {
    for (let column = 0; column < view.columns; column++) visit(view.index(row, column), row, column);
  }
}

/** Small whole numbers in some layout, amid NaNs that must be neither read nor written. */
function anyView(Type, rows, columns, isReversed = false) {
  if (oneOf(true, false)) return anyView(Type, columns, rows, isReversed).transposed();
  const [origin, step] = [below(3), oneOf(1, 1, 1, 1, 1, 1, 2)];
  const pitch = columns * step + below(3);
  const data = new Type(origin + rows * pitch).fill(Number.NaN);
  const view = new View(data, rows, columns, origin, pitch, step);
  forEachEntry(view, (index) => (data[index] = below(7) - 3));
  return isReversed ? view.reversed() : view;
}

function expectProduct(multiply, c, a, b, options) {
  const { alpha, beta, lower } = options;
  if (beta === 0) c.data.fill(Number.NaN);
  const expected = c.data.slice();
  multiply(c, a, b, options);
  forEachEntry(c, (index, row, column) => {
    let sum = 0;
    for (let k = 0; k < a.columns; k++) sum += a.data[a.index(row, k)] * b.data[b.index(k, column)];
    expected[index] = lower && column > row ? c.data[index] : alpha * sum + (beta === 0 ? 0 : beta * expected[index]);
  });
  const wrong = expected.findIndex((value, index) => !Object.is(value + 0, c.data[index] + 0));
  expect(wrong, `${c.rows}×${a.columns}×${c.columns} ${JSON.stringify(options)}`).toBe(-1);
}

test.runIf(process.env.CI && process.env.MILLRACE_BLAS !== "none")("CI has a BLAS, so that both ways are tested", () =>
  expect(hasBlas).toBe(true),
);

describe.each([["in WebAssembly", "none"], ...(hasBlas ? [["by the system's BLAS", systemBlas()]] : [])])(
  "a product %s",
  (_way, setting) => {
    let multiply;
    beforeAll(async () => {
      vi.stubEnv("MILLRACE_BLAS", setting);
      vi.resetModules();
      ({ multiply } = await import("../src/cpu/product.js"));
    });
    afterAll(() => vi.unstubAllEnvs());

    function expectAnyProduct(rows, inner, columns, spoil = () => {}) {
      const [Type, isReversed] = [oneOf(...TYPES), oneOf(false, false, true)];
      const c = anyView(Type, rows, columns, isReversed);
      const a = anyView(Type, rows, inner, oneOf(isReversed, isReversed, isReversed, !isReversed));
      const b = anyView(Type, inner, columns, isReversed);
      spoil(a, b);
      expectProduct(multiply, c, a, b, {
        alpha: oneOf(1, -1, 0.5, 0),
        beta: oneOf(0, 1, -2),
        lower: oneOf(false, true),
      });
    }

    test("is exact on whole numbers, in any shape and layout", () => {
      const extent = () => oneOf(0, 1, 1, 2, 3, 5, 8, 17, 19, 40);
      for (let round = 0; round < 1000; round++) expectAnyProduct(extent(), extent(), extent());
    });

    test("is exact across its blocks and runs", () => {
      const [wide, long] = [BLAS_SIDE + 3, 2 * LONGEST_RUN + 5];
      const shapes = [
        [wide, 3, 5],
        [3, 2, wide],
        [wide, 9, 1],
        [1, 9, wide],
        [300, 4, 290],
        [5, long, 6],
        [18, long, 1],
        [1, long, 1],
      ];
      for (let round = 0; round < 8; round++) for (const shape of shapes) expectAnyProduct(...shape);
      const [c, a] = [View.of(new Float32Array(wide * wide), [wide, wide]), anyView(Float32Array, wide, 2)];
      expectProduct(multiply, c, a, a.transposed(), { alpha: -1, beta: 1, lower: true });
    });

    test("lets NaN and infinities through, even where they meet a zero", () => {
      const spoil = (...views) => {
        for (const view of views)
          view.data[view.index(below(view.rows), below(view.columns))] = oneOf(Number.NaN, Infinity, -Infinity, 0);
      };
      const extent = () => oneOf(1, 2, 9, 33);
      for (let round = 0; round < 400; round++) expectAnyProduct(extent(), extent(), extent(), spoil);
    });

    test.each([
      [1, 1],
      [4, 1],
      [3, 3],
    ])("keeps a sum of a million positive terms accurate, for %i×%i results", (rows, columns) => {
      const inner = 2 ** 20;
      const [a, b] = [rows, columns].map((count) => new Float32Array(count * inner).map(() => random() + 0.5));
      const c = new Float32Array(rows * columns);
      multiply(View.of(c, [rows, columns]), View.of(a, [rows, inner]), View.of(b, [inner, columns]));
      let exact = 0;
      for (let k = 0; k < inner; k++) exact += a[k] * b[k * columns];
      expect(Math.abs(c[0] / exact - 1)).toBeLessThan(2 ** -22);
    });
  },
);

describe("workers", () => {
  const PROGRAM = fileURLToPath(new URL("blas-program.mjs", import.meta.url));

  function run(scenario, env = {}) {
    const { stdout, stderr, status } = spawnSync(process.execPath, [PROGRAM, scenario], {
      encoding: "utf8",
      env: { ...process.env, ...env },
      timeout: 50_000,
    });
    expect({ stderr, status }).toEqual({ stderr: "", status: 0 });
    return stdout.trim();
  }

  test.runIf(hasOpenBlas)("start no threads for the BLAS, and keep their processors", () => {
    expect(run("threads", { OPENBLAS_NUM_THREADS: "8" })).toBe("0 more threads, same processors");
  });

  test.runIf(hasBlas)("share the BLAS, and go on after one of them is terminated in it", () => {
    expect(run("timeout")).toBe("TIMEOUT, then right, right");
  });

  test.runIf(hasOpenBlas && /\bavx2\b/.test(readFileSync("/proc/cpuinfo", "utf8")))(
    "correct an OpenBLAS that does not know the processor, but not a user's choice",
    () => {
      expect(run("unknownProcessor", { OPENBLAS_CORETYPE: "Prescott" })).toMatch(/^(SkylakeX|Haswell)$/);
      expect(run("core", { OPENBLAS_CORETYPE: "Prescott" })).toBe("Prescott");
    },
  );

  test("use WebAssembly without koffi", () => {
    expect(run("product", { MILLRACE_NO_KOFFI: "1", MILLRACE_BLAS: "" })).toBe("right");
  });

  test.each([
    [
      { MILLRACE_BLAS: "/no/such/blas.so" },
      /MILLRACE_BLAS is "\/no\/such\/blas.so", which cannot be used: .+ or "none"/,
    ],
    [{ MILLRACE_BLAS: "blas.so", MILLRACE_NO_KOFFI: "1" }, /koffi is needed, and did not load/],
    ...(process.platform === "linux" ? [[{ MILLRACE_BLAS: "libm.so.6" }, /it has no cblas_sgemm/]] : []),
  ])("fail their tasks under %o, and say why", (env, message) => expect(run("product", env)).toMatch(message));
});
