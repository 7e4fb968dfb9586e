import { ARRAY_TYPES, toHalfBits, volume } from "@millrace/base";
import type { ArrayOf, ElementType, Shape } from "@millrace/library";
import { expressionIn, type NameScope } from "./formulas.js";
import { LIMITS } from "./limits.js";
import type { JsonLocation } from "./json-location.js";
import { valueProblem } from "./numbers.js";
import { quote } from "./wording.js";

/** Flattens a number, a list or nested lists. It reports the first bad value only, since the rest tend to be alike. */
export function readInlineData(
  data: unknown,
  type: ElementType,
  location: JsonLocation,
  scope: NameScope,
): { data: ArrayOf; shape: Shape } | undefined {
  const shape: number[] = [];
  for (let first = data; Array.isArray(first); first = first[0]) shape.push(first.length);
  if (shape.length > LIMITS.axes) return location.report(`the data has more axes than the limit of ${LIMITS.axes}`);

  // The shape comes from the first rows alone. Allocating by it now would let a small ragged list ask for terabytes.
  const values: number[] = [];
  const index: number[] = [];
  const here = (): JsonLocation => index.reduce((outer, at) => outer.at(at), location);
  const valueOf = (item: unknown): number | undefined => {
    const expression = typeof item === "string" ? item : expressionIn(item);
    if (expression !== undefined) return scope.value(expression, type, here());
    const problem = valueProblem(item, type);
    return problem ? here().report(problem) : (item as number);
  };
  const collect = (item: unknown): boolean => {
    const axis = index.length;
    if (axis === shape.length) {
      const value = valueOf(item);
      if (value !== undefined) values.push(value);
      return value !== undefined;
    }
    if (!Array.isArray(item) || item.length !== shape[axis]) {
      here().report(`expected a list of ${shape[axis]} items, as long as the first, not ${quote(item)}`);
      return false;
    }
    for (index.push(0); index[axis] < item.length; index[axis]++) if (!collect(item[index[axis]])) return false;
    index.pop();
    return true;
  };
  if (!collect(data)) return undefined;

  const array = new ARRAY_TYPES[type](volume(shape));
  array.set(type === "f16" ? values.map(toHalfBits) : values);
  return { data: array, shape };
}
