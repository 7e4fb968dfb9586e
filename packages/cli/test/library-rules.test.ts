import { createSimulation, defineKernel, MillraceError } from "@millrace/library";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { BUILT_INS } from "../src/graph/built-ins.js";
import { body, npy, slot } from "./support/command.js";
import { mistakesOf as mistakesOfGraph } from "./support/mistakes.js";

const SLOTS = { x: slot("read"), y: slot("readwrite") };
const VECTOR = { buffers: { ...SLOTS, x: { ...slot("read"), vector: 4 } }, gpu: { each: "y", wgsl: "" } };
const KERNELS = {
  add: { buffers: SLOTS, params: { n: { type: "u32", default: 0 }, a: { type: "f32", default: 0 } }, cpu: body("add") },
  vector: VECTOR,
  halves: { buffers: SLOTS, gpu: { wgsl: "", workgroups: ["y.length / 2"] } },
};
const BUFFERS = {
  x: { shape: [4] },
  y: { shape: [4] },
  m: { shape: [10] },
  f: { shape: [4], count: 3 },
  whole: { file: "whole.npy" },
};
const task = (kernel, x, y, more = {}) => ({ kernel, buffers: { x, y }, ...more });
const loop = (end, ...tasks) => ({ for: { i: [0, end] }, tasks });
const tile = (side, at) => ({ buffer: "m", tile: [side], at: [at] });

function mistakesOf(tasks, changes = {}) {
  const files = { "kernels.mjs": "", "whole.npy": npy("<i4", [1], Int32Array.of(1)) };
  return mistakesOfGraph({ buffers: BUFFERS, kernels: KERNELS, tasks, ...changes }, files);
}

function isRefused(submit) {
  try {
    submit();
    return false;
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    return true;
  }
}

describe("what the library refuses is reported at its place", () => {
  test.each([
    [/x: .* must be f32, but "whole" is i32; "type": "f32" beside its "file" converts it$/, task("add", "whole", "y")],
    [/buffers.x: .* multiple of 4, not 2 \(at i = 2\)$/, loop(3, task("vector", tile(4, "i"), "y"))],
    [/buffers.y: .*"f\[2\]".* overlap.* \(at i = 2\)$/, loop(3, task("add", "f[i]", "f[2]"))],
    [/buffers.y: .* overlap.* \(at i = 3\)$/, loop(5, task("add", tile(2, "i"), tile(3, 2)))],
    [/params.n: .* not -1 \(at i = 3\)$/, loop(9, task("add", "x", "y", { params: { n: { expr: "2 - i" } } }))],
    [/params.n: .* not -1$/, loop(0, task("add", "x", "y", { params: { n: -1 } }))],
    [/params.a: .* not "i"; an expression is written/, task("add", "x", "y", { params: { a: "i" } })],
    [/params.a: 1e\+39 is too large for f32$/, task("add", "x", "y", { params: { a: 1e39 } })],
    [/params.a: .* not Infinity \(at i = 0\)$/, loop(1, task("add", "x", "y", { params: { a: { expr: "1 / i" } } }))],
    [/tasks\[0\]: the workgroups of halves came to \[1.5\]/, task("halves", "x", tile(3, 0))],
  ])("%s", async (mistake, statement) => {
    expect(await mistakesOf([statement])).toEqual([expect.stringMatching(mistake)]);
  });

  test("all the mistakes of one task", async () => {
    const more = { params: { n: { expr: "0.5" }, b: 1 }, priority: "1 / 0" };
    expect(await mistakesOf([task("add", "whole", "whole", more)])).toEqual(
      [
        /buffers.x: .* must be f32/,
        /buffers.y: .* must be f32/,
        /buffers.y: .* overlap/,
        /params.n: .* not 0.5/,
        /params.b: .* unknown parameter/,
        /priority: .* not Infinity/,
      ].map((mistake) => expect.stringMatching(mistake)),
    );
  });

  test("a later repetition of a task whose kernel and other buffer have mistakes", async () => {
    const kernels = { vector: { ...VECTOR, cpu: { module: "absent.mjs" } } };
    expect(await mistakesOf([loop(3, task("vector", tile(4, "i"), "nothing"))], { kernels })).toEqual(
      [/cpu.module: /, /buffers.x: .* multiple of 4.*i = 2/, /buffers.y: unknown buffer/].map((mistake) =>
        expect.stringMatching(mistake),
      ),
    );
  });

  test("a bad value is not reported again through the default that would replace it", async () => {
    const params = { n: { type: "u32", default: 3 } };
    const kernels = { k: { buffers: SLOTS, params, gpu: { wgsl: "", workgroups: ["y.length / params.n"] } } };
    expect(await mistakesOf([task("k", "x", "y", { params: { n: -2 } })], { kernels })).toEqual([
      expect.stringMatching(/params.n: .* not -2$/),
    ]);
  });

  test("the last repetition of a long loop", async () => {
    const last = 25_000;
    const params = { n: { expr: `${last - 1} - i` } };
    expect(await mistakesOf([loop(last + 1, task("add", tile(5, 0), tile(5, 1), { params }))])).toEqual([
      expect.stringContaining(`not -1 (at i = ${last})`),
    ]);
  });
});

