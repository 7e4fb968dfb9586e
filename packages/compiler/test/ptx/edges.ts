import { constant } from "../../src/ir/evaluate.js";
import type { ScalarType } from "../../src/ir/ir.js";

const INTEGERS = [0, 1, 2, 7, 31, 32, 33, 2049, 0x7c00, 0x8001, 65_520, 2 ** 24 + 1, 0x7f80_0000, 2 ** 31 - 1, 2 ** 31];
const FLOATS = [0, 0.1, 0.5, 1, 1 + 2 ** -11 + 2 ** -40, 1.5, 2, 2.5, 3, 50, 1000, 2 ** 31, 2 ** 32, Infinity, NaN];
/** The least and the greatest number of each type, and its least normal one. */
const EXTREMES = {
  f16: [2 ** -24, 2 ** -14, 65_504],
  f32: [2 ** -149, 2 ** -126, 2 ** 128 - 2 ** 104, 65_519, 65_520],
  f64: [Number.MIN_VALUE, 2 ** -1022, Number.MAX_VALUE, 2 ** -150, 2 ** 128],
};

export function edgesOf(type: ScalarType): number[] {
  if (type === "bool") return [0, 1];
  const magnitudes = type === "i32" || type === "u32" ? INTEGERS : [...FLOATS, ...EXTREMES[type]];
  return [...new Set(magnitudes.map((value) => constant(type, value).value))].flatMap((value) => [
    value,
    constant(type, -value).value,
  ]);
}

/** Every combination of edge values. Of three operands, it takes a spread of them. */
export function edgeRows(types: readonly ScalarType[]): number[][] {
  const rows = types.reduce<number[][]>(
    (all, type) => all.flatMap((row) => edgesOf(type).map((x) => [...row, x])),
    [[]],
  );
  return types.length < 3 ? rows : rows.filter((_, index) => index % (rows.length > 4000 ? 37 : 1) === 0);
}
