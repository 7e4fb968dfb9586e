import { SMALLEST_PIVOT_SHARE } from "../conventions.js";
import { BLOCK, blockFunctions, MAIN, PATCHES } from "./patches.js";
import { four, lines } from "./text.js";

const BLOCKS = 4;

/** The largest triangle that one workgroup factors: it has a thread for each row, and the registers to hold it all. */
export const FACTOR_PANEL = BLOCKS * BLOCK;

const cell = (row: number, column: number): string => `cell${row}_${column}`;
const eachCell = (blocks: number, line: (row: number, column: number) => string): string =>
  lines(blocks, (row) => lines(row + 1, (column) => line(row, column)));

const loadCell = (row: number, column: number): string =>
  `var ${cell(row, column)} = loadPatch(params.start + ${row * BLOCK}u, params.start + ${column * BLOCK}u, thread);`;

const shareColumn = (row: number): string =>
  lines(4, (i) => `unsolved[${i}][${row * PATCHES}u + thread.y] = ${cell(row, 0)}[${i}];`);

const updateRow = (row: number): string => `
  if (start + ${row * BLOCK}u < params.end) {
    let own = solvedPatch(${row * PATCHES}u + thread.y);
    ${lines(row + 1, (column) => `${cell(row, column)} -= transpose(solvedPatch(${column * PATCHES}u + thread.x)) * own;`)}
  }`;

/**
 * One workgroup factors the diagonal block of `a` from `params.start` to `params.end`, four columns at a time. Each
 * thread holds one patch of every block. When a column of blocks is finished, the other blocks move up and left, so
 * that all indices stay constant. Patches that are finished, or above the diagonal, are still updated, but their values
 * are never read.
 */
export const FACTOR_SHADER = `
  ${blockFunctions("shapes.a.x", "a[i * n + j]")}

  // The step's four columns, by a row's place in its patch and then by patch, which spreads them over the memory banks.
  alias Columns = array<array<vec4f, ${BLOCKS * PATCHES + 2}>, 4>;
  var<workgroup> unsolved: Columns;
  var<workgroup> solved: Columns;

  fn solvedPatch(down: u32) -> mat4x4f {
    return mat4x4f(${four((i) => `solved[${i}][down]`)});
  }

  // Zero for a bad pivot. The test is on the bits because a compiler may assume that there is no NaN.
  fn root(pivot: f32) -> f32 {
    let bits = bitcast<u32>(pivot);
    if (bits < 0x00800000u || bits >= 0x7f800000u) { return 0.0; }
    let rough = sqrt(pivot);
    return rough + fma(-rough, rough, pivot) / (2.0 * rough);
  }

  fn factor(cell: mat4x4f) -> mat4x4f {
    var l = mat4x4f();
    l[0].x = root(cell[0].x);
    l[1].x = divide(cell[1].x, l[0].x);
    l[2].x = divide(cell[2].x, l[0].x);
    l[3].x = divide(cell[3].x, l[0].x);
    l[1].y = root(cell[1].y - l[1].x * l[1].x);
    l[2].y = divide(cell[2].y - l[2].x * l[1].x, l[1].y);
    l[3].y = divide(cell[3].y - l[3].x * l[1].x, l[1].y);
    l[2].z = root(cell[2].z - dot(l[2].xy, l[2].xy));
    l[3].z = divide(cell[3].z - dot(l[3].xy, l[2].xy), l[2].z);
    l[3].w = root(cell[3].w - dot(l[3].xyz, l[3].xyz));
    return l;
  }

  // Finishes one row of the step's columns. Every thread factors their top patch itself, which saves a barrier.
  fn finishRow(start: u32, step: u32, row: u32) {
    let top = factor(mat4x4f(${four((i) => `unsolved[${i}][step]`)}));
    var values = substitute(top, unsolved[row % 4u][row / 4u]);
    let column = 4u * step;
    ${lines(4, (i) => `if (row == column + ${i}u) { values = top[${i}]; }`)}
    solved[row % 4u][row / 4u] = values;
    if (start + row >= params.end) { return; }
    let at = (start + row) * shapes.a.x + start + column;
    ${lines(4, (i) => `if (column + ${i}u <= row) { a[at + ${i}u] = values[${i}]; }`)}
  }

  ${MAIN} {
    ${eachCell(BLOCKS, loadCell)}
    storageBarrier();
    for (var start = params.start; start < params.end; start += ${BLOCK}u) {
      for (var step = 0u; step < patchesFrom(start); step++) {
        if (thread.x == step) { ${lines(BLOCKS, shareColumn)} }
        workgroupBarrier();
        finishRow(start, step, thread.y * ${PATCHES}u + thread.x);
        workgroupBarrier();
        ${lines(BLOCKS, updateRow)}
      }
      ${eachCell(BLOCKS - 1, (row, column) => `${cell(row, column)} = ${cell(row + 1, column + 1)};`)}
    }
  }`;

/** For each entry of `a`: clears it above the diagonal, and fails at a bad pivot. The runtime reports the lowest. */
export const FINISH_STATEMENTS = `
  let row = i / shapes.a.x;
  let column = i % shapes.a.x;
  if (column > row) { a[i] = 0.0; }
  if (column == row && (a[i] == 0.0 || a[i] * a[i] <= ${SMALLEST_PIVOT_SHARE} * diagonal[row])) {
    fail(params.firstPivot + row);
  }`;
