import { slotOf, type ProductForm } from "../conventions.js";
import { threadsOf, type Blocking } from "./blocking.js";
import { four, lines } from "./text.js";

/** The WGSL that brings one operand from storage, through registers, to workgroup memory. */
interface Operand {
  readonly declaration: string;
  readonly setUp: string;
  /** Loads the next stage, which begins at `k`. */
  fetch(k: string): string;
  /** Stores what was fetched in the half of the double buffer that is not being read. */
  readonly stage: string;
  /** Four neighbouring rows (of `a`) or columns (of `b`) at one step of the stage. */
  read(step: number, quad: string): string;
}

/**
 * Loads are not checked against the outer edge: WebGPU keeps them inside the buffer, and values past that edge affect
 * only sums that are never stored. Scalar loads past the inner edge give zero, and vector loads never pass it.
 */
export function operand(role: "a" | "b", origin: string, form: ProductForm, blocking: Blocking): Operand {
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
      stage: lines(loads, (i) => `${staged}[bank ^ 1u][${line(i)}][${quad}] = ${next}${i};`),
      read: (step, outer) => `${staged}[bank][${step}][${outer}]`,
    };
  }
  // This operand is transposed as it is staged. It is stored as scalars, since two threads may not write parts of one
  // vector. The order of the axes and the padding spread those writes over the memory banks.
  const stagedLine = `array<array<f32, 4>, ${side / 4 + 8 / across}>`;
  const place = (i: number): string => `[${line(0)} / 4u + ${(i * linesAtOnce) / 4}u][${line(0)} % 4u]`;
  return {
    ...loading,
    declaration: `var<workgroup> ${staged}: array<array<array<${stagedLine}, ${across}>, 4>, 2>;`,
    stage: lines(loads, (i) => lines(4, (j) => `${staged}[bank ^ 1u][${j}][${quad}]${place(i)} = ${next}${i}[${j}];`)),
    read: (step, outer) => `vec4f(${four((i) => `${staged}[bank][${step % 4}][${step >> 2}][${outer}][${i}]`)})`,
  };
}