test("a loop is refused at the first repetition that the library refuses", async () => {
  const kernel = defineKernel({ name: "vector", ...VECTOR });
  const index = fc.tuple(fc.nat(5), fc.constantFrom(-1, 0, 0.5, 1, 2));
  const choice = fc.tuple(fc.nat(1), fc.option(fc.constantFrom(2, 4, 8), { freq: 8 }), index);
  const turns = 4;
  const outcomes = new Set();
  const property = fc.asyncProperty(fc.constantFrom(24, 30, 64), choice, choice, async (length, ...choices) => {
    const simulation = createSimulation();
    const family = [0, 1].map(() => simulation.buffer({ type: "f32", shape: [length] }));
    const first = Array.from({ length: turns }).findIndex((_, i) =>
      isRefused(() => {
        const [x, y] = choices.map(([member, side, [start, slope]]) =>
          side ? family[member].tiles([side]).at(start + slope * i) : family[member],
        );
        simulation.submit(kernel, { x, y });
      }),
    );
    const [x, y] = choices.map(([member, side, [start, slope]]) =>
      side ? { buffer: `f[${member}]`, tile: [side], at: [`${start} + ${slope} * i`] } : `f[${member}]`,
    );
    const buffers = { f: { count: 2, shape: [length] } };
    const mistakes = await mistakesOf([loop(turns, task("vector", x, y))], { buffers });
    expect([...new Set(mistakes.map((mistake) => Number(/at i = (\d)/.exec(mistake)[1])))]).toEqual(
      first < 0 ? [] : [first],
    );
    outcomes.add(first);
  });
  await fc.assert(property, { seed: 2, numRuns: 500 });
  expect(outcomes.size).toBe(turns + 1);
});

describe.each([...BUILT_INS.values()])("$name", ({ name, kernel, loopExtents }) => {
  const slots = Object.keys(kernel.buffers);
  const params = name === "array.map" ? { formula: "a" } : {};
  const typeOf = (each) => [kernel.buffers[each].type].flat()[0];

  test("is refused for the shapes that submit refuses", async () => {
    const shapes = [[], [0], [2], [3], [0, 0], [2, 0], [2, 2], [2, 3], [3, 2], [2, 2, 2]];
    const simulation = createSimulation();
    const all = slots.reduce((lists) => lists.flatMap((list) => shapes.map((each) => [...list, each])), [[]]);
    // A kernel with more than three buffers gets a sample of about a thousand.
    const combinations = all.filter((_, index) => all.length <= 1000 || index % (all.length / 1000 + 1) === 0);
    const [declared, tasks, refused] = [{}, [], []];
    for (const [index, list] of combinations.entries()) {
      const buffers = Object.fromEntries(
        slots.map((each, at) => [each, simulation.buffer({ type: typeOf(each), shape: list[at] })]),
      );
      if (isRefused(() => simulation.submit(kernel, buffers, params))) refused.push(`tasks[${index}]`);
      for (const [at, each] of slots.entries()) declared[`${each}${index}`] = { type: typeOf(each), shape: list[at] };
      tasks.push({ kernel: name, params, buffers: Object.fromEntries(slots.map((each) => [each, `${each}${index}`])) });
    }
    const mistakes = await mistakesOf(tasks, { buffers: declared });
    const places = mistakes.map((mistake) => mistake.split(":")[0]);
    if (loopExtents) expect(places).toEqual(refused.map((place) => `${place}.buffers`));
    else expect([...new Set(places.map((place) => place.split(".")[0]))]).toEqual(refused);
  });

  if (!loopExtents) return;
  test("is checked without being expanded", async () => {
    using expand = vi.spyOn(kernel, "expand");
    const given = Object.fromEntries(slots.map((each) => [each, each]));
    const declare = (type) => (each) => [each, { type: type ?? typeOf(each), shape: each === "pivots" ? [2] : [2, 2] }];
    const check = (type?) =>
      mistakesOf([{ kernel: name, buffers: given }], { buffers: Object.fromEntries(slots.map(declare(type))) });
    expect(await check()).toEqual([]);
    expect(await check("u32")).toEqual(
      slots.map((each) => expect.stringContaining(`of ${name} must be ${typeOf(each)}`)),
    );
    expect(expand).not.toHaveBeenCalled();
  });
});
