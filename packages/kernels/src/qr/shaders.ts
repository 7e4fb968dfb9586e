import type { Float } from "../block.js";
import { placedIndex } from "../placement.js";
import { PRECISIONS, realDeclarations } from "../precision.js";
import { four } from "../wgsl/text.js";
import { CHUNK_ROWS, negligibleSquares, WIDEST_PANEL } from "./conventions.js";

// A quad is four neighbouring entries of a row. A layer is as many rows as a panel has columns, so the diagonal lies in a
// chunk's first layer. A workgroup has a thread for each quad of a layer, and a lane is the threads of one row.
export const LANES = WIDEST_PANEL;
const QUADS = WIDEST_PANEL / 4;
const LAYERS = CHUNK_ROWS / LANES;

const FORMATS = {
  f32: { fromHighWord: "bitcast<f32>(word)", fractionBits: 23, bias: 127 },
  f64: { fromHighWord: "bitcast<f64>(vec2u(0u, word))", fractionBits: 20, bias: 1023 },
};

function floats(type: Float): string {
  const { fromHighWord, fractionBits, bias } = FORMATS[type];
  return `
    ${realDeclarations(type)}
    const BIAS = ${bias}u;
    const NOT_FINITE = ${2 * bias + 1}u;

    fn exponentOf(value: Real) -> u32 { return magnitude(value).x >> ${fractionBits}u; }

    // The inverse of exponentOf: a power of two, or infinity.
    fn withExponent(exponent: u32) -> Real {
      let word = exponent << ${fractionBits}u;
      return ${fromHighWord};
    }`;
}

const PANEL_ACCESS = `
  alias Quad = vec4<Real>;
  alias Layer = array<array<Quad, ${QUADS}>, ${LANES}>;

  fn indexOf(row: u32, column: u32) -> u32 { return row * shapes.a.y + params.start + column; }

  fn isInside(row: u32, column: u32) -> bool { return row < shapes.a.x && column < params.width; }

  fn loadQuad(row: u32, quad: u32) -> Quad {
    var values = Quad();
    for (var i = 0u; i < 4u; i++) {
      if (isInside(row, 4u * quad + i)) { values[i] = a[indexOf(row, 4u * quad + i)]; }
    }
    return values;
  }

  fn storeQuad(row: u32, quad: u32, values: Quad) {
    for (var i = 0u; i < 4u; i++) {
      if (isInside(row, 4u * quad + i)) { a[indexOf(row, 4u * quad + i)] = values[i]; }
    }
  }`;

const PANEL_MAIN = `
  @compute @workgroup_size(${QUADS}, ${LANES})
  fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) workgroup: vec3u)`;

const EACH_LAYER = `for (var k = 0u; k < ${LAYERS}u; k++)`;

/**
 * Each workgroup factors one chunk by Householder reflections, and then applies them in reverse to the identity to form
 * Q. Reflection j is I + v·vᵀ / divisors[j], and v is kept in column j, from the diagonal down. Every thread adds up a
 * part of v's products with the columns, and then lane j works out the multiple of v that each column gets.
 */
