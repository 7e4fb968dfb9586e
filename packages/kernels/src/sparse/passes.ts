// A team sums each element of the result. So that a long row does not hold up its team, an earlier pass sums each span of
// entries that lies within one row, another sums runs of those spans, and a team adds only what is left at the ends.
import type { Passes, TaskBuffer } from "@millrace/runtime";
import { reducePass } from "../array/reduce-passes.js";
import { entryPoint, shaderPass, THREADS, type Writing } from "../toolkit/shader-pass.js";
import { acrossFor, dealJobs, pairwise, powerOfTwoUpTo, teamTotal } from "../toolkit/teams.js";
import { times } from "../wgsl/text.js";

const MALFORMED =
  "the CSR matrix is malformed at row {code}: indptr must go from 0 to the length of indices and never fall, " +
  "and each index must be that of a row of x";
const ITEMS = 4;
const SPANS_IN_RUN = 256;

/** Part of an axis: where it starts, its length, and the length of the whole. */
export type Range = readonly [first: number, count: number, total: number];

/** The part of a product that one task does. */
export interface Piece {
  readonly rows: Range;
  readonly entries: Range;
  /** The rows of x. */
  readonly terms: Range;
  readonly columns: number;
}

export interface PieceBuffers {
  readonly indptr: TaskBuffer;
  readonly indices: TaskBuffer;
  readonly data: TaskBuffer;
  readonly x: TaskBuffer;
  readonly y: TaskBuffer;
}

/** The teams suit the mean length of a row. Where they lie side by side across many columns, they need fewer threads. */
export function teamsOf({ rows, entries, columns }: Piece): { across: number; size: number; span: number } {
  const across = acrossFor(columns);
  const share = across >= 8 ? 4 * ITEMS : ITEMS;
  const size = Math.min(THREADS / across, powerOfTwoUpTo(entries[2] / rows[2] / share));
  return { across, size, span: 8 * share * size };
}

/** Declares `NAME(range, gap, member, column)`: a member's share of the sum of `term` over a range, less a part of it. */
function rangeSum(name: string, term: (at: string) => string, size: number): string {
  const item = (at: number): string => {
    const place = `range.x + min(k + ${at * size}u, count - 1u)`;
    return `select(0, ${term(`${place} + select(0u, skipped, ${place} >= gap.x)`)}, k + ${at * size}u < count)`;
  };
  return `
    fn ${name}(range: vec2u, gap: vec2u, member: u32, column: u32) -> y_type {
      let skipped = gap.y - gap.x;
      let count = range.y - range.x - skipped;
      var sum = y_type();
      for (var k = member; k < count; k += ${ITEMS * size}u) { sum += ${pairwise(times(ITEMS, item))}; }
      return sum;
    }`;
}

/** What both shaders start with. `body` adds to `own`, for the job's `item` and `column`, and sets the `row`. */
function framed(
  piece: Piece,
  items: number,
  declarations: string,
  body: string,
  store: string,
  writing: Writing,
): { wgsl: string; groups: number } {
  const { given } = writing;
  const teams = teamsOf(piece);
  const [firstTerm, terms, allTerms] = piece.terms;
  const columns = given(piece.columns);
  const { groups, setUp } = dealJobs(items * piece.columns, teams, writing);
  const wgsl = `
    var<private> isMalformed = false;
    fn term(entry: u32, column: u32) -> y_type {
      let index = u32(indices[entry]);
      isMalformed |= index >= ${given(Math.min(allTerms, writing.types.indices === "i32" ? 2 ** 31 : 2 ** 32 - 1))};
      let at = index - ${given(firstTerm)};
      let isHere = at < ${given(terms)};
      return select(0, data[entry] * x[select(0u, at, isHere) * ${columns} + column], isHere);
    }
    // Where a row's entries start among those that the task has.
    fn boundOf(row: u32) -> u32 {
      let first = ${given(piece.entries[0])};
      return min(max(u32(indptr[row]), first) - first, ${given(piece.entries[1])});
    }
    ${rangeSum("sumEntries", (at) => `term(${at}, column)`, teams.size)}
    ${teamTotal("total", "y_type", "a + b", teams)}
    ${declarations}
    ${entryPoint()} {
      ${setUp}
      let item = job / ${columns};
      let column = job % ${columns};
      var own = y_type();
      ${body}
      if (isMalformed) { fail(${given(piece.rows[0])} + row); }
      let sum = total(own, local);
      if (isLive && member == 0u) { ${store} }
    }`;
  return { wgsl, groups };
}

