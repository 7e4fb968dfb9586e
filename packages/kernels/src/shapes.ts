import { MillraceError, type Shape, type TaskBuffer } from "@millrace/runtime";

export type Matrix = TaskBuffer<"f32">;

interface Shaped {
  readonly shape: Shape;
}

/** A vector counts as one column. */
export function columnsOf(matrix: Matrix): number {
  return matrix.shape[1] ?? 1;
}

/** Throws unless `holds`, saying what the kernel needs and what shapes it was given. */
export function requireShapes(holds: boolean, kernel: string, need: string, given: Record<string, Shaped>): void {
  if (holds) return;
  const shapes = Object.entries(given).map(([slot, { shape }]) => `${slot} has shape [${shape.join(", ")}]`);
  throw new MillraceError("INVALID_ARGUMENT", `${kernel} needs ${need}, but ${shapes.join(" and ")}`, { kernel });
}

export function isSquare({ shape }: Shaped): boolean {
  return shape.length === 2 && shape[0] === shape[1];
}
