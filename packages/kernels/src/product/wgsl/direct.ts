import { lines, times } from "../../wgsl/text.js";
import { type Factor, type Form, STRIDES } from "../form.js";

export const DIRECT_THREADS = 256;

/** A sum starts afresh after this many rounds, so that its rounding error stays small at any length. */
const ROUNDS_IN_RUN = 16;

/** The sums that one thread keeps, and how many terms of each it loads in a round, before it waits for any. */
export interface Patch {
  readonly height: number;
  readonly width: number;
  readonly terms: number;
}

/**
 * The product of thin or small matrices, which reads its operands straight from storage, at any strides. `params.lanes`
 * threads share each sum, and add their parts in a tree. Neighbouring threads take `params.width` neighbouring columns,
 * then neighbouring terms, and then other rows or other products.
 */
export function directShader({ type, slots }: Form, { height, width, terms }: Patch): string {
  const eachSum = (line: (sum: string, row: number, column: number) => string): string =>
    lines(height, (row) => lines(width, (column) => line(`${row}_${column}`, row, column)));
  const load = (factor: Factor, line: number, term: number): string => {
    const entry = `${slots[factor]}[${factor}At${line} + k${term} * params.${STRIDES[factor].inner}]`;
    return `let ${factor}${line}_${term} = select(0.0, ${entry}, k${term} < inner);`;
  };
  const part = (row: number, column: number): string => `parts[${row * width + column}]`;

  return `
    var<workgroup> parts: array<array<${type}, ${DIRECT_THREADS}>, ${height * width}>;

    @compute @workgroup_size(${DIRECT_THREADS})
    fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
      let widthBits = countTrailingZeros(params.width);
      let teamBits = widthBits + countTrailingZeros(params.lanes);
      let lane = (thread >> widthBits) & (params.lanes - 1u);
      let team = group.x * (${DIRECT_THREADS}u >> teamBits) + (thread >> teamBits);
      let teamsAcross = (params.columns - 1u) / (${width}u * params.width) + 1u;
      let teamsDown = (params.rows - 1u) / ${height}u + 1u;
      let item = team / teamsAcross / teamsDown;
      let row = team / teamsAcross % teamsDown * ${height}u;
      let column = team % teamsAcross * ${width}u * params.width + (thread & (params.width - 1u));
      let isNeeded = item < params.count && column < params.columns;
      let inner = select(0u, select(params.inner, params.lastInner, item + 1u == params.count), isNeeded);

      // Rows and columns past the edge repeat the last one, and their sums are not stored.
      ${lines(height, (i) => `let aAt${i} = params.aStart + item * params.aStep + min(row + ${i}u, params.rows - 1u) * params.aDown;`)}
      ${lines(width, (j) => `let bAt${j} = params.bStart + item * params.bStep + min(column + ${j}u * params.width, params.columns - 1u) * params.bAcross;`)}
      ${eachSum((at) => `var total${at} = ${type}();`)}
      for (var k = lane; k < inner;) {
        ${eachSum((at) => `var sum${at} = ${type}();`)}
        let end = min(inner, k + ${ROUNDS_IN_RUN * terms}u * params.lanes);
        for (; k < end; k += ${terms}u * params.lanes) {
          ${lines(terms, (term) => `let k${term} = k + ${term}u * params.lanes;`)}
          ${lines(terms, (term) => [...times(height, (i) => load("a", i, term)), ...times(width, (j) => load("b", j, term))].join("\n"))}
          ${lines(terms, (term) => eachSum((at, i, j) => `sum${at} = fma(a${i}_${term}, b${j}_${term}, sum${at});`))}
        }
        ${eachSum((at) => `total${at} += sum${at};`)}
      }

      // Each thread hands its parts over once, so one barrier for each level is enough.
      for (var half = params.lanes / 2u; half > 0u; half /= 2u) {
        if (lane >= half && lane < 2u * half) {
          ${eachSum((at, i, j) => `${part(i, j)}[thread] = total${at};`)}
        }
        workgroupBarrier();
        if (lane < half) {
          ${eachSum((at, i, j) => `total${at} += ${part(i, j)}[thread + half * params.width];`)}
        }
      }

      if (lane > 0u || !isNeeded) { return; }
      let corner = params.cStart + item * params.cStep + row * params.cDown + column * params.cAcross;
      ${eachSum((at, i, j) => `let cAt${at} = corner + ${i}u * params.cDown + ${j}u * params.width * params.cAcross;`)}
      ${eachSum((at) => `total${at} *= params.alpha;`)}
      if (params.beta != 0.0) {
        ${eachSum((at) => `total${at} = fma(params.beta, c[cAt${at}], total${at});`)}
      }
      ${eachSum((at, i, j) => `if (row + ${i}u < params.rows && column + ${j}u * params.width < params.columns) { c[cAt${at}] = total${at}; }`)}
    }`;
}
