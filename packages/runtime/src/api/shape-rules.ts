import { checkInteger, checkIntegers, invalid, type Shape, volume } from "@millrace/base";

// The rules for the shapes of buffers and tiles, which real buffers and `checkTask` share. They are applied to millions
// of tasks, so they allocate nothing unless they throw.

const MAX_RANK = 32;
/** A petabyte of the widest type, which keeps every byte offset exact in a double. */
const MAX_LENGTH = 2 ** 47;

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