/** Sums each span that lies within one row. The others get 0, and are never used. */
const spanPass = shaderPass<Piece>((piece, writing) => {
  const { span } = teamsOf(piece);
  const body = `
    let range = vec2u(item, item + 1u) * ${span}u;
    var row = 0u;
    for (var end = ${writing.given(piece.rows[1])}; end - row > 1u;) {
      let middle = row + (end - row) / 2u;
      let isBeyond = boundOf(middle) > range.x;
      end = select(end, middle, isBeyond);
      row = select(middle, row, isBeyond);
    }
    if (boundOf(row) <= range.x && range.y <= boundOf(row + 1u)) { own = sumEntries(range, vec2u(), member, column); }`;
  const shader = framed(piece, Math.floor(piece.entries[1] / span), "", body, "y[job] = sum;", writing);
  return { name: "sparse.matmul.spans", failMessage: MALFORMED, ...shader };
});

const rowPass = shaderPass<Piece & { readonly adds: boolean }>((piece, writing) => {
  const { types, given } = writing;
  const { size, span } = teamsOf(piece);
  const [firstRow, rows, allRows] = piece.rows;
  const allEntries = given(piece.entries[2]);
  const sumOf = (level: string): string =>
    types[level] ? rangeSum(`sum_${level}`, (at) => `${level}[(${at}) * ${given(piece.columns)} + column]`, size) : "";
  const declarations = `${sumOf("spans")} ${sumOf("runs")}
    // The blocks of this length that lie within a range.
    fn blocksIn(range: vec2u, count: u32) -> vec2u {
      let first = (range.x + count - 1u) / count;
      return vec2u(first, max(first, range.y / count));
    }`;
  const body = `
    let row = item;
    let bounds = vec2u(u32(indptr[row]), u32(indptr[row + 1u]));
    let number = ${given(firstRow)} + row;
    isMalformed = bounds.x > bounds.y || bounds.y > ${allEntries} || (number == 0u && bounds.x != 0u) ||
      (number == ${given(allRows - 1)} && bounds.y != ${allEntries});
    let range = select(vec2u(boundOf(row), boundOf(row + 1u)), vec2u(), isMalformed);
    let whole = ${types.spans ? `blocksIn(range, ${span}u)` : "vec2u()"};
    let wholeRuns = ${types.runs ? `blocksIn(whole, ${SPANS_IN_RUN}u)` : "vec2u()"};
    own = sumEntries(range, whole * ${span}u, member, column);
    ${types.spans ? `own += sum_spans(whole, wholeRuns * ${SPANS_IN_RUN}u, member, column);` : ""}
    ${types.runs ? "own += sum_runs(wholeRuns, vec2u(), member, column);" : ""}`;
  const shader = framed(piece, rows, declarations, body, `y[job] ${piece.adds ? "+=" : "="} sum;`, writing);
  return { name: "sparse.matmul.rows", failMessage: MALFORMED, ...shader };
});

/** Writes a piece of the product to y, or adds it. Entries of other rows, and for other rows of x, are passed over. */
export function addProduct(passes: Passes, { y, ...read }: PieceBuffers, piece: Piece, adds: boolean): void {
  const { columns } = piece;
  const count = Math.floor(piece.entries[1] / teamsOf(piece).span);
  const spans = count > 1 ? passes.scratch(y.type, [count, columns]) : undefined;
  const runs =
    count > 2 * SPANS_IN_RUN ? passes.scratch(y.type, [Math.ceil(count / SPANS_IN_RUN), columns]) : undefined;
  if (spans) spanPass(passes, { read, write: { y: spans } }, piece);
  if (runs)
    reducePass(
      passes,
      { read: { x: spans }, write: { y: runs } },
      { operation: "sum", lines: [1, count, columns], chunk: SPANS_IN_RUN },
    );
  rowPass(passes, { read: { ...read, spans, runs }, [adds ? "readwrite" : "write"]: { y } }, { ...piece, adds });
}