export const factorShader = (type: Float): string => `
  ${floats(type)}
  ${PANEL_ACCESS}

  alias Quads = array<Quad, ${LAYERS}>;
  alias Entries = array<Real, ${LAYERS}>;

  var<workgroup> exponents: array<atomic<u32>, ${WIDEST_PANEL}>;
  var<workgroup> column: array<array<Real, ${LANES}>, ${LAYERS}>;
  var<workgroup> dots: Layer;
  var<workgroup> multiples: array<Quad, ${QUADS}>;
  var<workgroup> divisors: array<Real, ${WIDEST_PANEL}>;

  fn shareColumn(own: ptr<function, Quads>, j: u32, thread: vec3u) {
    if (thread.x != j / 4u) { return; }
    let choice = select(Quad(), Quad(1), vec4u(0u, 1u, 2u, 3u) == vec4u(j % 4u));
    ${EACH_LAYER} { column[k][thread.y] = dot((*own)[k], choice); }
  }

  // Leaves in dots the products of the shared column, from row top down, with all columns. Returns this lane's part of it.
  fn multiplyColumn(own: ptr<function, Quads>, top: u32, thread: vec3u) -> Entries {
    workgroupBarrier();
    var v: Entries;
    ${EACH_LAYER} { v[k] = column[k][thread.y]; }
    if (thread.y < top) { v[0] = 0; }
    var sums = Quad();
    ${EACH_LAYER} { sums += v[k] * (*own)[k]; }
    dots[thread.y][thread.x] = sums;
    workgroupBarrier();
    return v;
  }

  fn wholeDots(quad: u32) -> Quad {
    var sums = Quad();
    for (var lane = 0u; lane < ${LANES}u; lane += 4u) {
      sums += (dots[lane][quad] + dots[lane + 1u][quad]) + (dots[lane + 2u][quad] + dots[lane + 3u][quad]);
    }
    return sums;
  }

  fn addMultiples(own: ptr<function, Quads>, v: Entries, quad: u32) {
    workgroupBarrier();
    let multiple = multiples[quad];
    ${EACH_LAYER} { (*own)[k] += v[k] * multiple; }
  }

  // WGSL's roots and quotients may be several units in the last place out. A Newton step mends each.
  fn root(square: Real) -> Real {
    let inverse = inverseSqrt(square);
    let rough = square * inverse;
    return rough + fma(-rough, rough, square) * (inverse / 2);
  }

  // A divisor of zero stands for no reflection, and gives zeros.
  fn divide(top: Quad, divisor: Real) -> Quad {
    let inverse = select(1 / divisor, 0, divisor == 0);
    let rough = top * inverse;
    return rough + fma(-rough, Quad(divisor), top) * inverse;
  }

  ${PANEL_MAIN} {
    let quad = thread.x;
    let lane = thread.y;
    let columns = 4u * quad + vec4u(0u, 1u, 2u, 3u);
    let firstRow = workgroup.x * ${CHUNK_ROWS}u + lane;
    var own: Quads;
    var largest = vec4u();
    ${EACH_LAYER} {
      own[k] = loadQuad(firstRow + k * ${LANES}u, quad);
      largest = max(largest, vec4u(${four((i) => `exponentOf(own[k][${i}])`)}));
    }
    for (var i = 0u; i < 4u; i++) { atomicMax(&exponents[columns[i]], largest[i]); }
    workgroupBarrier();

    // Each column is scaled to about 1, so that its squares are in range. One that is not finite is factored as zeros,
    // which keeps it from spoiling the others, and is marked in R by infinities.
    largest = vec4u(${four((i) => `atomicLoad(&exponents[columns[${i}]])`)});
    let isBad = largest == vec4u(NOT_FINITE);
    let exponent = clamp(largest, vec4u(1u), vec4u(2u * BIAS - 1u));
    let shrink = Quad(${four((i) => `withExponent(2u * BIAS - exponent[${i}])`)});
    ${EACH_LAYER} { own[k] = select(own[k] * shrink, Quad(), isBad); }

    var rowOfR = Quad();
    for (var j = 0u; j < params.width; j++) {
      shareColumn(&own, j, thread);
      let v = multiplyColumn(&own, j + 1u, thread);
      if (lane == j) {
        let pivot = column[0][j];
        let squares = wholeDots(j / 4u)[j % 4u];
        var diagonal = pivot;
        if (squares >= ${negligibleSquares(PRECISIONS[type])}) {
          let norm = root(fma(pivot, pivot, squares));
          diagonal = select(norm, -norm, pivot > 0);
        }
        let head = pivot - diagonal;
        let isLater = columns > vec4u(j);
        let multiple = select(Quad(), divide(head * own[0] + wholeDots(quad), head * diagonal), isLater);
        multiples[quad] = multiple;
        if (quad == 0u) { divisors[j] = head * diagonal; }
        rowOfR = select(select(Quad(), own[0] + head * multiple, isLater), Quad(diagonal), columns == vec4u(j));
        own[0] = select(own[0], Quad(head), columns == vec4u(j));
      }
      addMultiples(&own, v, quad);
    }
    for (var i = 0u; i < 4u; i++) {
      let entry = select(rowOfR[i] * withExponent(exponent[i]), withExponent(largest[i]), isBad[i] && columns[i] >= lane);
      if (max(lane, columns[i]) < params.width) {
        r[params.rStart + (workgroup.x * params.width + lane) * shapes.r.y + columns[i]] = entry;
      }
    }

    for (var left = params.width; left > 0u; left--) {
      let j = left - 1u;
      shareColumn(&own, j, thread);
      let isPivot = columns == vec4u(j);
      own[0] = select(own[0], Quad(Real(lane == j)), isPivot);
      for (var k = 1u; k < ${LAYERS}u; k++) { own[k] = select(own[k], Quad(), isPivot); }
      let v = multiplyColumn(&own, j, thread);
      if (lane == j) { multiples[quad] = select(Quad(), divide(wholeDots(quad), divisors[j]), columns >= vec4u(j)); }
      addMultiples(&own, v, quad);
    }
    ${EACH_LAYER} { storeQuad(firstRow + k * ${LANES}u, quad, own[k]); }
  }`;

