import { fromHalfBits, toHalfBits, volume } from "@millrace/base";
import type { ArrayOf, ElementType, Shape } from "@millrace/library";
import { formatTable } from "./text.js";

/** The number with the fewest digits that `round` turns into `value`: 0.1, not 0.10000000149011612. */
function shortest(value: number, round: (value: number) => number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (round(candidate) === value) return candidate;
  }
  return value;
}

/** The values as people would write them. Whole numbers are kept exact. */
export function numbersOf(array: ArrayOf, type: ElementType): number[] {
  const values = type === "f16" ? Array.from(array, fromHalfBits) : [...array];
  if (type === "f64") return values;
  const round = type === "f16" ? (value: number): number => fromHalfBits(toHalfBits(value)) : Math.fround;
  return values.map((value) => (Number.isSafeInteger(value) ? value : shortest(value, round)));
}

/** A scalar or a vector takes one line. Anything else gets a line for each row, with its columns aligned. */
export function formatValues(values: readonly number[], shape: Shape): string[] {
  if (shape.length === 0) return [String(values[0])];
  if (shape.length === 1 || values.length === 0) return [`[${values.join(", ")}]`];
  const [columns, rowsInPlane] = [shape[shape.length - 1], shape[shape.length - 2]];
  const rows = Array.from({ length: volume(shape) / columns }, (_, row) =>
    values.slice(row * columns, (row + 1) * columns).map(String),
  );
  return formatTable(rows, 0).flatMap((line, row) => (row > 0 && row % rowsInPlane === 0 ? ["", line] : [line]));
}
