// Both kinds of system, by a tree over bands of rows. Bands are factored independently, and then the stack of their
// triangles is a shorter matrix with the same R.
import type { ExpandScope, Task } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import { submitProduct } from "../product/submit.js";
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { Band } from "./band.js";
import type { Layout } from "./layout.js";
import { leavesFor } from "./leaves.js";
import { Mosaic, spans } from "./mosaic.js";

export interface Plan extends Layout {
  /** See `rankTolerance`. */
  readonly tolerance: number;
}

/** The x that minimises ‖a·x − b‖, where `a` has at least as many rows as columns. */
export function leastSquares(scope: ExpandScope, plan: Plan, a: Mosaic, b: Mosaic): Mosaic {
  const reduced = spans(a.rows, plan.height).map((rows) => {
    const band = new Band(scope, a.strips(scope, rows, plan.width), plan.panel);
    return { r: band.r, z: b.strips(scope, rows, plan.width).map((strip) => band.project(strip)) };
  });
  const right = Mosaic.ofBands(reduced.map(({ z }) => z));
  if (reduced.length > 1) return leastSquares(scope, plan, Mosaic.ofBands(reduced.map(({ r }) => r)), right);

  const [{ r, z }] = reduced;
  checkRank(scope, plan, "checkColumns", r);
  for (const strip of z) solveR(scope, r, Block.of(strip));
  return right;
}

/** The shortest x for which aᵀ·x = b, where `a` has at least as many rows as columns. It is Q·R⁻ᵀ·b. */
export function leastNorm(scope: ExpandScope, plan: Plan, a: Mosaic, b: Mosaic): Mosaic {
  const { height, width, panel } = plan;
  const bands = spans(a.rows, height).map((rows) => new Band(scope, a.strips(scope, rows, width), panel));
  const isRoot = bands.length === 1;
  if (isRoot) checkRank(scope, plan, "checkRows", bands[0].r);
  const right = isRoot ? b : leastNorm(scope, plan, Mosaic.ofBands(bands.map(({ r }) => r)), b);
  return Mosaic.ofBands(
    spans(right.rows, a.columns).map((rows, index) =>
      right.strips(scope, rows, width).map((z) => {
        if (isRoot) solveTransposedR(scope, bands[0].r, Block.of(z));
        return bands[index].combine(z);
      }),
    ),
  );
}

/** Each strip is checked only if those before it have passed, so that just the first bad column is reported. */
function checkRank(
  scope: ExpandScope,
  { tolerance }: Plan,
  check: "checkColumns" | "checkRows",
  strips: readonly Matrix[],
): void {
  let after: Task[] = [];
  for (const r of strips) after = [scope.submit(leavesFor(r.type)[check], { r }, { tolerance }, { after })];
}

/** Divides a strip of R into its triangle and the block above that, and `z` into the rows beside each. */
function split(strip: Matrix, z: Block): Record<"above" | "triangle" | "zAbove" | "zBeside", Block> {
  const r = Block.of(strip);
  const start = r.rows - r.columns;
  return {
    above: r.part(0, 0, start),
    triangle: r.part(start, 0),
    zAbove: z.part(0, 0, start),
    zBeside: z.part(start, 0, r.columns),
  };
}

function solveR(scope: ExpandScope, strips: readonly Matrix[], z: Block): void {
  for (const { above, triangle, zAbove, zBeside } of strips.map((strip) => split(strip, z)).toReversed()) {
    solveTriangle(scope, triangle, zBeside, { upper: true });
    submitProduct(scope, zAbove, above, zBeside, SUBTRACT);
  }
}

function solveTransposedR(scope: ExpandScope, strips: readonly Matrix[], z: Block): void {
  for (const { above, triangle, zAbove, zBeside } of strips.map((strip) => split(strip, z))) {
    if (above.rows > 0) submitProduct(scope, zBeside, above.transposed(), zAbove, SUBTRACT);
    solveTriangle(scope, triangle.transposed(), zBeside);
  }
}
