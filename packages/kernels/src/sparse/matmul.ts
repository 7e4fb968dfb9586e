import { type BuffersOf, defineKernel, type ExpandScope, type TaskBuffer } from "@millrace/runtime";
import { submitReduction } from "../array/reduce.js";
import type { Float } from "../block.js";
import { requireFewTasks } from "../grid.js";
import { FLOATS, requireOneType, requireShapes } from "../shapes.js";
import { volume } from "../toolkit/arguments.js";
import { INDEX_TYPES } from "../toolkit/elements.js";
import { roomFor, shareOf } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { addProduct, type Piece, type Range, teamsOf } from "./passes.js";

const NAME = "sparse.matmul";
const BUFFERS = {
  indptr: { access: "read", type: INDEX_TYPES, shape: ["bounds"] },
  indices: { access: "read", type: INDEX_TYPES, shape: ["entries"] },
  data: { access: "read", type: FLOATS, shape: ["entries"] },
  x: { access: "read", type: FLOATS },
  y: { access: "write", type: FLOATS, shape: "computed" },
} as const;
/** What `indptr` can count as an `i32`, and a shader can index. */
const MOST_ENTRIES = 2 ** 32 - 1;

type Buffers = BuffersOf<typeof BUFFERS>;
type Extents = Readonly<Record<"rows" | "entries" | "terms" | "columns", number>>;

function wholePiece({ rows, entries, terms, columns }: Extents): Piece {
  return { rows: [0, rows, rows], entries: [0, entries, entries], terms: [0, terms, terms], columns };
}

/** How much of each extent one task takes. Only the rows are cut if the rest fits. */
function sidesFor(scope: ExpandScope, buffers: Buffers, extents: Extents): Extents {
  const { indptr, indices, data, x, y } = buffers;
  const { rows, entries, terms, columns } = extents;
  const room = roomFor(scope.devices, [y]);
  const bytes = y.byteLength / y.length;
  const spanBytes = (width: number): number =>
    (width * bytes) / teamsOf(wholePiece({ ...extents, columns: width })).span;
  const shared = [indices.byteLength, data.byteLength, x.byteLength, entries * spanBytes(columns)];
  if (room.holds([...shared, indptr.byteLength, y.byteLength])) {
    const work = (entries + rows) * columns;
    return {
      ...extents,
      rows: data.isOnGpu ? rows : Math.min(rows, Math.ceil((rows * shareOf(work, room.summary)) / work)),
    };
  }
  // The entries, x, and y with indptr each get this much.
  const part = Math.min(room.task / 2, room.buffer);
  const upTo = (extent: number, most: number): number => Math.max(1, Math.min(extent, Math.floor(most)));
  const width = upTo(columns, Math.max(Math.sqrt(part / bytes), part / bytes / Math.max(rows, terms)));
  return {
    rows: upTo(rows, part / (width * bytes + 4) - 1),
    entries: upTo(entries, part / (bytes + 4 + spanBytes(width))),
    terms: upTo(terms, part / (width * bytes)),
    columns: width,
  };
}

function rangesOf(total: number, side: number): Range[] {
  const count = Math.max(1, Math.ceil(total / Math.max(1, side)));
  return Array.from({ length: count }, (_, at) => [at * side, Math.min(side, total - at * side), total]);
}

/**
 * The host never sees `indptr`, so it cannot tell which rows a tile of entries belongs to. Each such tile therefore meets
 * every tile of rows, and every tile of x.
 */
function submitPieces(scope: ExpandScope, buffers: Buffers): void {
  const { indptr, indices, data, x, y } = buffers;
  const extents = { rows: y.shape[0], entries: data.length, terms: x.shape[0], columns: y.length / y.shape[0] };
  const sides = sidesFor(scope, buffers, extents);
  const [rows, entries, terms, columns] = (["rows", "entries", "terms", "columns"] as const).map((axis) =>
    rangesOf(extents[axis], sides[axis]),
  );
  requireFewTasks(NAME, rows.length * entries.length * terms.length * columns.length);
  const cut = (
    buffer: TaskBuffer,
    shape: readonly number[],
    tile: readonly number[],
  ): ((...at: number[]) => TaskBuffer) => {
    const tileAt = buffer.length === 0 ? () => buffer : new Tiling(NAME, shape, tile).cut(buffer, shape);
    return (...at) => tileAt(at);
  };
  // Tiles of entries add into the same rows, so each lane has sums of its own.
  const copies = Math.min(entries.length, Math.max(1, roomFor(scope.devices, [y]).summary.lanes));
  const sums =
    copies > 1 ? scope.buffer({ name: `partial sums of ${y.name}`, type: y.type, shape: [copies, ...y.shape] }) : y;
  const sumsAt = cut(sums, [copies, extents.rows, extents.columns], [1, sides.rows, sides.columns]);
  const xAt = cut(x, [extents.terms, extents.columns], [sides.terms, sides.columns]);
  const [indicesAt, dataAt] = [indices, data].map((buffer) => cut(buffer, buffer.shape, [sides.entries]));
  const bounds = rows.map(([first, count]) => (rows.length > 1 ? indptr.slice([first], [count + 1]) : indptr));

  new Tiling(NAME, [entries.length, columns.length, rows.length, terms.length], [1, 1, 1, 1]).forEach(
    ([entry, column, row, term]) => {
      const piece = { rows: rows[row], entries: entries[entry], terms: terms[term], columns: columns[column][1] };
      const own = {
        indptr: bounds[row],
        indices: indicesAt(entry),
        data: dataAt(entry),
        x: xAt(term, column),
        y: sumsAt(entry % copies, row, column),
      };
      scope.submitPasses(NAME, (passes) => addProduct(passes, own, piece, entry >= copies || term > 0));
    },
  );
  if (copies > 1) submitReduction(scope, "sum", sums, y, 0);
}

/** y = A·x, for a matrix A in compressed sparse rows, and a vector or a matrix x. A malformed A fails the task. */
export const sparseMatmul = defineKernel({
  name: NAME,
  buffers: BUFFERS,
  outputs({ indptr, data, x }) {
    const [rows, entries] = [indptr.shape[0] - 1, volume(data.shape)];
    requireOneType(NAME, { data, x });
    requireShapes(x.shape.length === 1 || x.shape.length === 2, NAME, "x to be a vector or a matrix", { x });
    requireShapes(rows >= 0, NAME, "indptr to have one element more than there are rows", { indptr });
    requireShapes(rows > 0 || entries === 0, NAME, "no entries in a matrix without rows", { indptr, data });
    requireShapes(
      Math.max(rows, entries, x.shape[0]) <= MOST_ENTRIES,
      NAME,
      `at most ${MOST_ENTRIES} rows and entries`,
      { indptr, data, x },
    );
    return { y: { shape: x.shape.with(0, rows), type: x.type as Float } };
  },
  replay: true,
  expand(scope, buffers): void {
    if (buffers.y.length > 0) submitPieces(scope, buffers);
  },
});
