import { lines } from "../../wgsl/text.js";
import type { Factor, Form } from "../form.js";
import { type Blocking, columnQuad, rowQuad, sumAt, threadsOf } from "./blocking.js";
import { operand } from "./operand.js";
import { resultAccess, storeSums } from "./result.js";

/**
 * How many steps before the end of a stage the next stage is written to workgroup memory. That is late enough for its
 * loads to have arrived, and early enough for the writes to finish before the barrier.
 */
const STEPS_AFTER_STAGING = 2;

/**
 * The sums are added to `c` after this many terms, and start afresh, as a BLAS's do. The error of one long sum would
 * grow with its length, and there are no registers for a second level.
 */
export const TERMS_IN_RUN = 512;

/** The variable that holds a factor. Even and odd steps have their own, so one can be read while the other is used. */
function factor(role: Factor, step: number, quad: number): string {
  return `${role}${step % 2}_${quad}`;
}

/**
 * Each 32 threads cover a patch that is about square, so that many of them read the same staged values. A row of the
 * patch must still cover 32 bytes of `c`, which is the least that a GPU moves.
 */
function placeThread({ width, threadColumns, vector }: Blocking): string {
  const across = Math.min(vector ? 4 : 8, width / threadColumns);
  const patchesAcross = width / threadColumns / across;
  const down = 32 / across;
  return `
    let y = thread / ${32 * patchesAcross}u * ${down}u + thread / 2u % ${down}u;
    let x = thread / 32u % ${patchesAcross}u * ${across}u + thread % 32u / ${2 * down}u * 2u + thread % 2u;`;
}

/** The first partition's sums become those of all the partitions. They pass through `parts` one at a time. */
function joinPartitions({ partitions }: Blocking, sum: string): string {
  return `
    if (ownPartition > 0u) { parts[ownPartition - 1u][thread] = ${sum}; }
    workgroupBarrier();
    ${lines(partitions - 1, (other) => `${sum} += parts[${other}][thread];`)}
    workgroupBarrier();`;
}

/**
 * The product through workgroup memory. While a workgroup multiplies one stage it fetches the next into the other half
 * (`bank`) of a double buffer, so each stage costs one barrier. A stage is `depth` steps along the inner dimension. Each
 * step's factors are read during the step before, even across that barrier. Everything is unrolled: constant indices
 * keep the sums in registers and need no bounds checks.
 *
 * With NVIDIA's compiler, equivalent code can differ in speed by a tenth, so measure any change to the order of lines.
 */
export function stagedShader(form: Form, blocking: Blocking): string {
  const { height, width, depth, threadRows, threadColumns, partitions } = blocking;
  const [a, b] = [operand("a", form, blocking), operand("b", form, blocking)];

  const eachFactor = (step: number, line: (name: string, staged: string) => string): string => `
    ${lines(threadRows / 4, (quad) => line(factor("a", step, quad), a.read(step, rowQuad(blocking, quad))))}
    ${lines(threadColumns / 4, (quad) => line(factor("b", step, quad), b.read(step, columnQuad(blocking, quad))))}`;
  const readFactors = (step: number): string => eachFactor(step, (name, staged) => `${name} = ${staged};`);
  const eachSum = (line: (sum: string, row: number, quad: number) => string): string =>
    lines(threadRows, (row) => lines(threadColumns / 4, (quad) => line(sumAt(row, quad), row, quad)));
  const multiply = (step: number): string =>
    eachSum((sum, row, quad) => {
      const left = `Quad(${factor("a", step, row >> 2)}[${row % 4}])`;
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

  const store = storeSums(blocking, "select(1.0, params.beta, run == 0u)");

  return `
    alias Quad = vec4<${form.type}>;
    ${a.declaration}
    ${b.declaration}
    ${partitions > 1 ? `var<workgroup> parts: array<array<Quad, ${threadsOf(blocking)}>, ${partitions - 1}>;` : ""}
    ${resultAccess(blocking)}

    @compute @workgroup_size(${threadsOf(blocking)}, ${partitions})
    fn main(@builtin(local_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {
      let thread = id.x;
      let ownPartition = ${partitions > 1 ? "id.y" : "0u"};
      let firstRow = group.y * ${height}u;
      let firstColumn = group.x * ${width}u;
      if (params.lower != 0u && firstColumn >= firstRow + ${height}u) { return; }
      ${placeThread(blocking)}
      let terms = select(params.inner, params.lastInner, group.z + 1u == params.count);
      var bank = 2u * ownPartition + 1u;
      for (var run = 0u; run < terms; run += ${partitions * TERMS_IN_RUN}u) {
        let length = min(terms - run, ${partitions * TERMS_IN_RUN}u);
        let stages = (length + ${partitions * depth - 1}u) / ${partitions * depth}u;
        let skipped = ownPartition * stages * ${depth}u;
        let first = run + skipped;
        let inner = ${partitions > 1 ? "length - min(length, skipped)" : "length"};
        ${a.setUp}
        ${b.setUp}
        ${eachSum((sum) => `var ${sum} = Quad();`)}
        ${lines(2, (step) => eachFactor(step, (name) => `var ${name}: Quad;`))}
        ${fetch("0u")}
        ${stage}
        ${turnBanks}
        ${readFactors(0)}
        for (var k = 0u; k < stages; k++) {
          let ahead = (k + 1u) * ${depth}u;
          ${fetchAhead}
          ${lines(depth, runStep)}
        }
        ${partitions > 1 ? `${eachSum((sum) => joinPartitions(blocking, sum))} if (ownPartition == 0u) { ${store} }` : store}
      }
    }`;
}
