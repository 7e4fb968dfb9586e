import { type Box, checkInteger, checkIntegers, checkOneOf, invalid, type Shape, show, volume } from "@millrace/base";

// The rules for the shapes of buffers and tiles, which real buffers and `checkTask` share. They are applied to millions
// of tasks, so they allocate nothing unless they throw.

const MAX_RANK = 32;
/** A petabyte of the widest type, which keeps every byte offset exact in a double. */
const MAX_LENGTH = 2 ** 47;
/** A halo that wraps takes a copy for each image of the buffer that it meets. */
const MAX_WRAPPED_IMAGES = 65_536;

function isIntegerList(value: unknown, least: number): value is Shape {
  if (!Array.isArray(value)) return false;
  for (let index = 0; index < value.length; index++) {
    if (!Number.isSafeInteger(value[index]) || value[index] < least) return false;
  }
  return true;
}

export function checkBufferShape(given: unknown): asserts given is Shape {
  const shape = isIntegerList(given, 0) ? given : checkIntegers(given, 0, "a buffer's shape");
  if (shape.length > MAX_RANK) throw invalid(`a buffer has at most ${MAX_RANK} dimensions, not ${shape.length}`);
  if (volume(shape) > MAX_LENGTH)
    throw invalid(`a buffer has at most 2^47 elements, and [${shape.join(", ")}] has more`);
}

interface Whole {
  readonly name: string;
  readonly shape: Shape;
}

export function checkTileShape({ name, shape }: Whole, tileShape: unknown): void {
  if (isIntegerList(tileShape, 1) && tileShape.length === shape.length) return;
  checkIntegers(tileShape, 1, `the tile shape of "${name}"`, shape.length);
}

export function checkTileIndex({ name, shape }: Whole, tileShape: Shape, at: readonly number[]): void {
  if (at.length !== shape.length) throw invalid(`a tile of "${name}" takes ${shape.length} indices, not ${at.length}`);
  for (let axis = 0; axis < shape.length; axis++) {
    const last = Math.ceil(shape[axis] / tileShape[axis]) - 1;
    if (Number.isInteger(at[axis]) && at[axis] >= 0 && at[axis] <= last) continue;
    checkInteger(at[axis], 0, last, `index ${axis} of a tile of "${name}"`);
  }
}

export function checkEdge({ name }: Whole, halo: unknown, edge: unknown): void {
  if (edge === undefined) return;
  checkOneOf(edge, ["zero", "clamp", "wrap"], `the edge of the tiles of "${name}"`);
  if (halo === undefined) throw invalid(`the tiles of "${name}" have an edge, which means nothing without a halo`);
}

/** The halo's width along each axis. */
export function widthsOf({ shape }: Whole, halo: number | readonly number[]): readonly number[] {
  return typeof halo === "number" ? shape.map(() => halo) : [...halo];
}

export function checkHalo(whole: Whole, tileShape: Shape, halo: unknown, edge: unknown): void {
  if (halo === undefined) return;
  const { name, shape } = whole;
  const isOneWidth = Number.isSafeInteger(halo) && (halo as number) >= 0;
  if (!isOneWidth && !(isIntegerList(halo, 0) && halo.length === shape.length)) {
    const rule = `a whole number that is not negative, or a list of ${shape.length}, one for each axis`;
    throw invalid(`the halo of the tiles of "${name}" must be ${rule}, not ${show(halo)}`);
  }
  const widths = widthsOf(whole, halo as number | Shape);
  if (volume(widths.map((width, axis) => Math.min(tileShape[axis], shape[axis]) + 2 * width)) > MAX_LENGTH)
    throw invalid(`a halo of ${show(halo)} gives a tile of "${name}" more than 2^47 elements`);
  if (edge !== "wrap" || volume(shape) === 0) return;
  const images = volume(widths.map((width, axis) => 1 + 2 * Math.ceil(width / shape[axis])));
  if (images > MAX_WRAPPED_IMAGES) {
    throw invalid(
      `a halo of ${show(halo)} wraps over ${images} images of "${name}", and ${MAX_WRAPPED_IMAGES} is the most`,
    );
  }
}

export function checkReshape({ name, shape }: Whole, given: unknown): asserts given is Shape {
  checkIntegers(given, 0, `the new shape of "${name}"`);
  checkBufferShape(given);
  if (volume(given) === volume(shape)) return;
  const sizes = `[${shape.join(", ")}] has ${volume(shape)} elements, and [${given.join(", ")}] has ${volume(given)}`;
  throw invalid(`cannot reshape "${name}": ${sizes}`);
}

export function checkSlice({ name, shape: extents }: Whole, from: unknown, given: unknown): Box {
  const start = [...checkIntegers(from, 0, `the start of a slice of "${name}"`, extents.length)];
  const shape = [...checkIntegers(given, 0, `the shape of a slice of "${name}"`, extents.length)];
  if (shape.every((length, axis) => start[axis] + length <= extents[axis])) return { start, shape };
  throw invalid(
    `a slice of [${shape.join(", ")}] at [${start.join(", ")}] does not lie inside "${name}", which is [${extents.join(", ")}]`,
  );
}
