import { MillraceError, type Shape } from "@millrace/runtime";

interface Shaped {
  readonly shape: Shape;
}

export const FLOATS = ["f32", "f64"] as const;

/** Throws unless `holds`, saying what the kernel needs and what shapes it was given. */
export function requireShapes(holds: boolean, kernel: string, need: string, given: Record<string, Shaped>): void {
  if (holds) return;
  const shapes = Object.entries(given).map(([slot, { shape }]) => `${slot} has shape [${shape.join(", ")}]`);
  throw new MillraceError("INVALID_ARGUMENT", `${kernel} needs ${need}, but ${shapes.join(" and ")}`, { kernel });
}

export function isSquare({ shape }: Shaped): boolean {
  return shape.length === 2 && shape[0] === shape[1];
}

/** Throws unless the buffers all have the same element type. */
export function requireOneType(kernel: string, buffers: Record<string, { readonly type: string }>): void {
  let first: string | undefined;
  for (const slot in buffers) {
    if (buffers[slot].type === (first ??= buffers[slot].type)) continue;
    const types = Object.entries(buffers).map(([name, { type }]) => `${name} is ${type}`);
    throw new MillraceError("INVALID_ARGUMENT", `${kernel} needs one element type, but ${types.join(" and ")}`, {
      kernel,
    });
  }
}
