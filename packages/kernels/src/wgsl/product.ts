import { slotOf, type ProductForm } from "../conventions.js";
import { four, lines } from "./text.js";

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
  readonly declaration: string;
  readonly setUp: string;
  /** Loads the next stage, which begins at `k`. */
  fetch(k: string): string;
  readonly stage: string;
  /** Four neighbouring rows (of `a`) or columns (of `b`) at one step of the stage. */
  read(step: number, quad: string): string;
}

const threadsOf = ({ side, threadRows, threadColumns }: Blocking): number => (side * side) / threadRows / threadColumns;

/**
 * Loads are not held to the outer edge: WebGPU keeps them inside the buffer, and what lies past the edge feeds only
 * sums that are never stored. Past the inner edge, which vector loads never reach, they give zero.
 */
function operand(role: "a" | "b", origin: string, form: ProductForm, blocking: Blocking): Operand {
  const { side, depth, vector } = blocking;
  const slot = slotOf(form, role);
  const innerIsContiguous = (role === "a") !== (form.transposed === role);
  const across = (innerIsContiguous ? depth : side) / 4;
  const linesAtOnce = threadsOf(blocking) / across;
  const loads = (innerIsContiguous ? side : depth) / linesAtOnce;
  // Which line of the operand a thread loads from, and which four neighbours in that line.
  const line = (load: number): string => `(thread / ${across}u + ${load * linesAtOnce}u)`;
  const quad = `(thread % ${across}u)`;
  const [at, pitch, next, staged] = ["at", "pitch", "next", "staged"].map((name) => `${name}_${role}`);
  const unit = vector ? 4 : 1;

  const load = (i: number, k: string): string => {
    const index = `${at} + ${i * linesAtOnce}u * ${pitch}`;
    const step = (j: number): string => `${k} + ${innerIsContiguous ? `${quad} * 4u + ${j}u` : line(i)}`;
    return vector
      ? `${slot}[${index}]`
      : `vec4f(${four((j) => `select(0.0, ${slot}[${index} + ${j}u], ${step(j)} < inner)`)})`;
  };
  const [firstLine, firstEntry] = innerIsContiguous ? [origin, "0u"] : ["0u", origin];
  const loading = {
    setUp: `
      let ${pitch} = shapes.${slot}.y / ${unit}u;
      var ${at} = (${firstLine} + ${line(0)}) * ${pitch} + (params.${role}Start + ${firstEntry} + ${quad} * 4u) / ${unit}u;
      ${lines(loads, (i) => `var ${next}${i}: vec4f;`)}`,
    fetch: (k: string): string => `
      ${lines(loads, (i) => `${next}${i} = ${load(i, k)};`)}
      ${at} += ${innerIsContiguous ? `${depth / unit}u` : `${depth}u * ${pitch}`};`,
  };

  if (!innerIsContiguous) {
    return {
      ...loading,
      declaration: `var<workgroup> ${staged}: array<array<array<vec4f, ${side / 4}>, ${depth}>, 2>;`,
      stage: lines(loads, (i) => `${staged}[bank][${line(i)}][${quad}] = ${next}${i};`),
      read: (step, outer) => `${staged}[bank][${step}][${outer}]`,
    };
  }
  // Transposed on the way in, as scalars, since two threads may not write parts of one vector. The order of the axes
  // and the padding spread those writes over the memory banks.
  const stagedLine = `array<array<f32, 4>, ${side / 4 + 8 / across}>`;
  const place = (i: number): string => `[${line(0)} / 4u + ${(i * linesAtOnce) / 4}u][${line(0)} % 4u]`;
  return {
    ...loading,
    declaration: `var<workgroup> ${staged}: array<array<array<${stagedLine}, ${across}>, 4>, 2>;`,
    stage: lines(loads, (i) => lines(4, (j) => `${staged}[bank][${j}][${quad}]${place(i)} = ${next}${i}[${j}];`)),
    read: (step, outer) => `vec4f(${four((i) => `${staged}[bank][${step % 4}][${step >> 2}][${outer}][${i}]`)})`,
  };
}

function storer(form: ProductForm, { vector }: Blocking): string {
  const slot = slotOf(form, "c");
  const guarded = (i: number, index: string, value: string): string =>
    `if (row < params.rows && column + ${i}u < params.columns) { ${slot}[${index}] ${form.assign} ${value}; }`;
  return `
    fn store(row: u32, column: u32, sums: vec4f) {
      let at = params.cStart + row * shapes.${slot}.y + column;
      ${vector ? guarded(0, "at / 4u", "sums") : lines(4, (i) => guarded(i, `at + ${i}u`, `sums[${i}]`))}
    }`;
}

/**
 * The tile product. While a workgroup multiplies one stage it fetches the next, into the other bank, so each stage
 * costs one barrier. Everything is unrolled: constant indices keep the sums in registers and need no bounds checks.
 */
export function productShader(form: ProductForm, blocking: Blocking): string {
  const { side, depth, threadRows, threadColumns } = blocking;
  const a = operand("a", "firstRow", form, blocking);
  const b = operand("b", "firstColumn", form, blocking);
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
  const fetchAhead = `${a.fetch("ahead")}\n${b.fetch("ahead")}`;
  const multiplyStage = lines(depth, multiplyStep);
  const advance = `${multiplyStage}\nbank ^= 1u;\n${a.stage}\n${b.stage}\nworkgroupBarrier();`;
  // The two loops do the same, but NVIDIA's compiler makes each form run up to a tenth faster with its own.
  // Scalar loads guard themselves. Inside a branch, their guards would hold up the multiplying until the data came.
  const stages =
    blocking.vector && form.assign === "="
      ? `for (var ahead = ${depth}u; ahead < inner; ahead += ${depth}u) {
          ${fetchAhead}
          ${advance}
        }
        ${multiplyStage}`
      : `for (var k = 0u; k < inner; k += ${depth}u) {
          let ahead = k + ${depth}u;
          ${blocking.vector ? `if (ahead < inner) { ${fetchAhead} }` : fetchAhead}
          ${advance}
        }`;

  return `
    ${a.declaration}
    ${b.declaration}
    ${storer(form, blocking)}

    @compute @workgroup_size(${threadsOf(blocking)})
    fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
      if (params.lower != 0u && group.x > group.y) { return; }
      let firstRow = group.y * ${side}u;
      let firstColumn = group.x * ${side}u;
      let inner = params.inner;
      // Each 32 threads cover a patch 8 across and 4 down, so that many of them read the same staged values.
      let x = thread / 32u % ${threadsAcross / 8}u * 8u + thread / 2u % 8u;
      let y = thread / ${4 * threadsAcross}u * 4u + thread / 16u % 2u * 2u + thread % 2u;
      ${a.setUp}
      ${b.setUp}
      ${eachSum((sum) => `var ${sum} = vec4f();`)}
      var bank = 0u;
      ${a.fetch("0u")}
      ${b.fetch("0u")}
      ${a.stage}
      ${b.stage}
      workgroupBarrier();
      ${stages}
      ${eachSum(store)}
    }`;
}
