import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { BLOCK, MAIN, STRIP, STRIP_FUNCTIONS } from "../triangular/strip-shader.js";
import { four, lines } from "../wgsl/text.js";

/** Finishes a column of the patch `top`. What that does to the entries on and above the diagonal does not matter. */
const factorColumn = (j: number): string => `{
  let found = root(top[${j}][${j}]);
  diagonal[${j}] = found.x;
  reciprocals[${j}] = found.y;
  top[${j}] = Four(${four((i) => `divide(top[${j}][${i}], found.x, found.y)`)});
  ${lines(3 - j, (k) => `top[${j + 1 + k}] -= top[${j}] * top[${j}][${j + 1 + k}];`)}
}`;

/**
 * One workgroup factors the `params.size` rows and columns of `a` from `params.first` on, a block of columns at a time.
 * Each row of the factor solves a system with the rows above it, so this is substitution, except that each diagonal
 * block is factored when it is first met.
 */
export const panelShader = (type: Float): string => `
  ${realDeclarations(type)}
  ${STRIP_FUNCTIONS}

  fn indexOf(i: u32, j: u32) -> u32 {
    return (params.first + i) * shapes.a.x + params.first + j;
  }

  fn entry(i: u32, j: u32) -> Real {
    return a[indexOf(min(i, params.size - 1u), min(j, params.size - 1u))];
  }

  fn unknown(i: u32, system: u32) -> Real {
    return entry(system, i);
  }

  fn store(row: u32, first: u32, values: Four) {
    for (var j = 0u; j < 4u; j++) {
      if (row < params.size && first + j <= row) { a[indexOf(row, first + j)] = values[j]; }
    }
  }

  // The square root and its reciprocal, or zeros for a bad pivot. One Newton step makes exact roots exact.
  fn root(pivot: Real) -> vec2<Real> {
    if (!isNormal(pivot) || pivot < 0) { return vec2<Real>(); }
    let reciprocal = inverseSqrt(pivot);
    let rough = pivot * reciprocal;
    return vec2(fma(fma(-rough, rough, pivot), reciprocal / 2, rough), reciprocal);
  }

  // Finishes one row of the four columns at 'step'. Each row's thread factors their top patch itself, to save a barrier.
  fn finishRow(row: u32, step: u32) -> Four {
    var top = transpose(Patch(${four((i) => `known[4u * step + ${i}u][step]`)}));
    var diagonal = Four();
    var reciprocals = Four();
    ${lines(4, factorColumn)}
    let values = solvePatch(top, diagonal, reciprocals, known[row][step]);
    return select(values, diagonal, vec4u(row) == 4u * step + vec4u(0, 1, 2, 3));
  }

  // Factors the diagonal block, of which each thread has four entries of a row, and leaves it staged.
  fn factorBlock(start: u32, updated: Four, thread: vec3u) {
    var values = updated;
    for (var step = 0u; step < patchesFrom(start); step++) {
      if (thread.x == step) { known[thread.y][step] = values; }
      workgroupBarrier();
      // The first threads take a row each, so that the others, whole subgroups of them, can wait.
      let row = thread.y * ${BLOCK / 4}u + thread.x;
      if (row < ${BLOCK}u) { stage(row, step, finishRow(row, step)); }
      workgroupBarrier();
      let finished = staged[thread.y % 4u][thread.y / 4u][step];
      if (thread.x == step) { values = finished; }
      if (thread.x > step) { values = subtract(values, stagedPatch(thread.x, step), finished); }
    }
    store(start + thread.y, start + 4u * thread.x, values);
  }

  ${MAIN} {
    for (var start = 0u; start < params.size; start += ${BLOCK}u) {
      for (var strip = start; strip < params.size; strip += ${STRIP}u) {
        let updated = eliminateEarlier(start, strip, thread);
        storageBarrier();
        if (strip == start) { factorBlock(start, updated[0], thread); }
        let values = solveBlock(start, false, updated, thread);
        if (strip > start) { store(strip + thread.y, start + 4u * thread.x, values[0]); }
        store(strip + thread.y + ${BLOCK}u, start + 4u * thread.x, values[1]);
        storageBarrier();
      }
    }
  }`;
