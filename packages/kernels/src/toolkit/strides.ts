import type { Shape } from "@millrace/runtime";
import type { Writing } from "./shader-pass.js";

/** Several arrays as they are walked over one shape: for each, how far a step along each axis goes in it. */
export interface Walk {
  readonly shape: Shape;
  readonly strides: readonly (readonly number[])[];
}

/** The strides of a row-major array that is broadcast to `rank` axes. */
export function stridesOf(shape: Shape, rank = shape.length): number[] {
  const strides: number[] = [];
  for (let axis = shape.length - 1, stride = 1; strides.length < rank; stride *= shape[axis--])
    strides.unshift(axis >= 0 && shape[axis] > 1 ? stride : 0);
  return strides;
}

/** Drops the axes of extent 1, and joins neighbours that every array walks as one. Each axis costs a shader a division. */
export function collapse(walk: Walk): Walk {
  const shape: number[] = [];
  const strides = walk.strides.map((): number[] => []);
  for (const [axis, extent] of walk.shape.entries()) {
    if (extent === 1) continue;
    const joins = shape.length > 0 && strides.every((own, at) => own.at(-1) === walk.strides[at][axis] * extent);
    const place = shape.length - Number(joins);
    shape[place] = (shape[place] ?? 1) * extent;
    strides.forEach((own, at) => (own[place] = walk.strides[at][axis]));
  }
  return { shape, strides };
}

/** Statements that take a row-major index apart into `at0`, `at1` and so on. */
export function coordinates(index: string, shape: Shape, { given }: Writing): string {
  if (shape.length === 0) return "";
  const steps = shape.slice(1).map((extent, before) => {
    const [axis, size] = [before + 1, given(extent)];
    return `let rest${before} = rest${axis} / ${size}; let at${axis} = rest${axis} - rest${before} * ${size};`;
  });
  return `let rest${shape.length - 1} = ${index}; ${steps.reverse().join(" ")} let at0 = rest0;`;
}

/** The index that those coordinates have in an array with these strides. */
export function offset(strides: readonly number[], { given }: Writing): string {
  return strides.flatMap((stride, axis) => (stride === 0 ? [] : `at${axis} * ${given(stride)}`)).join(" + ") || "0u";
}
