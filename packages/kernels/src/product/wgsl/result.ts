import { four, lines, times } from "../../wgsl/text.js";
import { type Blocking, columnQuad, lineOf, rowQuad, sumAt } from "./blocking.js";

/** The GPU cannot move a load ahead of an earlier store, so rows are loaded in batches, whose latencies overlap. */
const ROWS_IN_BATCH = 4;

/** WGSL functions that load and store a quad of columns in one row of `c`. Only the stores check its bounds. */
export function resultAccess({ vector, width }: Blocking): string {
  const offset = (member: number): string => `${(member * width) / 4}u`;
  const at = "let at = start + row * params.cDown + column;";
  const guarded = (i: number, index: string, value: string): string =>
    `if (row < params.rows && column + ${offset(i)} < params.columns) { c[${index}] = ${value}; }`;
  return `
    fn load(start: u32, row: u32, column: u32) -> Quad {
      ${at}
      return ${vector ? "c[at / 4u]" : `Quad(${four((i) => `c[at + ${offset(i)}]`)})`};
    }
    fn store(start: u32, row: u32, column: u32, value: Quad) {
      ${at}
      ${vector ? guarded(0, "at / 4u", "value") : lines(4, (i) => guarded(i, `at + ${offset(i)}`, `value[${i}]`))}
    }`;
}

/** The statements that make `c` the thread's sums times alpha, plus `kept` times what it holds. */
export function storeSums(blocking: Blocking, kept: string): string {
  const { height, width, threadRows, threadColumns } = blocking;
  const quadsIn = (row: number): { place: string; sums: string }[] =>
    times(threadColumns / 4, (quad) => ({
      place: `start, top + ${lineOf(blocking, height, rowQuad(blocking, row >> 2), row % 4)}, left + ${lineOf(blocking, width, columnQuad(blocking, quad), 0)}`,
      sums: sumAt(row, quad),
    }));
  const storeBatch = (batch: number): string => {
    const quads = times(ROWS_IN_BATCH, (row) => quadsIn(batch * ROWS_IN_BATCH + row)).flat();
    return `{
      ${lines(quads.length, (i) => `var value${i} = params.alpha * ${quads[i].sums};`)}
      if (kept != 0.0) {
        ${lines(quads.length, (i) => `value${i} = fma(Quad(kept), load(${quads[i].place}), value${i});`)}
      }
      ${lines(quads.length, (i) => `store(${quads[i].place}, value${i});`)}
    }`;
  };
  // The corner depends on the run, by an amount that is always zero. Otherwise every address would be worked out before
  // the first run, and take registers from the sums.
  return `
    let kept = ${kept};
    let start = params.cStart + group.z * params.cStep;
    let top = firstRow + first / 0x80000000u;
    let left = firstColumn + first / 0x80000000u;
    ${lines(threadRows / ROWS_IN_BATCH, storeBatch)}`;
}
