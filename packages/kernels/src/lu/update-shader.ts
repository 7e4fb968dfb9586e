import { four, lines } from "../wgsl/text.js";
import { composing } from "./moving-shaders.js";
import type { PanelShape } from "./subpanel-shader.js";

/**
 * Brings the rest of a transposed panel up to date with a subpanel. A workgroup takes four whole columns, so that it can
 * interchange their rows, solve for their part of U and subtract the product, all in one task. Left of the subpanel there
 * are only the interchanges. A subpanel with columns on its right is a full one.
 */
export const updateShader = ({ subpanel, threads }: PanelShape): string => `
  alias Four = vec4<panel_type>;
  ${composing(subpanel)}

  // The top of the subpanel, by column and row.
  var<workgroup> triangle: array<panel_type, ${subpanel ** 2}>;
  // The four columns' part of U, by row.
  var<workgroup> upper: array<Four, ${subpanel}>;

  fn indexOf(column: u32, row: u32) -> u32 {
    return column * shapes.panel.y + row;
  }

  fn loadRow(column: u32, row: u32) -> Four {
    return Four(${four((j) => `panel[indexOf(column + ${j}u, row)]`)});
  }

  fn storeRow(column: u32, row: u32, values: Four) {
    if (row >= params.rows) { return; }
    ${lines(4, (j) => `panel[indexOf(column + ${j}u, row)] = values[${j}];`)}
  }

  fn interchange(column: u32, thread: u32) {
    if (thread < params.steps) { partners[thread] = u32(pivots[params.firstPivot + thread]); }
    workgroupBarrier();
    var rows = vec2u();
    var values = Four();
    if (thread < ${2 * subpanel}u) {
      rows = moveOf(thread, params.firstRow, params.steps);
      values = loadRow(column, rows.x);
    }
    storageBarrier();
    if (rows.x != rows.y) { storeRow(column, rows.y, values); }
    storageBarrier();
  }

  // A thread for each of the top rows.
  fn solve(column: u32, thread: u32) {
    let hasRow = thread < ${subpanel}u;
    var values = Four();
    if (hasRow) { values = loadRow(column, params.firstRow + thread); }
    for (var at = thread; at < ${subpanel ** 2}u; at += ${threads}u) {
      triangle[at] = panel[indexOf(params.firstColumn + at / ${subpanel}u, params.firstRow + at % ${subpanel}u)];
    }
    for (var k = 0u; k < ${subpanel}u; k++) {
      if (thread == k) { upper[k] = values; }
      workgroupBarrier();
      if (hasRow && thread > k) { values -= triangle[k * ${subpanel}u + thread] * upper[k]; }
    }
    if (hasRow) { storeRow(column, params.firstRow + thread, values); }
  }

  // A thread takes four rows at a time, and four columns of L, so that many loads are under way.
  fn subtractProduct(column: u32, thread: u32) {
    for (var row = params.firstRow + ${subpanel}u + thread; row < params.rows; row += ${4 * threads}u) {
      ${lines(4, (i) => `var values${i} = loadRow(column, row + ${i * threads}u);`)}
      for (var k = 0u; k < ${subpanel}u; k += 4u) {
        ${lines(4, (i) => `let lower${i} = loadRow(params.firstColumn + k, row + ${i * threads}u);`)}
        ${lines(4, (j) => lines(4, (i) => `values${i} -= lower${i}[${j}] * upper[k + ${j}u];`))}
      }
      ${lines(4, (i) => `storeRow(column, row + ${i * threads}u, values${i});`)}
    }
  }

  @compute @workgroup_size(${threads})
  fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let column = 4u * group.x;
    if (column - params.firstColumn < params.steps) { return; }
    interchange(column, thread);
    if (column < params.firstColumn) { return; }
    solve(column, thread);
    subtractProduct(column, thread);
  }`;
