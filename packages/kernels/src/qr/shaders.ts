import type { Float } from "../block.js";
import { placedIndex } from "../placement.js";
import { PRECISIONS, realDeclarations } from "../precision.js";
import { CHUNK_ROWS, negligibleSquares, WIDEST_PANEL } from "./conventions.js";

// A workgroup has GROUPS threads for each column of a panel. A quad is four consecutive rows of one column, and the
// threads of a column take its quads in turn.
const GROUPS = 8;
const QUADS = CHUNK_ROWS / 4 / GROUPS;

/** The rows in which each thread has one quad. A panel's diagonal lies within the first such layer of a chunk. */
export const LAYER_ROWS = 4 * GROUPS;

const FORMATS = {
  f32: { fromHighWord: "bitcast<f32>(word)", fractionBits: 23, bias: 127 },
  f64: { fromHighWord: "bitcast<f64>(vec2u(0u, word))", fractionBits: 20, bias: 1023 },
};

function floats(type: Float): string {
  const { fromHighWord, fractionBits, bias } = FORMATS[type];
  return `
    ${realDeclarations(type)}
    alias Quad = vec4<Real>;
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
  fn indexOf(row: u32, column: u32) -> u32 { return row * shapes.a.y + params.start + column; }

  fn isInside(row: u32, column: u32) -> bool { return row < shapes.a.x && column < params.width; }

  fn loadQuad(row: u32, column: u32) -> Quad {
    var quad = Quad();
    for (var i = 0u; i < 4u; i++) {
      if (isInside(row + i, column)) { quad[i] = a[indexOf(row + i, column)]; }
    }
    return quad;
  }

  fn storeQuad(row: u32, column: u32, quad: Quad) {
    for (var i = 0u; i < 4u; i++) {
      if (isInside(row + i, column)) { a[indexOf(row + i, column)] = quad[i]; }
    }
  }`;

const PANEL_MAIN = `
  @compute @workgroup_size(${WIDEST_PANEL}, ${GROUPS})
  fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) workgroup: vec3u)`;

/**
 * Each workgroup factors one chunk by Householder reflections, and then applies them in reverse to the identity to form
 * Q. Reflection j is I + v·vᵀ / divisors[j], where v has heads[j] on the diagonal and the column's own tail below it.
 */
export const factorShader = (type: Float): string => `
  ${floats(type)}
  ${PANEL_ACCESS}

  alias Share = array<Quad, ${QUADS}>;
  alias Row = array<Real, ${WIDEST_PANEL}>;

  // Steps use the two tails in turn, so that one may be written while slower threads still read the other.
  var<workgroup> tails: array<array<Share, ${GROUPS}>, 2>;
  var<workgroup> dots: array<Row, ${GROUPS}>;
  var<workgroup> pivotRow: Row;
  var<workgroup> heads: Row;
  var<workgroup> divisors: Row;
  var<workgroup> exponents: array<atomic<u32>, ${WIDEST_PANEL}>;

  fn topRows(group: u32) -> vec4u { return 4u * group + vec4u(0u, 1u, 2u, 3u); }

  // The thread's first quad of column j of the identity.
  fn unit(j: u32, group: u32) -> Quad { return select(Quad(), Quad(1), topRows(group) == vec4u(j)); }

  fn shareTail(own: ptr<function, Share>, j: u32, group: u32) {
    tails[j % 2u][group][0] = select(Quad(), (*own)[0], topRows(group) > vec4u(j));
    for (var k = 1u; k < ${QUADS}u; k++) { tails[j % 2u][group][k] = (*own)[k]; }
  }

  fn dotWithTail(own: ptr<function, Share>, j: u32, group: u32) -> Real {
    var sums = Quad();
    for (var k = 0u; k < ${QUADS}u; k++) { sums += (*own)[k] * tails[j % 2u][group][k]; }
    return (sums.x + sums.y) + (sums.z + sums.w);
  }

  fn wholeDot(column: u32) -> Real {
    var sum = Real();
    for (var group = 0u; group < ${GROUPS}u; group += 2u) { sum += dots[group][column] + dots[group + 1u][column]; }
    return sum;
  }

  fn addTail(own: ptr<function, Share>, j: u32, group: u32, multiple: Real) {
    for (var k = 0u; k < ${QUADS}u; k++) { (*own)[k] += multiple * tails[j % 2u][group][k]; }
  }

  // WGSL's square root and division may be several units in the last place out. A Newton step mends each.
  fn root(square: Real) -> Real {
    let rough = sqrt(square);
    return rough + fma(-rough, rough, square) / (2 * rough);
  }

  fn divide(top: Real, bottom: Real) -> Real {
    let rough = top / bottom;
    return rough + fma(-rough, bottom, top) / bottom;
  }

  ${PANEL_MAIN} {
    let column = thread.x;
    let group = thread.y;
    let firstRow = workgroup.x * ${CHUNK_ROWS}u + 4u * group;
    var own: Share;
    var largest = 0u;
    for (var k = 0u; k < ${QUADS}u; k++) {
      own[k] = loadQuad(firstRow + k * ${LAYER_ROWS}u, column);
      for (var i = 0u; i < 4u; i++) { largest = max(largest, exponentOf(own[k][i])); }
    }
    atomicMax(&exponents[column], largest);
    workgroupBarrier();

    // Each column is scaled to about 1, so that its squares are in range. One that is not finite is factored as
    // zeros, which keeps it from spoiling the others, and is marked in R by infinities.
    largest = atomicLoad(&exponents[column]);
    let exponent = clamp(largest, 1u, 2u * BIAS - 1u);
    let shrink = withExponent(2u * BIAS - exponent);
    for (var k = 0u; k < ${QUADS}u; k++) { own[k] = select(own[k] * shrink, Quad(), largest == NOT_FINITE); }

    for (var j = 0u; j < params.width; j++) {
      if (column == j) { shareTail(&own, j, group); }
      if (group == j / 4u) { pivotRow[column] = dot(own[0], unit(j, group)); }
      workgroupBarrier();
      dots[group][column] = dotWithTail(&own, j, group);
      let pivot = pivotRow[j];
      var entry = pivotRow[column];
      workgroupBarrier();

      let squares = wholeDot(j);
      var head = Real();
      var divisor = Real();
      if (squares >= ${negligibleSquares(PRECISIONS[type])}) {
        let norm = root(fma(pivot, pivot, squares));
        let diagonal = select(norm, -norm, pivot > 0);
        head = pivot - diagonal;
        divisor = head * diagonal;
        if (column == j) { entry = diagonal; }
        if (column > j) {
          let multiple = divide(fma(head, entry, wholeDot(column)), divisor);
          addTail(&own, j, group, multiple);
          entry = fma(multiple, head, entry);
        }
      }
      if (group == 0u && column < params.width) {
        if (column == j) { heads[j] = head; divisors[j] = divisor; }
        let stored = select(entry * withExponent(exponent), withExponent(largest), largest == NOT_FINITE);
        r[params.rStart + (workgroup.x * params.width + j) * shapes.r.y + column] = select(stored, Real(), column < j);
      }
    }
    workgroupBarrier();

    for (var left = params.width; left > 0u; left--) {
      let j = left - 1u;
      if (column == j) {
        shareTail(&own, j, group);
        for (var k = 1u; k < ${QUADS}u; k++) { own[k] = Quad(); }
        own[0] = unit(j, group);
      }
      workgroupBarrier();
      dots[group][column] = dotWithTail(&own, j, group);
      workgroupBarrier();
      if (column >= j && divisors[j] != 0) {
        // The later columns are still zero in row j.
        let multiple = divide(select(wholeDot(column), heads[j], column == j), divisors[j]);
        addTail(&own, j, group, multiple);
        own[0] += multiple * heads[j] * unit(j, group);
      }
    }
    for (var k = 0u; k < ${QUADS}u; k++) { storeQuad(firstRow + k * ${LAYER_ROWS}u, column, own[k]); }
  }`;

/** Each workgroup multiplies one layer of a chunk by that chunk's square of `q`. */
export const combineShader = (type: Float): string => `
  ${floats(type)}
  ${PANEL_ACCESS}

  var<workgroup> layer: array<array<Quad, ${WIDEST_PANEL}>, ${GROUPS}>;

  ${PANEL_MAIN} {
    let column = thread.x;
    let row = workgroup.x * ${LAYER_ROWS}u + 4u * thread.y;
    layer[thread.y][column] = loadQuad(row, column);
    workgroupBarrier();
    if (!isInside(row, column)) { return; }
    let square = row / ${CHUNK_ROWS}u * params.width * params.width;
    var sums = Quad();
    for (var k = 0u; k < params.width; k++) { sums += layer[thread.y][k] * q[square + k * params.width + column]; }
    storeQuad(row, column, sums);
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
