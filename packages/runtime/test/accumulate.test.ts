import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { allGpus } from "../../../test/support/gpu.js";
import { Random } from "./schedules/random.js";
import { BOTH, CPU, describeGpu, GPU, list, onEachDevice, open, share, slot, times } from "./support.js";

// What `accumulate_NAME` computes. Groups, partials and their order are in reductions.test.ts.

const SCATTER = "accumulate_y(cell[i], x[i]);";
const FORMS = {
  "an each body": { each: "x", wgsl: SCATTER },
  "a whole shader": {
    workgroups: ["ceil(x.length / 64)"],
    wgsl: `@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      let i = id.x;
      if (i < arrayLength(&x)) { ${SCATTER} }
    }`,
  },
};
const ON_CPU = {
  sum: ({ x, cell, y }) => x.forEach((value, i) => (y[cell[i]] += value)),
  min: ({ x, cell, y }) => x.forEach((value, i) => (y[cell[i]] = Math.min(y[cell[i]], value))),
  max: ({ x, cell, y }) => x.forEach((value, i) => (y[cell[i]] = Math.max(y[cell[i]], value))),
};

function scatter(reduce, type = "f32", gpu = FORMS["an each body"], cpu?) {
  const buffers = { x: slot("read", type), cell: slot("read", "u32"), y: slot("accumulate", type, { reduce }) };
  return defineKernel({ name: reduce, buffers, cpu, gpu });
}

function reduced(scope, kernel, start, values, cells = new Uint32Array(values.length)) {
  const y = scope.buffer(start);
  scope.submit(kernel, { x: scope.buffer(values), cell: scope.buffer(cells), y });
  return list(scope, y);
}

/** The largest relative error. */
const errorOf = (actual, exact) =>
  Math.max(...actual.map((sum, at) => (sum === exact[at] ? 0 : Math.abs(sum / exact[at] - 1))));
/** Two roundings of an f32. */
const ROUNDING = 2 ** -22;

/** Every f32 is a whole number of 2^-149, so integers give the exact sums. */
function exactSums(count, values, cells) {
  const sums = times(count, () => 0n);
  values.forEach((value, i) => (sums[cells[i]] += BigInt(value * 2 ** 149)));
  return sums.map((sum) => Number(sum) / 2 ** 149);
}

