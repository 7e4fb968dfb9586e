// The WGSL that substitution and Cholesky share. A workgroup solves a strip of right-hand sides, or systems, a block of
// unknowns at a time. Each thread has four neighbouring unknowns, in each of two systems. A patch is a 4×4 part of the
// triangle. In f32 all of it fits the 256 threads and 16,384 bytes that every adapter has.
import { four, lines } from "../wgsl/text.js";

/** How many unknowns a block has. */
export const BLOCK = 32;
/** How many systems a strip has. */
export const STRIP = 2 * BLOCK;
export const PATCHES = BLOCK / 4;

/** `thread.x` numbers the patches of a block, and `thread.y` the systems in half a strip. */
export const MAIN = `
  @compute @workgroup_size(${PATCHES}, ${BLOCK})
  fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u)`;

/**
 * The shader must add the type `Real`, the parameter `size`, and the functions `entry(i, j)` for the lower triangle and
 * `unknown(i, system)`. They are also asked for places above the diagonal and past the edges. Any value will do there,
 * because it reaches no unknown that exists.
 */
export const STRIP_FUNCTIONS = `
  alias Four = vec4<Real>;
  alias Patch = mat4x4<Real>;
  // A column for each of a thread's systems.
  alias Pair = mat2x4<Real>;

  // A block of the triangle. Rows are split by their place in a patch, and padded, to spread reads over the memory banks.
  var<workgroup> staged: array<array<array<Four, ${PATCHES + 1}>, ${PATCHES}>, 4>;
  var<workgroup> known: array<array<Four, ${PATCHES + 1}>, ${STRIP}>;

  fn stage(row: u32, across: u32, entries: Four) {
    staged[row % 4u][row / 4u][across] = entries;
  }

  fn stagedPatch(down: u32, across: u32) -> Patch {
    return transpose(Patch(${four((row) => `staged[${row}][down][across]`)}));
  }

  fn share(thread: vec3u, values: Pair) {
    known[thread.y][thread.x] = values[0];
    known[thread.y + ${BLOCK}u][thread.x] = values[1];
  }

  fn entries(i: u32, j: u32) -> Four {
    return Four(entry(i, j), entry(i, j + 1u), entry(i, j + 2u), entry(i, j + 3u));
  }

  fn unknowns(i: u32, system: u32) -> Four {
    return Four(unknown(i, system), unknown(i + 1u, system), unknown(i + 2u, system), unknown(i + 3u, system));
  }

  fn unknownsOfPair(i: u32, system: u32) -> Pair {
    return Pair(unknowns(i, system), unknowns(i, system + ${BLOCK}u));
  }

  fn subtract(values: Four, cell: Patch, solved: Four) -> Four {
    return values - cell[0] * solved.x - cell[1] * solved.y - cell[2] * solved.z - cell[3] * solved.w;
  }

  // Subtracts what the four known unknowns at 'across' contribute to the thread's own.
  fn eliminate(values: Pair, across: u32, thread: vec3u) -> Pair {
    let cell = stagedPatch(thread.x, across);
    return Pair(
      subtract(values[0], cell, known[thread.y][across]),
      subtract(values[1], cell, known[thread.y + ${BLOCK}u][across]));
  }

  // Gives the right-hand sides of the block at 'start', less the part of all earlier blocks, and stages the diagonal
  // block. A thread reads only unknowns that it stored itself, so storage needs no barrier.
  fn eliminateEarlier(start: u32, strip: u32, thread: vec3u) -> Pair {
    let own = 4u * thread.x;
    var total = Pair();
    var row = entries(start + thread.y, own);
    var values = unknownsOfPair(own, strip + thread.y);
    for (var k = 0u; k < start; k += ${BLOCK}u) {
      stage(thread.y, thread.x, row);
      share(thread, values);
      workgroupBarrier();
      row = entries(start + thread.y, k + ${BLOCK}u + own);
      values = unknownsOfPair(k + ${BLOCK}u + own, strip + thread.y);
      // Summing each block by itself keeps rounding errors small.
      var part = Pair();
      ${lines(PATCHES, (across) => `part = eliminate(part, ${across}u, thread);`)}
      total += part;
      workgroupBarrier();
    }
    // The last fetch ahead was of the diagonal block and its right-hand sides.
    stage(thread.y, thread.x, row);
    workgroupBarrier();
    return values + total;
  }

  // Much quicker than a division, and one Newton step makes exact quotients exact.
  fn divide(top: Real, bottom: Real, reciprocal: Real) -> Real {
    let rough = top * reciprocal;
    return fma(fma(-rough, bottom, top), reciprocal, rough);
  }

  fn solvePatch(cell: Patch, diagonal: Four, reciprocals: Four, values: Four) -> Four {
    let x = divide(values.x, diagonal.x, reciprocals.x);
    let y = divide(values.y - cell[0].y * x, diagonal.y, reciprocals.y);
    let z = divide(values.z - cell[0].z * x - cell[1].z * y, diagonal.z, reciprocals.z);
    let w = divide(values.w - cell[0].w * x - cell[1].w * y - cell[2].w * z, diagonal.w, reciprocals.w);
    return Four(x, y, z, w);
  }

  // How many patches of the block at 'start' lie inside the triangle.
  fn patchesFrom(start: u32) -> u32 {
    return min(${PATCHES}u, (params.size - start + 3u) / 4u);
  }

  // Solves with the staged diagonal block.
  fn solveBlock(start: u32, isUnit: bool, rightSides: Pair, thread: vec3u) -> Pair {
    let cell = stagedPatch(thread.x, thread.x);
    let diagonal = select(Four(cell[0].x, cell[1].y, cell[2].z, cell[3].w), Four(1), isUnit);
    let reciprocals = 1 / diagonal;
    var values = rightSides;
    for (var step = 0u; step < patchesFrom(start); step++) {
      if (thread.x == step) {
        values = Pair(solvePatch(cell, diagonal, reciprocals, values[0]), solvePatch(cell, diagonal, reciprocals, values[1]));
        share(thread, values);
      }
      workgroupBarrier();
      if (thread.x > step) { values = eliminate(values, step, thread); }
    }
    workgroupBarrier();
    return values;
  }`;
