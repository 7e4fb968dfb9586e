import type { TaskBuffer } from "@millrace/runtime";

export type Float = "f32" | "f64";
export type Matrix = TaskBuffer<Float>;

/** A rectangle of a buffer's entries, perhaps transposed. It copies nothing, and a task on it takes the whole buffer. */
export class Block {
  constructor(
    readonly buffer: Matrix,
    readonly rows: number,
    readonly columns: number,
    /** The index in the buffer of its first entry. */
    readonly start: number,
    /** The distance from one stored row to the next. If it is transposed, the stored rows are its columns. */
    readonly pitch: number,
    readonly isTransposed: boolean,
  ) {}

  /** All of a matrix, or of its transpose. A vector is one column. */
  static of(buffer: Matrix, isTransposed = false): Block {
    const rows = buffer.shape[0];
    const columns = buffer.shape.length > 1 ? buffer.shape[1] : 1;
    return new Block(buffer, isTransposed ? columns : rows, isTransposed ? rows : columns, 0, columns, isTransposed);
  }

  get rowStride(): number {
    return this.isTransposed ? 1 : this.pitch;
  }

  get columnStride(): number {
    return this.isTransposed ? this.pitch : 1;
  }

  /** At most `rows` by `columns` entries from this corner on. */
  part(row: number, column: number, rows = this.rows, columns = this.columns): Block {
    const [height, width] = [Math.min(rows, this.rows - row), Math.min(columns, this.columns - column)];
    const start = this.start + row * this.rowStride + column * this.columnStride;
    return new Block(this.buffer, height, width, start, this.pitch, this.isTransposed);
  }

  transposed(): Block {
    return new Block(this.buffer, this.columns, this.rows, this.start, this.pitch, !this.isTransposed);
  }
}
