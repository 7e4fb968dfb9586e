import type { Shape } from "./box.js";
import { checkIntegers, checkKeys, invalid } from "./checks.js";
import type { ElementType } from "./elements.js";
import type { MillraceError } from "./errors.js";

interface CopyEnd {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
}

interface CopyBox {
  readonly from: Shape;
  readonly to: Shape;
  readonly shape: Shape;
}

/** The block that `copy` is asked for, with its defaults filled in. Throws unless it lies inside both buffers. */
export function copyBoxOf(source: CopyEnd, target: CopyEnd, options: Partial<CopyBox>): CopyBox {
  checkKeys(options, ["from", "to", "shape"], "the block of a copy");
  const describe = ({ name, type, shape }: CopyEnd): string => `"${name}" (${type} [${shape.join(", ")}])`;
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
