import { range } from "d3-array";

/** A task that reads three buffers and writes a fourth, each named by a number. Buffer 0 is never written. */
export type PatternTask = readonly [output: number, a: number, b: number, c: number];

/** Makes about `steps` × `width` tasks, of which `width` can run at once. `width` is a power of two. */
export type Pattern = (width: number, steps: number) => PatternTask[];

/** Rows of tasks in which each reads some columns of the row before. Two rows of buffers take turns. */
function inRows(columnsRead: (column: number, step: number, width: number) => number[]): Pattern {
  return (width, steps) =>
    range(steps).flatMap((step) => {
      const bufferAt = (row: number, column: number): number => 1 + (row % 2) * width + column;
      return range(width).map((column) => {
        const inputs = step === 0 ? [] : columnsRead(column, step, width).map((read) => bufferAt(step - 1, read));
        const [a = 0, b = 0, c = 0] = inputs;
        return [bufferAt(step, column), a, b, c];
      });
    });
}

/** A binary reduction, with the nodes numbered as in a heap and the leaves first. */
function tree(width: number, steps: number): PatternTask[] {
  const nodes = width * steps - 1;
  const child = (node: number): number => (node <= nodes ? node : 0);
  return range(nodes, 0, -1).map((node) => [node, child(2 * node), child(2 * node + 1), 0]);
}

export const PATTERNS: Readonly<Record<string, Pattern>> = {
  independent: (width, steps) => range(width * steps).map((task) => [task + 1, 0, 0, 0]),
  chain: inRows((column) => [column]),
  stencil: inRows((column, _step, width) => [column - 1, column, column + 1].filter((at) => at >= 0 && at < width)),
  tree,
  FFT: inRows((column, step, width) => (width === 1 ? [0] : [column, column ^ (1 << (step % Math.log2(width)))])),
};
