import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { BLOCK, MAIN, STRIP, STRIP_FUNCTIONS } from "../triangular/strip-shader.js";
import { four, lines } from "../wgsl/text.js";

/** Finishes a column of the patch `top`. What that does to the entries on and above the diagonal does not matter. */
const factorColumn = (j: number): string => `
  roots[${j}] = root(top[${j}][${j}]);
  top[${j}] = Four(${four((i) => `divide(top[${j}][${i}], roots[${j}])`)});
  ${lines(3 - j, (k) => `top[${j + 1 + k}] -= top[${j}] * top[${j}][${j + 1 + k}];`)}`;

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
    return a[indexOf(i, j)];
  }

  fn unknown(i: u32, system: u32) -> Real {
    return entry(system, i);
  }

  fn store(row: u32, first: u32, values: Four) {
    if (row >= params.size) { return; }
    ${lines(4, (j) => `if (first + ${j}u <= row) { a[indexOf(row, first + ${j}u)] = values[${j}]; }`)}
  }

  // The square root and its reciprocal, or zeros for a bad pivot. One Newton step makes exact roots exact. Starting from
  // inverseSqrt would be quicker, but under NVIDIA's Vulkan driver that gives an inexact root of 9.
  fn root(pivot: Real) -> vec2<Real> {
    let rough = sqrt(pivot);
    let refined = rough + fma(-rough, rough, pivot) / (2 * rough);
    let found = vec2(refined, 1 / refined);
    return select(vec2<Real>(), found, isNormal(pivot) && pivot > 0);
  }

  // Finishes one row of the four columns at 'step'. Each row's thread factors their top patch itself, to save a barrier.
  fn finishRow(row: u32, step: u32) -> Four {
    var top = transpose(Patch(${four((i) => `known[4u * step + ${i}u][step]`)}));
    var roots = Divisors();
    ${lines(4, factorColumn)}
    let values = solvePatch(top, roots, known[row][step]);
    return select(values, transpose(roots)[0], vec4u(row) == 4u * step + vec4u(0, 1, 2, 3));
  }

  // Factors the diagonal block, of which each thread has four entries of a row, and leaves it staged.
  fn factorBlock(start: u32, updated: Four, thread: u32) {
    let place = placeOf(thread);
    var values = updated;
    for (var step = 0u; 4u * step < min(${BLOCK}u, params.size - start); step++) {
      if (place.x == step) { known[place.y][step] = values; }
      workgroupBarrier();
      if (thread < ${BLOCK}u) { stage(thread, step, finishRow(thread, step)); }
      workgroupBarrier();
      let finished = staged[place.y % 4u][place.y / 4u][step];
      if (place.x == step) { values = finished; }
      if (place.x > step) { values = subtract(values, stagedPatch(place.x, step), finished); }
    }
    store(start + place.y, start + 4u * place.x, values);
  }

  ${MAIN} {
    let place = placeOf(thread);
    for (var start = 0u; start < params.size; start += ${BLOCK}u) {
      for (var strip = start; strip < params.size; strip += ${STRIP}u) {
        let updated = eliminateEarlier(start, strip, place);
        storageBarrier();
        if (strip == start) { factorBlock(start, updated[0], thread); }
        let values = solveBlock(start, false, updated, thread);
        if (strip > start) { store(strip + place.y, start + 4u * place.x, values[0]); }
        store(strip + place.y + ${BLOCK}u, start + 4u * place.x, values[1]);
        storageBarrier();
      }
    }
  }`;
