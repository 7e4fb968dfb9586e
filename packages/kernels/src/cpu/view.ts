export type Floats = Float32Array | Float64Array;

/** A matrix laid over an array by strides, so that parts, transposes and reversals copy nothing. */
export class View {
  constructor(
    readonly data: Floats,
    readonly rows: number,
    readonly columns: number,
    readonly origin: number,
    readonly rowStride: number,
    readonly columnStride: number,
  ) {}

  /** A dense row-major matrix. A vector is one column. */
  static of(data: Floats, [rows, columns = 1]: readonly number[]): View {
    return new View(data, rows, columns, 0, columns, 1);
  }

  /** The block of this size that begins at index `origin` of a row-major matrix whose rows are `pitch` long. */
  static block(data: Floats, pitch: number, origin: number, rows: number, columns: number): View {
    return new View(data, rows, columns, origin, pitch, 1);
  }

  index(row: number, column: number): number {
    return this.origin + row * this.rowStride + column * this.columnStride;
  }

  /** At most `rows` by `columns` entries from this corner on. */
  part(row: number, column: number, rows = this.rows, columns = this.columns): View {
    const [height, width] = [Math.min(rows, this.rows - row), Math.min(columns, this.columns - column)];
    return new View(this.data, height, width, this.index(row, column), this.rowStride, this.columnStride);
  }

  transposed(): View {
    return new View(this.data, this.columns, this.rows, this.origin, this.columnStride, this.rowStride);
  }

  /** The view with both axes reversed, which turns an upper triangle into a lower one. */
  reversed(): View {
    const last = this.index(this.rows - 1, this.columns - 1);
    return new View(this.data, this.rows, this.columns, last, -this.rowStride, -this.columnStride);
  }
}
