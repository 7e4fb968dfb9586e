import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { four, lines } from "../wgsl/text.js";

/** The sizes that the shaders for a panel are made for. */
export interface PanelShape {
  /** The most columns in a subpanel: a multiple of 4, and at most an eighth of the threads. */
  readonly subpanel: number;
  readonly threads: number;
}

/** A candidate for the pivot, and the search for the first of the largest. */
const search = (type: Float, { subpanel }: PanelShape): string => `
  struct Candidate { size: vec2u, row: u32 }

  // For each step: the high and low words of the largest magnitude, and the complement of the first row that has it.
  var<workgroup> votes: array<array<atomic<u32>, 3>, ${subpanel}>;

  // A thread meets its rows in order, so it keeps the first of equals.
  fn consider(best: Candidate, values: Four, quad: u32, isOpen: vec4<bool>) -> Candidate {
    var found = best;
    for (var i = 0u; i < 4u; i++) {
      let size = magnitude(values[i]);
      let isLarger = ${type === "f32" ? "size.x > found.size.x" : "size.x > found.size.x || (size.x == found.size.x && size.y > found.size.y)"};
      if (isOpen[i] && isLarger) { found = Candidate(size, 4u * quad + i); }
    }
    return found;
  }

  fn elect(step: u32, own: Candidate) -> u32 {
    atomicMax(&votes[step][0], own.size.x);
    storageBarrier();
    workgroupBarrier();
    var isBest = own.size.x == atomicLoad(&votes[step][0]);
    if (${type === "f64"}) {
      if (isBest) { atomicMax(&votes[step][1], own.size.y); }
      workgroupBarrier();
      isBest = isBest && own.size.y == atomicLoad(&votes[step][1]);
    }
    if (isBest) { atomicMax(&votes[step][2], ~own.row); }
    workgroupBarrier();
    return ~atomicLoad(&votes[step][2]);
  }`;

/**
 * One workgroup factors `params.steps` columns of a panel, from `params.firstColumn` on.
 *
 * The panel is stored transposed, and a thread takes four rows, a quad, at a time. The time goes into reading columns
 * through one multiprocessor's cache. So the order is left-looking, and earlier columns are read once for each group of
 * four later ones.
 */
export const subpanelShader = (type: Float, shape: PanelShape): string => `
  ${realDeclarations(type)}
  alias Four = vec4<Real>;
  alias Group = mat4x4<Real>;
  ${search(type, shape)}

  // For each column, its entries of U so far, and zeros after them. The padding spreads the memory banks.
  var<workgroup> upper: array<array<Four, ${shape.subpanel / 4 + 1}>, ${shape.subpanel}>;
  // The entries of L in the pivot's row, and zeros after them.
  var<workgroup> multipliers: array<Real, ${shape.subpanel}>;

  fn indexOf(column: u32, quad: u32) -> u32 {
    return (params.firstColumn + column) * (shapes.panel.y / 4u) + quad;
  }

  // Which rows of the quad have not been a pivot before this step.
  fn openRows(step: u32, quad: u32) -> vec4<bool> {
    let top = params.firstRow + step;
    return vec4u(0, 1, 2, 3) + (4u * quad - top) < vec4u(params.rows - top);
  }

  fn loadGroup(column: u32, quad: u32) -> Group {
    return Group(${four((j) => `panel[indexOf(column + ${j}u, quad)]`)});
  }

  fn store(column: u32, quad: u32, values: Four, isOpen: vec4<bool>) {
    let at = indexOf(column, quad);
    if (all(isOpen)) { panel[at] = values; } else { panel[at] = select(panel[at], values, isOpen); }
  }

  fn subtract(values: Four, lower: Group, u: Four) -> Four {
    return values - lower[0] * u.x - lower[1] * u.y - lower[2] * u.z - lower[3] * u.w;
  }

  // Brings the group of columns at 'step' up to date with all earlier groups, and searches its first column.
  fn updateGroup(step: u32, thread: u32) -> Candidate {
    var best = Candidate(vec2u(), params.firstRow + step);
    for (var quad = params.firstRow / 4u + thread; 4u * quad < params.rows; quad += ${shape.threads}u) {
      let isOpen = openRows(step, quad);
      var values = loadGroup(step, quad);
      for (var earlier = 0u; earlier < step; earlier += 4u) {
        let lower = loadGroup(earlier, quad);
        values = Group(${four((j) => `subtract(values[${j}], lower, upper[step + ${j}u][earlier / 4u])`)});
      }
      if (step > 0u) {
        ${lines(4, (j) => `store(step + ${j}u, quad, values[${j}], isOpen);`)}
      }
      best = consider(best, values[0], quad, isOpen);
    }
    return best;
  }

  // A thread for each column moves the pivot's row up. Right of the pivot it subtracts what that row is still owed.
  fn interchange(step: u32, row: u32, column: u32) {
    let top = params.firstRow + step;
    var value = Real();
    if (column < params.steps) {
      value = panel[indexOf(column, row / 4u)][row % 4u];
      panel[indexOf(column, row / 4u)][row % 4u] = panel[indexOf(column, top / 4u)][top % 4u];
      if (column < step) { multipliers[column] = value; }
      if (column == step) { pivots[params.firstPivot + step] = i32(row); }
    }
    workgroupBarrier();
    if (column < params.steps) {
      if (column > step) {
        for (var k = select(0u, step & ~3u, column / 4u == step / 4u); k < step; k += 4u) {
          let u = upper[column][k / 4u];
          value = value ${lines(4, (i) => `- multipliers[k + ${i}u] * u[${i}]`)};
        }
      }
      upper[column][step / 4u][step % 4u] = value;
      panel[indexOf(column, top / 4u)][top % 4u] = value;
    }
    storageBarrier();
    workgroupBarrier();
  }

  // Divides the column by its pivot. If the next column is in the same group, brings that up to date and searches it.
  fn finishColumn(step: u32, thread: u32) -> Candidate {
    let place = step % 4u;
    let pivot = upper[step][step / 4u][place];
    let reciprocal = 1 / pivot;
    let u = upper[min(step + 1u, ${shape.subpanel - 1}u)][step / 4u];
    let last = u[place];
    var best = Candidate(vec2u(), params.firstRow + step + 1u);
    for (var quad = params.firstRow / 4u + thread; 4u * quad < params.rows; quad += ${shape.threads}u) {
      let isOpen = openRows(step + 1u, quad);
      let entries = panel[indexOf(step, quad)];
      var next = Four();
      var first = Four();
      var second = Four();
      if (place < 3u) { next = panel[indexOf(step + 1u, quad)]; }
      if (place == 1u || place == 2u) { first = panel[indexOf(step - place, quad)]; }
      if (place == 2u) { second = panel[indexOf(step - 1u, quad)]; }
      // One Newton step makes exact quotients exact.
      let rough = entries * reciprocal;
      let lower = fma(fma(-rough, Four(pivot), entries), Four(reciprocal), rough);
      panel[indexOf(step, quad)] = select(entries, lower, isOpen);
      if (place < 3u) {
        let values = next - first * u.x - second * u.y - lower * last;
        panel[indexOf(step + 1u, quad)] = select(next, values, isOpen);
        best = consider(best, values, quad, isOpen);
      }
    }
    return best;
  }

  @compute @workgroup_size(${shape.threads})
  fn main(@builtin(local_invocation_index) thread: u32) {
    var best = Candidate();
    for (var step = 0u; step < params.steps; step++) {
      if (step % 4u == 0u) { best = updateGroup(step, thread); }
      interchange(step, elect(step, best), thread);
      best = finishColumn(step, thread);
    }
  }`;