onEachDevice((newScope) => {
  const total = (wgsl, header?) =>
    defineKernel({
      name: "total",
      buffers: { x: slot("read", "f32"), y: slot("accumulate", "f32") },
      gpu: { each: "x", wgsl, header },
    });

  async function totalOf(kernel, length, fill, cells = 1) {
    const scope = newScope();
    const y = scope.buffer({ type: "f32", shape: [cells] });
    scope.submit(kernel, { x: scope.buffer({ type: "f32", shape: [length], fill }), y });
    return list(scope, y);
  }

  test("f32 sums do not drift with their length", async () => {
    const kernel = total("accumulate_y(0, x[i]);");
    expect(await totalOf(kernel, 20e6, 1)).toEqual([20e6]);
    expect(errorOf(await totalOf(kernel, 4e6, 0.1), [4e6 * Math.fround(0.1)])).toBeLessThan(ROUNDING);
    expect(await totalOf(kernel, 0, 1)).toEqual([0]);
  });

  test("f32 sums do not drift when one invocation makes many, in turn to several cells", async () => {
    const kernel = total("for (var j = 0u; j < 30000u; j++) { accumulate_y(j % 3u, x[i]); }");
    const exact = 10_000 * 70 * Math.fround(0.1);
    expect(errorOf(await totalOf(kernel, 70, 0.1, 3), [exact, exact, exact])).toBeLessThan(ROUNDING);
  });

  test("f32 sums into cells that are literals are exact, whatever an invocation meets in turn", async () => {
    const random = new Random(1);
    const draw = () => (random.word() / 2 ** 31 - 1) * 2 ** random.between(-40, 40);
    const half = Array.from(Float32Array.from({ length: 3000 }, draw));
    const kernel = total(`for (var j = i; j < arrayLength(&x) && i < 7u; j += 7u) {
      accumulate_y(0, x[j]); accumulate_y(1u, x[j] * 1.1); accumulate_y(2, x[j]);
    }`);
    const sums = async (values) => {
      const scope = newScope();
      const y = scope.buffer(new Float32Array(2));
      scope.submit(kernel, { x: scope.buffer(Float32Array.from(values)), y });
      return list(scope, y);
    };
    const tiny = 2 ** -90;
    expect(await sums([...half, tiny, ...half.map((value) => -value)])).toEqual([tiny, tiny * Math.fround(1.1)]);
    expect(await sums([...times(21, () => 3e38), 1, ...times(21, () => -3e38)])).toEqual([1, Math.fround(1.1)]);
    expect(await sums([...half, -Infinity, ...half])).toEqual([-Infinity, -Infinity]);
    expect(await sums([Infinity, ...half, -Infinity])).toEqual([NaN, NaN]);
  });

  test("f32 sums leave a body's private variables fresh for each index", async () => {
    const kernel = total("calls += x[i]; accumulate_y(0, calls);", "var<private> calls: f32;");
    expect(await totalOf(kernel, 1_200_000, 1)).toEqual([1_200_000]);
  });

  test("f32 sums leave a body all of the workgroup's memory, if it uses any", async () => {
    const header = "var<workgroup> table: array<f32, 8000>;";
    expect(await totalOf(total("table[i] = x[i]; accumulate_y(0, table[i]);", header), 1000, 1)).toEqual([1000]);
  });

  test("f32 sums ignore an index beyond the buffer, as the CPU does", async () => {
    expect(await totalOf(total("accumulate_y(i, x[i]);"), 5000, 1, 2)).toEqual([1, 1]);
  });

  test("f32 sums are close in cells beyond the 4,096 that are exact", async () => {
    const sums = await totalOf(total("accumulate_y(4095u + i % 3u, x[i]);"), 600_000, 0.1, 5000);
    expect(errorOf(sums.slice(4095, 4098), [2e4, 2e4, 2e4])).toBeLessThan(1e-4);
  });

  test("f32 sums keep several buffers apart, whatever they are called", async () => {
    const names = { select: "sum", min: "min", max: "max", any: "sum" };
    const kernel = defineKernel({
      name: "statistics",
      buffers: {
        x: slot("read", "f32"),
        ...Object.fromEntries(
          Object.entries(names).map(([name, reduce]) => [name, slot("accumulate", "f32", { reduce })]),
        ),
      },
      gpu: {
        each: "x",
        wgsl: "accumulate_select(0, x[i]); accumulate_min(0, x[i]); accumulate_max(0, x[i]); accumulate_any(0, 1.0);",
      },
    });
    const scope = newScope();
    const results = Object.fromEntries(Object.keys(names).map((name) => [name, scope.buffer(Float32Array.of(5))]));
    const x = scope.buffer(Float32Array.from({ length: 1000 }, (_, i) => i));
    times(2, () => scope.submit(kernel, { x, ...results }));
    const values = await Promise.all(Object.values(results).map((buffer) => list(scope, buffer)));
    expect(values.flat()).toEqual([999_005, 0, 999, 2005]);
  });

  test.for([
    [[1, Infinity, Infinity], Infinity],
    [[-Infinity, 1], -Infinity],
    [[Infinity, 1, -Infinity], NaN],
    [[1, NaN, 2], NaN],
    [[3e38, 3e38], Infinity],
    [[3e38, 3e38, -3e38, -3e38, 0.5], 0.5],
    [[1, 2 ** -70, 1, -2], 2 ** -70],
    [[1e30, 2 ** -100, -1e30], 2 ** -100],
    [[2 ** 120, 2 ** 60, 1, 2 ** -60, 2 ** -120, -(2 ** 120), -1, -(2 ** 60), -(2 ** -60)], 2 ** -120],
  ])("the f32 sum of %j is %d", async ([values, sum]) => {
    expect(await reduced(newScope(), scatter("sum"), Float32Array.of(0), Float32Array.from(values))).toEqual([sum]);
  });
});

