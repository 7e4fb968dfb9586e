import { slotOf, type ProductForm } from "../conventions.js";
import { columnQuad, rowQuad, sumAt, type Blocking } from "./blocking.js";
import { four, lines, times } from "./text.js";

/** The GPU cannot move a load ahead of an earlier store, so rows are loaded in batches, whose latencies overlap. */
const ROWS_IN_BATCH = 8;

/** WGSL functions that load and store four neighbouring entries of `c`. Only the stores check its bounds. */
export function resultAccess(form: ProductForm, { vector }: Blocking): string {
  const slot = slotOf(form, "c");
  const at = `let at = params.cStart + row * shapes.${slot}.y + column;`;
  const guarded = (i: number, index: string, value: string): string =>
    `if (row < params.rows && column + ${i}u < params.columns) { ${slot}[${index}] = ${value}; }`;
  return `
    fn load(row: u32, column: u32) -> vec4f {
      ${at}
      return ${vector ? `${slot}[at / 4u]` : `vec4f(${four((i) => `${slot}[at + ${i}u]`)})`};
    }
    fn store(row: u32, column: u32, value: vec4f) {
      ${at}
      ${vector ? guarded(0, "at / 4u", "value") : lines(4, (i) => guarded(i, `at + ${i}u`, `value[${i}]`))}
    }`;
}

/** The statements that combine a thread's sums with `c`. */
export function storeSums({ assign }: ProductForm, blocking: Blocking): string {
  const { threadRows, threadColumns } = blocking;
  const quadsIn = (row: number): { place: string; sums: string }[] =>
    times(threadColumns / 4, (quad) => ({
      place: `firstRow + ${rowQuad(blocking, row >> 2)} * 4u + ${row % 4}u, firstColumn + ${columnQuad(blocking, quad)} * 4u`,
      sums: sumAt(row, quad),
    }));

  if (assign === "=") {
    // The sums are multiplied by a 1 that the compiler cannot fold away. If they were stored directly, it would tie
    // them to neighbouring registers, which slows the main loop by a tenth.
    const quads = times(threadRows, quadsIn).flat();
    return `
      let one = f32(min(inner, 1u));
      ${lines(quads.length, (i) => `store(${quads[i].place}, one * ${quads[i].sums});`)}`;
  }
  const rows = Math.min(threadRows, ROWS_IN_BATCH);
  return lines(threadRows / rows, (batch) => {
    const quads = times(rows, (row) => quadsIn(batch * rows + row)).flat();
    return `{
      ${lines(quads.length, (i) => `let old${i} = load(${quads[i].place});`)}
      ${lines(quads.length, (i) => `store(${quads[i].place}, old${i} ${assign[0]} ${quads[i].sums});`)}
    }`;
  });
}
