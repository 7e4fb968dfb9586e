import type { ProductForm } from "../conventions.js";
import { columnQuad, rowQuad, sumAt, threadsOf, type Blocking } from "./blocking.js";
import { operand } from "./product-operand.js";
import { resultAccess, storeSums } from "./product-result.js";
import { lines } from "./text.js";

/**
 * How many steps before the end of a stage the next stage is written to workgroup memory. That is late enough for its
 * loads to have arrived, and early enough for the writes to finish before the barrier.
 */
const STEPS_AFTER_STAGING = 2;

/** The variable that holds a factor. Even and odd steps have their own, so one can be read while the other is used. */
function factor(role: "a" | "b", step: number, quad: number): string {
  return `${role}${step % 2}_${quad}`;
}

/**
 * The tile product. While a workgroup multiplies one stage it fetches the next into the other half (`bank`) of a
 * double buffer, so each stage costs one barrier. A stage is `depth` steps along the inner dimension. Each step's
 * factors are read during the step before, even across that barrier. Everything is unrolled: constant indices keep the
 * sums in registers and need no bounds checks.
 *
 * With NVIDIA's compiler, equivalent code can differ in speed by a tenth, so measure any change to the order of lines.
 */
export function productShader(form: ProductForm, blocking: Blocking): string {
  const { side, depth, threadRows, threadColumns } = blocking;
  const a = operand("a", "firstRow", form, blocking);
  const b = operand("b", "firstColumn", form, blocking);
  const threadsDown = side / threadRows;

  const eachFactor = (step: number, line: (name: string, staged: string) => string): string => `
    ${lines(threadRows / 4, (quad) => line(factor("a", step, quad), a.read(step, rowQuad(blocking, quad))))}
    ${lines(threadColumns / 4, (quad) => line(factor("b", step, quad), b.read(step, columnQuad(blocking, quad))))}`;
  const readFactors = (step: number): string => eachFactor(step, (name, staged) => `${name} = ${staged};`);
  const eachSum = (line: (sum: string, row: number, quad: number) => string): string =>
    lines(threadRows, (row) => lines(threadColumns / 4, (quad) => line(sumAt(row, quad), row, quad)));
  const multiply = (step: number): string =>
    eachSum((sum, row, quad) => {
      const left = `vec4f(${factor("a", step, row >> 2)}[${row % 4}])`;
      return `${sum} = fma(${left}, ${factor("b", step, quad)}, ${sum});`;
    });
  const fetch = (k: string): string => `${a.fetch(k)}\n${b.fetch(k)}`;
  const stage = `${a.stage}\n${b.stage}`;
  const turnBanks = "workgroupBarrier();\nbank ^= 1u;";
  // Scalar loads check their own bounds, so they need no branch. Inside a branch, those checks would stall the
  // multiplications until the data arrived.
  const fetchAhead = blocking.vector ? `if (k + 1u < stages) { ${fetch("ahead")} }` : fetch("ahead");
  const runStep = (step: number): string => `
    ${step === depth - STEPS_AFTER_STAGING ? stage : ""}
    ${step === depth - 1 ? turnBanks : ""}
    ${readFactors((step + 1) % depth)}
    ${multiply(step)}`;

  return `
    ${a.declaration}
    ${b.declaration}
    ${resultAccess(form, blocking)}

    @compute @workgroup_size(${threadsOf(blocking)})
    fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
      if (params.lower != 0u && group.x > group.y) { return; }
      let firstRow = group.y * ${side}u;
      let firstColumn = group.x * ${side}u;
      let inner = params.inner;
      let stages = (inner + ${depth - 1}u) / ${depth}u;
      // Each 32 threads cover a patch 4 across and 8 down, so that many of them read the same staged values.
      let y = thread / 32u % ${threadsDown / 8}u * 8u + thread / 2u % 8u;
      let x = thread / ${4 * threadsDown}u * 4u + thread / 16u % 2u * 2u + thread % 2u;
      ${a.setUp}
      ${b.setUp}
      ${eachSum((sum) => `var ${sum} = vec4f();`)}
      ${lines(2, (step) => eachFactor(step, (name) => `var ${name}: vec4f;`))}
      var bank = 1u;
      ${fetch("0u")}
      ${stage}
      ${turnBanks}
      ${readFactors(0)}
      for (var k = 0u; k < stages; k++) {
        let ahead = (k + 1u) * ${depth}u;
        ${fetchAhead}
        ${lines(depth, runStep)}
      }
      ${storeSums(form, blocking)}
    }`;
}
