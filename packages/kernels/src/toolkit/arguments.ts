import { type BufferDescription, type ElementType, MillraceError, type Shape } from "@millrace/runtime";

export type Described = Omit<BufferDescription, "tile">;

/** The highest position along an axis that an `i32` holds. */
const HIGHEST_INDEX = 2 ** 31 - 1;

/** JSON lets it be `true` or `false` as well as 1 or 0. */
export const FLAG = { type: "json", default: false } as const;
export const AXIS = { type: "i32", default: -1 } as const;
export const AXES = { type: "json", default: null } as const;

export function refusal(kernel: string, reason: string): MillraceError {
  return new MillraceError("INVALID_ARGUMENT", `${kernel} ${reason}`, { kernel });
}

export function listed(shape: Shape): string {
  return `[${shape.join(", ")}]`;
}

export function isSameShape(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((extent, axis) => extent === b[axis]);
}

export function volume(shape: Shape): number {
  return shape.reduce((product, extent) => product * extent, 1);
}

export function flagOf(kernel: string, name: string, value: unknown): boolean {
  if (typeof value === "boolean" || value === 0 || value === 1) return Boolean(value);
  throw refusal(kernel, `needs ${name} to be true or false, or 1 or 0, not ${JSON.stringify(value)}`);
}

export function choiceOf<T extends string>(kernel: string, name: string, value: string, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw refusal(kernel, `needs ${name} to be one of ${choices.join(", ")}, not ${JSON.stringify(value)}`);
}

/** A negative axis counts back from the end. */
export function axisOf(kernel: string, axis: unknown, { shape }: Described): number {
  const rank = shape.length;
  if (typeof axis === "number" && Number.isInteger(axis) && axis >= -rank && axis < rank) return (axis + rank) % rank;
  throw refusal(kernel, `has no axis ${JSON.stringify(axis)} to work on, since x has shape ${listed(shape)}`);
}

export function axesOf(kernel: string, axes: unknown, x: Described): number[] {
  if (Array.isArray(axes)) return axes.map((axis) => axisOf(kernel, axis, x));
  throw refusal(kernel, `needs axes to be a list of whole numbers, not ${JSON.stringify(axes)}`);
}

export function requireIndexable(kernel: string, length: number): void {
  if (length > HIGHEST_INDEX) throw refusal(kernel, `takes an axis of up to ${HIGHEST_INDEX} elements, not ${length}`);
}

/** The type of a result: that of its buffer if it was given, and otherwise the first that it may have. */
export function resultType<T extends ElementType>(kernel: string, y: Described | undefined, allowed: readonly T[]): T {
  if (y === undefined || allowed.includes(y.type as T)) return (y?.type ?? allowed[0]) as T;
  throw refusal(kernel, `needs y to be ${[...new Set(allowed)].join(" or ")} here, but "${y.name}" is ${y.type}`);
}
