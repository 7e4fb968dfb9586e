import type { ProductForm } from "../conventions.js";

/** How a workgroup shares out its square block of the result. */
export interface Blocking {
  readonly side: number;
  /** How much of the inner dimension is staged in workgroup memory at a time. */
  readonly depth: number;
  /** The sums that one thread keeps in registers. Both are multiples of 4. */
  readonly threadRows: number;
  readonly threadColumns: number;
  /** Whether the buffers are arrays of `vec4`. That needs rows of whole vectors, and whole stages. */
  readonly vector: boolean;
}

/** The WGSL that brings one operand from storage, through registers, to workgroup memory. */
interface Operand {
  readonly declarations: string;
  readonly registers: string;
  fetch(k: string): string;
  stage(): string;
  /** Four neighbouring rows (of `a`) or columns (of `b`) at one step of the stage. */
  read(step: number, quad: string): string;
}

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, i) => make(i));
const lines = (count: number, line: (index: number) => string): string => times(count, line).join("\n");
const vector = (component: (index: number) => string): string => `vec4f(${times(4, component).join(", ")})`;

const threadsOf = ({ side, threadRows, threadColumns }: Blocking): number => (side * side) / threadRows / threadColumns;

/**
 * Declares `load_NAME(outer, k)`: four neighbours in memory. Past the outer edge it repeats the last entry, which only
 * feeds sums that are never stored. Past the inner edge, which vector loads never reach, it gives zero.
 */
function loader(name: string, innerIsContiguous: boolean, blocking: Blocking): string {
  const shape = `shapes.${name}`;
  const head = `fn load_${name}(outer: u32, k: u32) -> vec4f`;
  if (blocking.vector) {
    const index = innerIsContiguous
      ? `min(outer, ${shape}.x - 1u) * (${shape}.y / 4u) + k / 4u`
      : `k * (${shape}.y / 4u) + min(outer, ${shape}.y - 1u) / 4u`;
    return `${head} { return ${name}[${index}]; }`;
  }
  const [row, column, inner] = innerIsContiguous ? ["outer", "k", "y"] : ["k", "outer", "x"];
  return `
    fn entry_${name}(outer: u32, k: u32) -> f32 {
      let value = ${name}[min(${row}, ${shape}.x - 1u) * ${shape}.y + min(${column}, ${shape}.y - 1u)];
      return select(0.0, value, k < ${shape}.${inner});
    }
    ${head} { return ${vector((i) => `entry_${name}(${innerIsContiguous ? `outer, k + ${i}u` : `outer + ${i}u, k`})`)}; }`;
}

function operand(name: "a" | "b", origin: string, innerIsContiguous: boolean, blocking: Blocking): Operand {
  const { side, depth } = blocking;
  const threads = threadsOf(blocking);
  const loads = (side * depth) / 4 / threads;
  const across = (innerIsContiguous ? depth : side) / 4;
  // Which line of the operand a thread loads from, and which vector of that line.
  const line = (load: number): string => `(thread / ${across}u + ${(load * threads) / across}u)`;
  const quad = `(thread % ${across}u)`;
  const staged = `staged_${name}[bank]`;
  const load = loader(name, innerIsContiguous, blocking);
  const registers = lines(loads, (i) => `var next_${name}${i}: vec4f;`);

  if (!innerIsContiguous) {
    return {
      declarations: `var<workgroup> staged_${name}: array<array<array<vec4f, ${side / 4}>, ${depth}>, 2>;\n${load}`,
      registers,
      fetch: (k) =>
        lines(loads, (i) => `next_${name}${i} = load_${name}(${origin} + ${quad} * 4u, ${k} + ${line(i)});`),
      stage: () => lines(loads, (i) => `${staged}[${line(i)}][${quad}] = next_${name}${i};`),
      read: (step, at) => `${staged}[${step}][${at}]`,
    };
  }
  // Transposed on the way in, as scalars, since two threads may not write parts of one vector. The order of the axes
  // and the padding spread those writes over the memory banks.
  const stagedLine = `array<array<f32, 4>, ${side / 4 + 8 / across}>`;
  const scatter = (i: number, j: number): string =>
    `${staged}[${j}][${quad}][thread / ${4 * across}u + ${(i * threads) / across / 4}u][thread / ${across}u % 4u] = next_${name}${i}[${j}];`;
  return {
    declarations: `var<workgroup> staged_${name}: array<array<array<${stagedLine}, ${across}>, 4>, 2>;\n${load}`,
    registers,
    fetch: (k) => lines(loads, (i) => `next_${name}${i} = load_${name}(${origin} + ${line(i)}, ${k} + ${quad} * 4u);`),
    stage: () => lines(loads, (i) => lines(4, (j) => scatter(i, j))),
    read: (step, at) => vector((i) => `${staged}[${step % 4}][${Math.floor(step / 4)}][${at}][${i}]`),
  };
}

