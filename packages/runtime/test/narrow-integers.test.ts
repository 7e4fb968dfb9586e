import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { onEachDevice, slot } from "./support.js";

const TYPES = [
  { type: "i8", Values: Int8Array, least: -128, most: 127, word: "i32" },
  { type: "i16", Values: Int16Array, least: -32_768, most: 32_767, word: "i32" },
  { type: "u16", Values: Uint16Array, least: 0, most: 65_535, word: "u32" },
];

describe.each(TYPES)("$type", ({ type, Values, least, most, word }) => {
  const bits = 8 * Values.BYTES_PER_ELEMENT;
  // An odd length leaves the last word partly empty.
  const data = Values.of(least, most, 1, least + 1, 77, most - 1, 5, 0, 9);

  onEachDevice((newScope) => {
    test("WGSL sees words, with the first element in the lowest bits", async () => {
      const widen = defineKernel({
        name: "widen",
        buffers: { x: slot("read", type), y: slot("write", "i32") },
        gpu: {
          each: "y",
          wgsl: `y[i] = i32(extractBits(bitcast<${word}>(x[i * ${bits} / 32]), i * ${bits} % 32, ${bits}));`,
        },
      });
      const scope = newScope();
      const y = scope.buffer({ type: "i32", shape: [data.length] });
      scope.submit(widen, { x: scope.buffer({ data, type }), y });
      expect(await scope.read(y)).toEqual(Int32Array.from(data));
    });

    test("an `each` body runs once for each word of a tile, and leaves its neighbours alone", async () => {
      const invert = defineKernel({
        name: "invert",
        buffers: { x: slot("readwrite", type) },
        gpu: { each: "x", wgsl: "x[i] = ~x[i];" },
      });
      const scope = newScope();
      const x = scope.buffer({ data, type });
      scope.submit(invert, { x: x.tiles([3]).at(1) });
      expect(await scope.read(x)).toEqual(data.map((value, i) => (i >= 3 && i < 6 ? ~value : value)));
    });

    test("it is filled with any value in its range, and no other", async () => {
      const scope = newScope();
      const x = scope.buffer({ type, shape: [3], fill: least });
      scope.fill(x.tiles([1]).at(1), most);
      expect(await scope.read(x)).toEqual(Values.of(least, most, least));
      for (const value of [least - 1, most + 1, 0.5]) expect(() => scope.fill(x, value)).toThrow("cannot be filled");
    });
  });

  test("a gpu body cannot accumulate it, or see it as vectors", () => {
    const define = (x) => () => defineKernel({ name: "k", buffers: { x }, gpu: { each: "x", wgsl: "" } });
    expect(define(slot("accumulate", type))).toThrow(`buffer "x" is ${type}, but a gpu body can accumulate only`);
    expect(define({ ...slot("write", type), vector: 4 })).toThrow(`accumulated or ${type}`);
  });
});

onEachDevice((newScope, device) => {
  test("a Uint16Array is f16 unless it is said to be u16", () => {
    const data = Uint16Array.of(1);
    const types = [data, { data }, { data, type: "u16" }].map((source) => newScope().buffer(source).type);
    expect(types).toEqual(["f16", "f16", "u16"]);
    const count = defineKernel({ name: "count", buffers: { x: slot("read", "u16") }, cpu() {} });
    const scope = newScope();
    expect(() => scope.submit(count, { x: scope.buffer(data) })).toThrow('give { data, type: "u16" }');
  });

  test.runIf(device === "cpu").each(TYPES)("workers reduce $type", async ({ type, least, most }) => {
    for (const [reduce, start, expected] of [
      ["min", most, 3],
      ["max", least, 8],
      ["sum", 1, 34],
    ]) {
      const offer = defineKernel({
        name: "offer",
        buffers: { total: { ...slot("accumulate", type), reduce } },
        params: { value: "i32", operation: "u32" },
        cpu: ({ total }, { value, operation }) => {
          total[0] = [Math.min(total[0], value), Math.max(total[0], value), total[0] + value][operation];
        },
      });
      const scope = newScope();
      const total = scope.buffer({ type, shape: [1], fill: start });
      const operation = ["min", "max", "sum"].indexOf(reduce);
      for (let value = 3; value <= 8; value++) scope.submit(offer, { total }, { value, operation });
      expect((await scope.read(total))[0]).toBe(expected);
    }
  });
});
