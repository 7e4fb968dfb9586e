// The WGSL that substitution and Cholesky share. A workgroup solves a strip of right-hand sides, or systems, a block of
// unknowns at a time. A patch is a 4×4 part of the triangle. In f32 all of it fits the 256 threads and 16,384 bytes that
// every adapter has.
import { four, lines } from "../wgsl/text.js";

/** How many unknowns a block has. */
export const BLOCK = 32;
/** How many systems a strip has. */
export const STRIP = 2 * BLOCK;
const PATCHES = BLOCK / 4;

export const MAIN = `
  @compute @workgroup_size(${PATCHES * BLOCK})
  fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u)`;

/** Solves for one patch's unknowns of a system that is all in registers, and subtracts their part from the later ones. */
const solveStep = (step: number): string => `
  if (start + ${4 * step}u >= params.size) { return; }
  x${step} = solvePatch(stagedPatch(${step}u, ${step}u), divisors(${step}u), x${step});
  known[system][${step}] = x${step};
  ${lines(PATCHES - 1 - step, (i) => `x${step + 1 + i} = subtract(x${step + 1 + i}, stagedPatch(${step + 1 + i}u, ${step}u), x${step});`)}`;

/**
 * The shader must add the type `Real`, the parameter `size`, and the functions `entry(i, j)` for the lower triangle and
 * `unknown(i, system)`. They are also asked for places above the diagonal and past the edges. Any value will do there,
 * even one from outside the buffer, because it reaches no unknown that exists.
 */
export const STRIP_FUNCTIONS = `
  alias Four = vec4<Real>;
  alias Patch = mat4x4<Real>;
  // A column for each of a thread's systems.
  alias Pair = mat2x4<Real>;
  // Four diagonal entries, each with its reciprocal.
  alias Divisors = mat4x2<Real>;

  // A block of the triangle. Rows are split by their place in a patch, and padded, to spread reads over the memory banks.
  var<workgroup> staged: array<array<array<Four, ${PATCHES + 1}>, ${PATCHES}>, 4>;
  var<workgroup> known: array<array<Four, ${PATCHES + 1}>, ${STRIP}>;
  var<workgroup> diagonal: array<vec2<Real>, ${BLOCK}>;

  // A thread has the four unknowns of patch x, in the systems y and y + ${BLOCK}. Neighbouring threads share one or the
  // other in pairs, because a GPU serves a pair's read of workgroup memory at once.
  fn placeOf(thread: u32) -> vec2u {
    return vec2u(thread / 2u % ${PATCHES}u, thread / ${2 * PATCHES}u * 2u + thread % 2u);
  }

  fn stage(row: u32, across: u32, entries: Four) {
    staged[row % 4u][row / 4u][across] = entries;
  }

  fn stagedPatch(down: u32, across: u32) -> Patch {
    return transpose(Patch(${four((row) => `staged[${row}][down][across]`)}));
  }

  fn share(place: vec2u, values: Pair) {
    known[place.y][place.x] = values[0];
    known[place.y + ${BLOCK}u][place.x] = values[1];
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
  fn eliminate(values: Pair, across: u32, place: vec2u) -> Pair {
    let cell = stagedPatch(place.x, across);
    return Pair(
      subtract(values[0], cell, known[place.y][across]),
      subtract(values[1], cell, known[place.y + ${BLOCK}u][across]));
  }

  // Gives the right-hand sides of the block at 'start', less the part of all earlier blocks, and stages the diagonal
  // block. A thread reads only unknowns that it stored itself, so storage needs no barrier.
  fn eliminateEarlier(start: u32, strip: u32, place: vec2u) -> Pair {
    let own = 4u * place.x;
    var total = Pair();
    var row = entries(start + place.y, own);
    var values = unknownsOfPair(own, strip + place.y);
    for (var k = 0u; k < start; k += ${BLOCK}u) {
      stage(place.y, place.x, row);
      share(place, values);
      workgroupBarrier();
      row = entries(start + place.y, k + ${BLOCK}u + own);
      values = unknownsOfPair(k + ${BLOCK}u + own, strip + place.y);
      // Summing each block by itself keeps rounding errors small.
      var part = Pair();
      // If this were all unrolled, NVIDIA's assembler would move the fetches above to the end of it.
      for (var across = 0u; across < ${PATCHES}u; across += 4u) {
        ${lines(4, (i) => `part = eliminate(part, across + ${i}u, place);`)}
      }
      total += part;
      workgroupBarrier();
    }
    // The last fetch ahead was of the diagonal block and its right-hand sides.
    stage(place.y, place.x, row);
    workgroupBarrier();
    return values + total;
  }

  // Much quicker than a division, and one Newton step makes exact quotients exact.
  fn divide(top: Real, divisor: vec2<Real>) -> Real {
    let rough = top * divisor.y;
    return fma(fma(-rough, divisor.x, top), divisor.y, rough);
  }

  fn divisors(down: u32) -> Divisors {
    return Divisors(${four((i) => `diagonal[4u * down + ${i}u]`)});
  }

  fn solvePatch(cell: Patch, by: Divisors, values: Four) -> Four {
    let x = divide(values.x, by[0]);
    let y = divide(values.y - cell[0].y * x, by[1]);
    let z = divide(values.z - cell[0].z * x - cell[1].z * y, by[2]);
    let w = divide(values.w - cell[0].w * x - cell[1].w * y - cell[2].w * z, by[3]);
    return Four(x, y, z, w);
  }

  fn solveSystem(start: u32, system: u32) {
    ${lines(PATCHES, (step) => `var x${step} = known[system][${step}];`)}
    ${lines(PATCHES, solveStep)}
  }

  // Solves with the staged diagonal block. One thread takes a whole system, which is quicker than a barrier at each step.
  fn solveBlock(start: u32, isUnit: bool, rightSides: Pair, thread: u32) -> Pair {
    let place = placeOf(thread);
    share(place, rightSides);
    if (thread < ${BLOCK}u) {
      let divisor = select(staged[thread % 4u][thread / 4u][thread / 4u][thread % 4u], 1, isUnit);
      diagonal[thread] = vec2(divisor, 1 / divisor);
    }
    workgroupBarrier();
    if (thread < ${STRIP}u) { solveSystem(start, thread); }
    workgroupBarrier();
    return Pair(known[place.y][place.x], known[place.y + ${BLOCK}u][place.x]);
  }`;
