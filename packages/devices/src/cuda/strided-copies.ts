import type { Layout } from "../copy/layout.js";
import { type Copy, MAX_PITCH } from "./driver.js";

/** A call of the driver takes about as long as gathering this many bytes into staging. */
const SMALLEST_PLANE_BYTES = 32 * 1024;

/**
 * The driver's two-dimensional copies that make up a block copy from one address to another. It is undefined if they
 * would be many and small, or if the rows lie too far apart.
 */
export function stridedCopies(
  { runBytes, counts, source, target }: Layout,
  from: number,
  to: number,
): Copy[] | undefined {
  const rows = counts.at(-1) ?? 1;
  const [fromPitch, toPitch] = [source.strides.at(-1) ?? runBytes, target.strides.at(-1) ?? runBytes];
  if (rows > 1 && Math.max(fromPitch, toPitch) > MAX_PITCH) return undefined;
  const outerCounts = counts.slice(0, -1);
  if (outerCounts.some((count) => count > 1) && rows * runBytes < SMALLEST_PLANE_BYTES) return undefined;
  let copies = [{ from: from + source.offset, to: to + target.offset, fromPitch, toPitch, rowBytes: runBytes, rows }];
  for (const [axis, count] of outerCounts.entries()) {
    copies = copies.flatMap((copy) =>
      Array.from({ length: count }, (_, index) => ({
        ...copy,
        from: copy.from + index * source.strides[axis],
        to: copy.to + index * target.strides[axis],
      })),
    );
  }
  return copies;
}

export function contiguousCopy(from: number, to: number, bytes: number): Copy {
  return { from, to, fromPitch: bytes, toPitch: bytes, rowBytes: bytes, rows: 1 };
}