function storer({ assign }: ProductForm, blocking: Blocking): string {
  const body = blocking.vector
    ? `if (column < shapes.c.y) { c[row * (shapes.c.y / 4u) + column / 4u] ${assign} sums; }`
    : lines(
        4,
        (i) => `if (column + ${i}u < shapes.c.y) { c[row * shapes.c.y + column + ${i}u] ${assign} sums[${i}]; }`,
      );
  return `fn store(row: u32, column: u32, sums: vec4f) { if (row < shapes.c.x) { ${body} } }`;
}

/**
 * The tile product. While a workgroup multiplies one stage it fetches the next, into the other bank, so each stage
 * costs one barrier. Everything is unrolled: constant indices keep the sums in registers and need no bounds checks.
 */
export function productShader(form: ProductForm, blocking: Blocking): string {
  const { side, depth, threadRows, threadColumns } = blocking;
  const a = operand("a", "firstRow", form.transposed !== "a", blocking);
  const b = operand("b", "firstColumn", form.transposed === "b", blocking);
  const [threadsDown, threadsAcross] = [side / threadRows, side / threadColumns];
  const rowQuad = (quad: number): string => `(y + ${quad * threadsDown}u)`;
  const columnQuad = (quad: number): string => `(x + ${quad * threadsAcross}u)`;
  const eachSum = (line: (sum: string, row: number, quad: number) => string): string =>
    lines(threadRows, (row) => lines(threadColumns / 4, (quad) => line(`sum${row}_${quad}`, row, quad)));

  const multiplyStep = (step: number): string => `{
    ${lines(threadRows / 4, (quad) => `let a${quad} = ${a.read(step, rowQuad(quad))};`)}
    ${lines(threadColumns / 4, (quad) => `let b${quad} = ${b.read(step, columnQuad(quad))};`)}
    ${eachSum((sum, row, quad) => `${sum} = fma(vec4f(a${row >> 2}[${row % 4}]), b${quad}, ${sum});`)}
  }`;
  const store = (sum: string, row: number, quad: number): string =>
    `store(firstRow + ${rowQuad(row >> 2)} * 4u + ${row % 4}u, firstColumn + ${columnQuad(quad)} * 4u, ${sum});`;
  // Scalar loads guard themselves. Inside a branch, their guards would hold up the multiplying until the data came.
  const fetchAhead = `${a.fetch("ahead")}\n${b.fetch("ahead")}`;

  return `
    ${a.declarations}
    ${b.declarations}
    ${storer(form, blocking)}

    @compute @workgroup_size(${threadsOf(blocking)})
    fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
      if (params.lower != 0u && group.x > group.y) { return; }
      let firstRow = group.y * ${side}u;
      let firstColumn = group.x * ${side}u;
      let inner = shapes.a.${form.transposed === "a" ? "x" : "y"};
      // Each 32 threads cover a patch 8 across and 4 down, so that many of them read the same staged values.
      let x = thread / 32u % ${threadsAcross / 8}u * 8u + thread / 2u % 8u;
      let y = thread / ${4 * threadsAcross}u * 4u + thread / 16u % 2u * 2u + thread % 2u;
      ${a.registers}
      ${b.registers}
      ${eachSum((sum) => `var ${sum} = vec4f();`)}
      var bank = 0u;
      ${a.fetch("0u")}
      ${b.fetch("0u")}
      ${a.stage()}
      ${b.stage()}
      workgroupBarrier();
      for (var k = 0u; k < inner; k += ${depth}u) {
        let ahead = k + ${depth}u;
        ${blocking.vector ? `if (ahead < inner) { ${fetchAhead} }` : fetchAhead}
        ${lines(depth, multiplyStep)}
        bank ^= 1u;
        ${a.stage()}
        ${b.stage()}
        workgroupBarrier();
      }
      ${eachSum(store)}
    }`;
}
