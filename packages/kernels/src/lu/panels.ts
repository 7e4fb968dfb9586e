// Factors one tile, which is a block of whole columns.
import type { ExpandScope, TaskBuffer } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import { submitProduct } from "../product/submit.js";
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { factorSubpanel, swapRows, transposePanel, updatePanel } from "./leaves.js";
import type { PanelShape } from "./subpanel-shader.js";

export type Pivots = TaskBuffer<"i32">;

export interface PanelMethod extends PanelShape {
  /** The most columns in a panel. */
  readonly width: number;
  readonly factor: ReturnType<typeof factorSubpanel>;
  readonly update: ReturnType<typeof updatePanel>;
}

export function panelMethod(width: number, shape: PanelShape): PanelMethod {
  return { ...shape, width, factor: factorSubpanel(shape), update: updatePanel(shape) };
}

/**
 * The search for a pivot involves a whole column, and workgroups cannot wait for each other. So one workgroup factors a
 * subpanel, and a discrete GPU gets a large one. Wider subpanels read more, and narrower ones need more tasks. In f32
 * the small method keeps to the 256 threads and 16,384 bytes of workgroup memory that every adapter has, as the other
 * kernels of the factorisations do. A panel is factored in a transposed copy, so that its columns are contiguous.
 */
export const PANELS = {
  small: panelMethod(128, { subpanel: 16, threads: 256 }),
  large: panelMethod(256, { subpanel: 32, threads: 512 }),
};

export function choosePanels({ registers, workgroupThreads }: DeviceSummary): PanelMethod {
  return registers > 128 && workgroupThreads >= PANELS.large.threads ? PANELS.large : PANELS.small;
}

/**
 * `lower` is some finished columns from their diagonal down, and `x` has the same rows of other columns, interchanged
 * alike. The top of `x` becomes rows of U, and their part is subtracted from the rest.
 */
export function eliminate(scope: ExpandScope, lower: Block, x: Block): void {
  const steps = lower.columns;
  const upper = x.part(0, 0, steps);
  solveTriangle(scope, lower.part(0, 0, steps), upper, { unit: true });
  submitProduct(scope, x.part(steps, 0), lower.part(steps, 0), upper, SUBTRACT);
}

/** One of the blocks is transposed, and the other is not. */
function copyPanel(scope: ExpandScope, source: Block, into: Block): void {
  const { rows, columns } = source.isTransposed ? source.transposed() : source;
  const params = { rows, columns, sourceStart: source.start, intoStart: into.start };
  scope.submit(transposePanel, { source: source.buffer, into: into.buffer }, params);
}

/** Factors a transposed panel. Its first pivot belongs in row `top`, and is noted at `firstPivot`. */
function factorPanel(
  scope: ExpandScope,
  method: PanelMethod,
  panel: Block,
  top: number,
  pivots: Pivots,
  firstPivot: number,
): void {
  const { rows, columns, buffer } = panel;
  for (let done = 0; done < columns; done += method.subpanel) {
    const steps = Math.min(method.subpanel, columns - done);
    const params = { rows, columns, steps, firstRow: top + done, firstColumn: done, firstPivot: firstPivot + done };
    scope.submit(method.factor(buffer.type), { panel: buffer, pivots }, params);
    if (steps < columns) scope.submit(method.update, { panel: buffer, pivots }, params);
  }
}

/** Factors a tile whose first pivot belongs in row `top`. Every earlier tile must have been eliminated from it. */
export function factorTile(scope: ExpandScope, method: PanelMethod, tile: Matrix, top: number, pivots: Pivots): void {
  const whole = Block.of(tile);
  // A panel is copied so that its columns are contiguous. Its shader takes four rows and four columns at a time.
  const shape = [Math.min(method.width, pivots.length), whole.rows].map((extent) => 4 * Math.ceil(extent / 4));
  const copy = Block.of(scope.buffer({ name: `a panel of ${tile.name}`, type: tile.type, shape })).transposed();
  scope.fill(pivots, 0);
  for (let done = 0; done < pivots.length; done += method.width) {
    const [firstRow, count] = [top + done, Math.min(method.width, pivots.length - done)];
    const [lower, panel] = [whole.part(firstRow, done, whole.rows, count), copy.part(0, 0, whole.rows, count)];
    copyPanel(scope, lower, panel.part(firstRow, 0));
    factorPanel(scope, method, panel, firstRow, pivots, done);
    scope.submit(swapRows, { pivots, x: tile }, { firstRow, firstPivot: done, count });
    copyPanel(scope, panel.part(firstRow, 0), lower);
    eliminate(scope, lower, whole.part(firstRow, done + count));
  }
  copy.buffer.dispose();
}