describe("on every device", () => {
  describe.for([CPU, ...allGpus.map((adapter) => ({ gpus: [adapter], workers: 0 }))])(
    "with the GPUs $gpus",
    (options) => {
      const newScope = share(options);

      test.for(Object.keys(FORMS))("%s sums values of any sign and size exactly", async (form) => {
        const kernel = scatter("sum", "f32", FORMS[form]);
        for (const [seed, count] of [1, 2, 33, 256, 1025, 4096].entries()) {
          const random = new Random(seed);
          const [least, most] = random.pick([
            [-100, 100],
            [-3, 3],
            [5, 20],
          ]);
          const draw = () => (random.word() / 2 ** 31 - 1) * 2 ** random.between(least, most);
          const values = Float32Array.from({ length: 40_000 }, draw);
          const cells = Uint32Array.from(values, () => (random.chance(0.3) ? 0 : random.between(0, count - 1)));
          const sums = await reduced(newScope(), kernel, new Float32Array(count), values, cells);
          expect(errorOf(sums, exactSums(count, values, cells)), `${count} cells`).toBeLessThan(ROUNDING);
        }
      });

      const others = [Int32Array, Uint32Array, Float32Array].flatMap((Type) =>
        Object.keys(ON_CPU).flatMap((reduce) => (Type === Float32Array && reduce === "sum" ? [] : [{ Type, reduce }])),
      );
      test.for(others)("the $reduce of random bits in a $Type.name is the CPU's", async ({ Type, reduce }) => {
        const type = `${Type.name[0].toLowerCase()}32`;
        for (const [at, gpu] of Object.values(FORMS).entries()) {
          const random = new Random(at);
          const [y, x] = [3000, 20_000].map((length) => new Type(random.words(length).buffer));
          const cell = Uint32Array.from(x, () => random.between(0, random.pick([2, y.length - 1])));
          const actual = await reduced(newScope(), scatter(reduce, type, gpu), y, x, cell);
          ON_CPU[reduce]({ x, cell, y });
          expect(actual).toEqual([...y]);
        }
      });
    },
  );
});

describe.for([
  ["min", "with"],
  ["max", "with"],
  ["min", "without"],
  ["max", "without"],
])("a NaN comes through %s, %s a cpu body", ([reduce, presence]) => {
  const kernel = scatter(reduce, "f32", undefined, presence === "with" ? ON_CPU[reduce] : undefined);

  onEachDevice((newScope) => {
    test("from the values, from the earlier value, and in its own cell only", async () => {
      const [values, cells] = [Float32Array.of(3, NaN, 7, 1, 2, 0), Uint32Array.of(0, 0, 0, 1, 2, 3)];
      const result = await reduced(newScope(), kernel, Float32Array.of(5, NaN, 2, -0), values, cells);
      expect(result).toEqual([NaN, NaN, 2, reduce === "min" ? -0 : 0]);
    });
  });

  describeGpu("a merge", () => {
    test.for([
      ["on a GPU", { gpus: [GPU.gpus[0], GPU.gpus[0]], workers: 0 }, ["gpu0", "gpu1"]],
      ["of a GPU's partial and a worker's", BOTH, ["gpu0", "cpu"]],
    ])("%s, whichever holds it", async ([, options, places]) => {
      const runtime = await open(options);
      const y = runtime.buffer(Float32Array.of(5, 5, 5));
      const cell = runtime.buffer(Uint32Array.of(0, 1, 2));
      for (const [at, values] of [Float32Array.of(NaN, 1, 4), Float32Array.of(9, NaN, 6)].entries())
        runtime.submit(kernel, { x: runtime.buffer(values), cell, y }, {}, { on: places[at] });
      expect(await list(runtime, y)).toEqual([NaN, NaN, reduce === "min" ? 4 : 6]);
    });
  });
});
