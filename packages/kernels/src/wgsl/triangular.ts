import { PANEL } from "../conventions.js";

// These shaders see a triangle as PANEL-square blocks, and a block as patches of 4×4: one for each thread.
// A patch is a mat4x4f whose *columns* hold the matrix's rows, so `v * cell` is v's dot product with each row.
const PATCHES = PANEL / 4;

/** How many right-hand sides one workgroup solves. */
export const STRIP = PATCHES;

const MAIN = `
  @compute @workgroup_size(${PATCHES}, ${PATCHES})
  fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u)`;

/** What both shaders use. `entry` is the triangle's entry at row `i` and column `j`, and `size` its side. */
function blockFunctions(size: string, entry: string): string {
  return `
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

    // What lies past the edge or above the diagonal never reaches a stored value, so any entry will do there.
    fn entry(row: u32, column: u32) -> f32 {
      let n = ${size};
      let i = min(row, n - 1u);
      let j = min(column, n - 1u);
      return ${entry};
    }

    fn entries(i: u32, j: u32) -> vec4f {
      return vec4f(entry(i, j), entry(i, j + 1u), entry(i, j + 2u), entry(i, j + 3u));
    }

    // This thread's patch of the block with this corner.
    fn loadPatch(row: u32, column: u32, thread: vec3u) -> mat4x4f {
      let i = row + 4u * thread.y;
      let j = column + 4u * thread.x;
      return mat4x4f(entries(i, j), entries(i + 1u, j), entries(i + 2u, j), entries(i + 3u, j));
    }

    // How many patches of a diagonal block are inside the triangle.
    fn patchesFrom(start: u32) -> u32 {
      return min(${PATCHES}u, (${size} - start + 3u) / 4u);
    }

    // WGSL's division may be 2.5 units in the last place out. One Newton step makes exact quotients exact.
    fn divide(top: f32, bottom: f32) -> f32 {
      let rough = top / bottom;
      return rough + fma(-rough, bottom, top) / bottom;
    }

    fn substitute(triangle: mat4x4f, values: vec4f) -> vec4f {
      let x = divide(values.x, triangle[0].x);
      let y = divide(values.y - triangle[1].x * x, triangle[1].y);
      let z = divide(values.z - dot(triangle[2].xy, vec2f(x, y)), triangle[2].z);
      let w = divide(values.w - dot(triangle[3].xyz, vec3f(x, y, z)), triangle[3].w);
      return vec4f(x, y, z, w);
    }`;
}

/** Where a substitution finds its operands, as WGSL expressions. `n` is the triangle's side. */
export interface SubstitutionLayout {
  readonly size: string;
  /** The lower triangle's entry at row `i` and column `j`. */
  readonly entry: string;
  /** Unknown `i` of right-hand side `system`. */
  readonly unknown: string;
  /** The right-hand sides to solve, end excluded. */
  readonly systems: readonly [string, string];
  /** The unknowns to find, end excluded. Earlier ones are known already. */
  readonly unknowns: readonly [string, string];
}

/**
 * Forward substitution in one dispatch: right-hand sides are independent, so each workgroup takes a strip of them
 * down the whole triangle. A thread reads back only unknowns that it stored itself, so storage needs no barrier.
 */
export function substitutionShader({ size, entry, unknown, systems, unknowns }: SubstitutionLayout): string {
  return `
    ${blockFunctions(size, entry)}
    var<workgroup> known: array<array<vec4f, ${PATCHES + 1}>, ${STRIP}>;

    fn load(system: u32, i: u32) -> f32 {
      let n = ${size};
      if (system < ${systems[1]} && i < n) { return ${unknown}; }
      return 0.0;
    }

    fn loadFour(system: u32, i: u32) -> vec4f {
      return vec4f(load(system, i), load(system, i + 1u), load(system, i + 2u), load(system, i + 3u));
    }

    fn store(system: u32, i: u32, value: f32) {
      let n = ${size};
      if (system < ${systems[1]} && i < n) { ${unknown} = value; }
    }

    ${MAIN} {
      let system = ${systems[0]} + group.x * ${STRIP}u + thread.y;
      let own = 4u * thread.x;
      for (var start = ${unknowns[0]}; start < ${unknowns[1]}; start += ${PANEL}u) {
        var sum = vec4f();
        var cell = loadPatch(start, 0u, thread);
        var values = loadFour(system, own);
        for (var k = 0u; k < start; k += ${PANEL}u) {
          stage(thread.y, thread.x, cell);
          known[thread.y][thread.x] = values;
          workgroupBarrier();
          cell = loadPatch(start, k + ${PANEL}u, thread);
          values = loadFour(system, k + ${PANEL}u + own);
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

/** One workgroup updates the diagonal block of `a` at `params.start` from the columns before it, and factors it. */
export const FACTOR_SHADER = `
  ${blockFunctions("shapes.a.x", "a[i * n + j]")}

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

  // What one column of staged patches takes from this thread's patch.
  fn share(thread: vec3u, q: u32) -> mat4x4f {
    return transpose(stagedPatch(thread.x, q)) * stagedPatch(thread.y, q);
  }

  ${MAIN} {
    let start = params.start;
    var sum = mat4x4f();
    var cell = loadPatch(start, 0u, thread);
    for (var k = 0u; k < start; k += ${PANEL}u) {
      stage(thread.y, thread.x, cell);
      workgroupBarrier();
      cell = loadPatch(start, k + ${PANEL}u, thread);
      var part = mat4x4f();
      for (var q = 0u; q < ${PATCHES}u; q++) { part += share(thread, q); }
      sum += part;
      workgroupBarrier();
    }
    cell -= sum;
    for (var q = 0u; q < patchesFrom(start); q++) {
      if (thread.x == q && thread.y == q) {
        cell = factor(cell);
        stage(q, q, cell);
      }
      workgroupBarrier();
      if (thread.x == q && thread.y > q) {
        let top = stagedPatch(q, q);
        cell = mat4x4f(substitute(top, cell[0]), substitute(top, cell[1]), substitute(top, cell[2]), substitute(top, cell[3]));
        stage(thread.y, q, cell);
      }
      workgroupBarrier();
      if (thread.x > q && thread.y >= thread.x) { cell -= share(thread, q); }
    }
    // Threads past the edge have read entries that others now overwrite.
    storageBarrier();
    for (var i = 0u; i < 16u; i++) {
      let row = start + 4u * thread.y + i / 4u;
      let column = start + 4u * thread.x + i % 4u;
      if (row < shapes.a.x && column <= row) { a[row * shapes.a.x + column] = cell[i / 4u][i % 4u]; }
    }
  }`;

/** For each entry of `a`: clears it above the diagonal, and fails at the first zero on the diagonal. */
export const FINISH_STATEMENTS = `
  let n = shapes.a.x;
  let row = i / n;
  if (i % n > row) { a[i] = 0.0; }
  if (i % n == row && a[i] == 0.0) {
    var first = 0u;
    while (a[first * (n + 1u)] != 0.0) { first++; }
    if (first == row) { fail(params.firstPivot + row); }
  }`;
