import { ARRAY_TYPES, toHalfBits, volume } from "@millrace/base";
import { fitTest, misfit } from "@millrace/formats";
import type { ArrayOf, ElementType, ParamType, Shape } from "@millrace/library";
import { LIMITS } from "./limits.js";
import type { JsonLocation } from "./json-location.js";
import { quote } from "./wording.js";

/** Why `type` cannot hold a value from a graph file, if it cannot. JSON has no infinity, so one is an overflow. */
export function valueProblem(value: unknown, type: ElementType): string | undefined {
  if (typeof value !== "number") return `expected a number, not ${quote(value)}`;
  if (!Number.isFinite(value)) return `expected a finite number, not ${value}`;
  return fitTest(type)(value) ? undefined : `${value} ${misfit(type)}`;
}

/**
 * The library takes any number for a float parameter. In a graph file, one that is not finite as that type comes from
 * an overflow or a division by zero, so it is a mistake.
 */
export function overflowProblem(value: unknown, type: ParamType): string | undefined {
  return typeof value === "number" && (type === "f32" || type === "f64") ? valueProblem(value, type) : undefined;
}

/** Flattens a number, a list or nested lists. It reports the first bad value only, since the rest tend to be alike. */
export function readInlineData(
  data: unknown,
  type: ElementType,
  location: JsonLocation,
): { data: ArrayOf; shape: Shape } | undefined {
  const shape: number[] = [];
  for (let first = data; Array.isArray(first); first = first[0]) shape.push(first.length);
  if (shape.length > LIMITS.axes) return location.report(`the data has more axes than the limit of ${LIMITS.axes}`);

  // The shape comes from the first rows alone. Allocating by it now would let a small ragged list ask for terabytes.
  const values: number[] = [];
  const index: number[] = [];
  const collect = (item: unknown): string | undefined => {
    const axis = index.length;
    if (axis === shape.length) {
      values.push(item as number);
      return valueProblem(item, type);
    }
    if (!Array.isArray(item) || item.length !== shape[axis]) {
      return `expected a list of ${shape[axis]} items, as long as the first, not ${quote(item)}`;
    }
    for (index.push(0); index[axis] < item.length; index[axis]++) {
      const problem = collect(item[index[axis]]);
      if (problem) return problem;
    }
    index.pop();
    return undefined;
  };
  const problem = collect(data);
  if (problem) return index.reduce((outer, at) => outer.at(at), location).report(problem);

  const array = new ARRAY_TYPES[type](volume(shape));
  array.set(type === "f16" ? values.map(toHalfBits) : values);
  return { data: array, shape };
}
