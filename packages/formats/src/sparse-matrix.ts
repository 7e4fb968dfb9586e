import type { ByteSource } from "./byte-source.js";
import { type Entries, EntryParser } from "./matrix-market-entries.js";
import type { MatrixMarketHeader } from "./matrix-market-syntax.js";
import type { TextPages } from "./text-pages.js";

/** What `readSparseMatrix` allocates for each entry: the list as it is read, two orders, and the sorted list. */
export const SPARSE_ENTRY_BYTES = 16 + 8 + 16;
const DIGIT_BITS = 16;
const DIGITS = 1 << DIGIT_BITS;

/** The most entries that a file can stand for, with their mirror images. */
export function mostEntriesOf({ entries, mirror }: MatrixMarketHeader): number {
  return mirror === 0 ? entries : 2 * entries;
}

/**
 * A whole matrix, sorted by row and then column, with each place at most once. Its memory follows the number of
 * entries alone, and not the number of rows, which a small file may declare to be huge.
 */
export function readSparseMatrix(source: ByteSource, pages: TextPages, header: MatrixMarketHeader): Entries {
  const listed = readEntries(source, pages, header);
  const byColumn = sortBy(
    listed.columns,
    header.columns,
    new Uint32Array(listed.values.length).map((_, at) => at),
  );
  return sumDuplicates(listed, sortBy(listed.rows, header.rows, byColumn));
}

function allocate(count: number): Entries {
  return { rows: new Int32Array(count), columns: new Int32Array(count), values: new Float64Array(count) };
}

function truncate({ rows, columns, values }: Entries, count: number): Entries {
  return { rows: rows.subarray(0, count), columns: columns.subarray(0, count), values: values.subarray(0, count) };
}

function readEntries(source: ByteSource, pages: TextPages, header: MatrixMarketHeader): Entries {
  const parser = new EntryParser(source, header, "f64");
  const state = parser.start();
  const all = allocate(mostEntriesOf(header));
  let count = 0;
  function add(row: number, column: number, value: number): void {
    all.rows[count] = row;
    all.columns[count] = column;
    all.values[count++] = value;
  }

  for (let position = pages.start; !pages.isEnd(position);) {
    const { lines, next } = pages.readSync(position);
    const { rows, columns, values } = parser.parse(lines, position.line, state);
    for (let i = 0; i < values.length; i++) {
      // As in SciPy, a zero that coordinate form lists is an entry, and one in array form is not.
      if (values[i] === 0 && header.format === "array") continue;
      add(rows[i], columns[i], values[i]);
      if (header.mirror !== 0 && rows[i] !== columns[i]) add(columns[i], rows[i], header.mirror * values[i]);
    }
    position = next;
  }
  parser.finish(state);
  return truncate(all, count);
}

/** A stable radix sort of positions in `keys`, all of which are below `extent`. It may overwrite `order`. */
function sortBy(keys: Int32Array, extent: number, order: Uint32Array): Uint32Array {
  let sorted: Uint32Array = new Uint32Array(order.length);
  for (let shift = 0; 2 ** shift < extent; shift += DIGIT_BITS) {
    const starts = new Uint32Array(Math.min(extent, DIGITS) + 1);
    for (let i = 0; i < keys.length; i++) starts[((keys[i] >>> shift) % DIGITS) + 1]++;
    for (let digit = 1; digit < starts.length; digit++) starts[digit] += starts[digit - 1];
    for (let i = 0; i < order.length; i++) sorted[starts[(keys[order[i]] >>> shift) % DIGITS]++] = order[i];
    [order, sorted] = [sorted, order];
  }
  return order;
}

function sumDuplicates(listed: Entries, order: Uint32Array): Entries {
  const merged = allocate(order.length);
  const { rows, columns, values } = merged;
  let last = -1;
  for (let i = 0; i < order.length; i++) {
    const at = order[i];
    if (last >= 0 && rows[last] === listed.rows[at] && columns[last] === listed.columns[at]) {
      values[last] += listed.values[at];
      continue;
    }
    rows[++last] = listed.rows[at];
    columns[last] = listed.columns[at];
    values[last] = listed.values[at];
  }
  return truncate(merged, last + 1);
}
