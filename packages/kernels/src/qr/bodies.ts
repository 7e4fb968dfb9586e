// The CPU bodies of the kernels in leaves.ts. Workers load this module.
import { multiply } from "../cpu/product.js";
import { type Floats, View } from "../cpu/view.js";
import { placedView } from "../placement.js";
import { failure, precisionOf } from "../precision.js";
import {
  type CHECK_PARAMS,
  CHUNK_ROWS,
  type COPY_PARAMS,
  type FACTOR_PARAMS,
  type PANEL_PARAMS,
  rankDeficient,
} from "./conventions.js";
import { factorChunk } from "./householder.js";

type Body<Slot extends string, Params> = (
  arrays: Record<Slot, Floats>,
  params: Record<keyof Params, number>,
  context: { shapes: Record<Slot, readonly number[]> },
) => void;

export const factorChunks: Body<"a" | "r", typeof FACTOR_PARAMS> = ({ a, r }, { start, width, rStart }, { shapes }) => {
  const strip = View.of(a, shapes.a);
  const [, pitch] = shapes.r;
  for (let index = 0; index * CHUNK_ROWS < strip.rows; index++) {
    const triangle = View.block(r, pitch, rStart + index * width * pitch, width, width);
    factorChunk(strip.part(index * CHUNK_ROWS, start, CHUNK_ROWS, width), triangle);
  }
};

export const combineChunks: Body<"a" | "q", typeof PANEL_PARAMS> = ({ a, q }, { start, width }, { shapes }) => {
  const [strip, squares] = [View.of(a, shapes.a), View.of(q, shapes.q)];
  const spare = new (a instanceof Float32Array ? Float32Array : Float64Array)(CHUNK_ROWS * width);
  for (let index = 0; index * CHUNK_ROWS < strip.rows; index++) {
    const chunk = strip.part(index * CHUNK_ROWS, start, CHUNK_ROWS, width);
    const before = View.of(spare, [chunk.rows, width]);
    copy(chunk, before);
    multiply(chunk, before, squares.part(index * width, 0, width));
  }
};

function checkRank(line: string): Body<"r", typeof CHECK_PARAMS> {
  return ({ r }, { tolerance }, { shapes }) => {
    const [rows, columns] = shapes.r;
    const { smallest } = precisionOf(r);
    for (let column = 0; column < columns; column++) {
      const last = rows - columns + column;
      const pivot = Math.abs(r[last * columns + column]);
      let squares = 0;
      for (let row = 0; row <= last; row++) squares += (r[row * columns + column] / pivot) ** 2;
      // Infinities and NaN fail this test too.
      if (pivot >= smallest && squares < tolerance ** -2) continue;
      throw failure(rankDeficient(line), last + 1);
    }
  };
}

export const checkColumns = checkRank("column");
export const checkRows = checkRank("row");

/** `into` must not be transposed. */
function copy(source: View, into: View): void {
  const { data, rows, columns, columnStride } = source;
  const target = into.data;
  for (let row = 0; row < rows; row++) {
    let from = source.index(row, 0);
    for (let to = into.index(row, 0), end = to + columns; to < end; to++, from += columnStride) target[to] = data[from];
  }
}

export const copyBlock: Body<"source" | "into", typeof COPY_PARAMS> = ({ source, into }, params) => {
  const { rows, columns } = params;
  copy(placedView("source", params, source, rows, columns), placedView("into", params, into, rows, columns));
};
