import { checkIntegers, checkKeys, invalid, type MillraceError } from "@millrace/base";
import type { CopyBox, Operand } from "@millrace/scheduler";
import type { CopyOptions } from "../types/buffer.js";

/** The block that `copy` is asked for, with its defaults filled in. Throws unless it lies inside both buffers. */
export function boxOf(source: Operand, target: Operand, options: CopyOptions): CopyBox {
  checkKeys(options, ["from", "to", "shape"], "the block of a copy");
  const describe = ({ name, type, shape }: Operand): string => `"${name}" (${type} [${shape.join(", ")}])`;
  const refuse = (reason: string): MillraceError =>
    invalid(`cannot copy ${describe(source)} to ${describe(target)}: ${reason}`);
  const rank = source.shape.length;
  if (source.type !== target.type || target.shape.length !== rank)
    throw refuse("their types and ranks must be the same");
  const from = checkIntegers(options.from ?? source.shape.map(() => 0), 0, "from", rank);
  const to = checkIntegers(options.to ?? source.shape.map(() => 0), 0, "to", rank);
  const shape = checkIntegers(
    options.shape ?? source.shape.map((extent, axis) => Math.max(0, extent - from[axis])),
    0,
    "shape",
    rank,
  );
  for (const [corner, { name, shape: extents }] of [
    [from, source],
    [to, target],
  ] as const) {
    if (shape.some((extent, axis) => corner[axis] + extent > extents[axis])) {
      throw refuse(`a block of [${shape.join(", ")}] at [${corner.join(", ")}] does not lie inside "${name}"`);
    }
  }
  return { from, to, shape };
}
