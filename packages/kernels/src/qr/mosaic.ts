import type { ExpandScope } from "@millrace/runtime";
import { Block, type Float, type Matrix } from "../block.js";
import type { Grid } from "../grid.js";
import { placementOf } from "../placement.js";
import { leavesFor } from "./leaves.js";

/** Consecutive rows or columns. */
export interface Span {
  readonly start: number;
  readonly length: number;
}

/** Cuts an axis into spans of this length. The last may be shorter. */
export function spans(extent: number, length: number): Span[] {
  return Array.from({ length: Math.ceil(extent / length) }, (_, index) => ({
    start: index * length,
    length: Math.min(length, extent - index * length),
  }));
}

/**
 * A matrix that is held in a grid of blocks, from which any rectangle can be copied out. All cells of the grid are as
 * large as `height` by `width`, and are zero where their block does not reach.
 */
export class Mosaic {
  constructor(
    readonly rows: number,
    readonly columns: number,
    private readonly height: number,
    private readonly width: number,
    private readonly at: (row: number, column: number) => Block,
  ) {}

  static ofTiles(matrix: Matrix, tiles: Grid): Mosaic {
    const [whole, first] = [matrix, tiles.at(0, 0)].map((buffer) => Block.of(buffer));
    return new Mosaic(whole.rows, whole.columns, first.rows, first.columns, (i, j) => Block.of(tiles.at(i, j)));
  }

  /** Puts bands, each a list of strips, one below another. */
  static ofBands(bands: readonly (readonly Matrix[])[]): Mosaic {
    const heights = bands.map((strips) => strips[strips.length - 1].shape[0]);
    const widths = bands[0].map(({ shape }) => shape[1]);
    const [rows, columns] = [heights, widths].map((extents) => extents.reduce((sum, extent) => sum + extent));
    return new Mosaic(rows, columns, heights[0], widths[0], (i, j) => Block.of(bands[i][j]));
  }

  get type(): Float {
    return this.at(0, 0).buffer.type;
  }

  transposed(): Mosaic {
    return new Mosaic(this.columns, this.rows, this.width, this.height, (i, j) => this.at(j, i).transposed());
  }

  /** Copies these rows into new buffers, each at most `width` columns wide. */
  strips(scope: ExpandScope, rows: Span, width: number): Matrix[] {
    return spans(this.columns, width).map(({ start, length }) => {
      const strip = scope.buffer({ name: "a strip of lstsq", type: this.type, shape: [rows.length, length] });
      this.copyTo(scope, strip, rows.start, start);
      return strip;
    });
  }

  /** Copies the rectangle with this corner into a buffer of zeros. */
  copyTo(scope: ExpandScope, into: Matrix, top: number, left: number): void {
    const target = Block.of(into);
    const { height, width } = this;
    for (let i = Math.floor(top / height); i * height < top + target.rows; i++) {
      for (let j = Math.floor(left / width); j * width < left + target.columns; j++) {
        const [down, across] = [i * height - top, j * width - left];
        const room = target.part(Math.max(0, down), Math.max(0, across));
        const source = this.at(i, j).part(Math.max(0, -down), Math.max(0, -across), room.rows, room.columns);
        if (source.rows > 0) submitCopy(scope, source, room);
      }
    }
  }
}

export function submitCopy(scope: ExpandScope, source: Block, into: Block): void {
  const { rows, columns, buffer } = source;
  const kernel = leavesFor(buffer.type)[rows * columns === into.buffer.length ? "copyWhole" : "copyPart"];
  const params = { rows, columns, ...placementOf("source", source), ...placementOf("into", into) };
  scope.submit(kernel, { source: buffer, into: into.buffer }, params);
}
