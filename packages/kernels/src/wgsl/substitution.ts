import { BLOCK, blockFunctions, MAIN, PATCHES } from "./patches.js";

/** How many right-hand sides one workgroup solves. */
export const STRIP = PATCHES;

/** Where a substitution finds its operands, as WGSL expressions. `n` is the triangle's side. */
export interface SubstitutionLayout {
  readonly size: string;
  /** The lower triangle's entry at row `i` and column `j`. */
  readonly entry: string;
  /** Unknown `i` of right-hand side `system`. */
  readonly unknown: string;
  /** The right-hand sides to solve, end excluded. */
  readonly systems: readonly [string, string];
}

/**
 * Forward substitution for the unknowns from `params.start` to `params.end`. Right-hand sides are independent, so each
 * workgroup takes a strip of them. A thread reads back only unknowns that it stored itself, so storage needs no barrier.
 */
export function substitutionShader({ size, entry, unknown, systems }: SubstitutionLayout): string {
  return `
    ${blockFunctions(size, entry)}
    var<workgroup> known: array<array<vec4f, ${PATCHES + 1}>, ${STRIP}>;
    // Rows are split by their place in a patch, and padded, to spread reads over the memory banks.
    var<workgroup> staged: array<array<array<vec4f, ${PATCHES + 1}>, ${PATCHES}>, 4>;

    fn stagedPatch(down: u32, across: u32) -> mat4x4f {
      return mat4x4f(staged[0][down][across], staged[1][down][across], staged[2][down][across], staged[3][down][across]);
    }

    fn stage(down: u32, across: u32, cell: mat4x4f) {
      staged[0][down][across] = cell[0];
      staged[1][down][across] = cell[1];
      staged[2][down][across] = cell[2];
      staged[3][down][across] = cell[3];
    }

    fn load(system: u32, i: u32) -> f32 {
      let n = ${size};
      if (system < ${systems[1]} && i < params.end) { return ${unknown}; }
      return 0.0;
    }

    fn loadFour(system: u32, i: u32) -> vec4f {
      return vec4f(load(system, i), load(system, i + 1u), load(system, i + 2u), load(system, i + 3u));
    }

    fn store(system: u32, i: u32, value: f32) {
      let n = ${size};
      if (system < ${systems[1]} && i < params.end) { ${unknown} = value; }
    }

    ${MAIN} {
      let system = ${systems[0]} + group.x * ${STRIP}u + thread.y;
      let own = 4u * thread.x;
      for (var start = params.start; start < params.end; start += ${BLOCK}u) {
        var sum = vec4f();
        var cell = loadPatch(start, params.start, thread);
        var values = loadFour(system, params.start + own);
        for (var k = params.start; k < start; k += ${BLOCK}u) {
          stage(thread.y, thread.x, cell);
          known[thread.y][thread.x] = values;
          workgroupBarrier();
          cell = loadPatch(start, k + ${BLOCK}u, thread);
          values = loadFour(system, k + ${BLOCK}u + own);
          var part = vec4f();
          for (var q = 0u; q < ${PATCHES}u; q++) { part += known[thread.y][q] * stagedPatch(thread.x, q); }
          sum += part;
          workgroupBarrier();
        }
        // The last fetch ahead was of the diagonal block and its right-hand sides.
        stage(thread.y, thread.x, cell);
        values -= sum;
        workgroupBarrier();
        for (var q = 0u; q < patchesFrom(start); q++) {
          cell = stagedPatch(thread.x, q);
          if (thread.x == q) {
            values = substitute(cell, values);
            known[thread.y][q] = values;
          }
          workgroupBarrier();
          if (thread.x > q) { values -= known[thread.y][q] * cell; }
        }
        for (var i = 0u; i < 4u; i++) { store(system, start + own + i, values[i]); }
        workgroupBarrier();
      }
    }`;
}