/** Each workgroup multiplies one layer of a chunk by that chunk's square of `q`. */
export const combineShader = (type: Float): string => `
  alias Real = ${type};
  ${PANEL_ACCESS}

  var<workgroup> layer: Layer;
  var<workgroup> square: Layer;

  ${PANEL_MAIN} {
    let quad = thread.x;
    let lane = thread.y;
    let row = workgroup.x * ${LANES}u + lane;
    let first = (row / ${CHUNK_ROWS}u * params.width + lane) * params.width + 4u * quad;
    layer[lane][quad] = loadQuad(row, quad);
    // What is read past the edge of the square reaches no entry that is stored.
    square[lane][quad] = Quad(${four((i) => `q[min(first + ${i}u, arrayLength(&q) - 1u)]`)});
    workgroupBarrier();
    var sums = Quad();
    for (var k = 0u; k < params.width; k++) { sums += layer[lane][k / 4u][k % 4u] * square[k][quad]; }
    storeQuad(row, quad, sums);
  }`;

const CHECKERS = 64;

/** Each workgroup judges one column of a strip of R, whose last rows hold the diagonal. */
export const checkShader = (type: Float): string => `
  ${floats(type)}

  var<workgroup> sums: array<Real, ${CHECKERS}>;

  // The square of an entry, in units of the largest norm that the pivot allows its column, and at most 1.
  fn weigh(entry: Real, pivot: Real) -> Real {
    if (exponentOf(entry) == NOT_FINITE || !isNormal(pivot)) { return 1; }
    let part = abs(entry) * Real(params.tolerance);
    if (part >= pivot) { return 1; }
    return (part / pivot) * (part / pivot);
  }

  @compute @workgroup_size(${CHECKERS})
  fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) workgroup: vec3u) {
    let column = workgroup.x;
    let last = shapes.r.x - shapes.r.y + column;
    let pivot = abs(r[last * shapes.r.y + column]);
    var sum = Real();
    for (var row = thread; row <= last; row += ${CHECKERS}u) { sum += weigh(r[row * shapes.r.y + column], pivot); }
    sums[thread] = sum;
    workgroupBarrier();
    if (thread > 0u) { return; }
    for (var other = 1u; other < ${CHECKERS}u; other++) { sum += sums[other]; }
    if (sum >= 1) { fail(last + 1u); }
  }`;

export const COPY_THREADS = 256;

export const COPY_SHADER = `
  @compute @workgroup_size(${COPY_THREADS})
  fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x / params.columns;
    let column = id.x % params.columns;
    if (row >= params.rows) { return; }
    into[${placedIndex("into", "row", "column")}] = source[${placedIndex("source", "row", "column")}];
  }`;
