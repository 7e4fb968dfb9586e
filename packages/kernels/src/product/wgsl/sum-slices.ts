import type { Float } from "../../block.js";
import { lines } from "../../wgsl/text.js";

export const SUM_THREADS = 256;
const LOADS_AT_ONCE = 4;
const MANY_LANES = 16;

/** How many threads share an entry of the result. */
export function lanesForSlices(slices: number): number {
  return slices > MANY_LANES ? MANY_LANES : 1;
}

/** Adds up the slices of a long sum, in a tree. `parts` holds one dense matrix for each slice. */
export function sumSlicesShader(type: Float, lanes: number): string {
  return `
    var<workgroup> sums: array<array<${type}, ${SUM_THREADS / lanes}>, ${lanes}>;

    @compute @workgroup_size(${SUM_THREADS / lanes}, ${lanes})
    fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(global_invocation_id) id: vec3u) {
      let entries = params.rows * params.columns;
      var total = ${type}();
      for (var slice = thread.y; slice < params.count; slice += ${LOADS_AT_ONCE * lanes}u) {
        ${lines(LOADS_AT_ONCE, (i) => `let part${i} = select(0.0, parts[min(slice + ${i * lanes}u, params.count - 1u) * entries + id.x], slice + ${i * lanes}u < params.count);`)}
        total += (part0 + part1) + (part2 + part3);
      }
      for (var half = ${lanes >> 1}u; half > 0u; half /= 2u) {
        if (thread.y >= half && thread.y < 2u * half) { sums[thread.y][thread.x] = total; }
        workgroupBarrier();
        if (thread.y < half) { total += sums[thread.y + half][thread.x]; }
      }
      if (thread.y > 0u || id.x >= entries) { return; }
      let at = params.cStart + id.x / params.columns * params.cDown + id.x % params.columns * params.cAcross;
      total *= params.alpha;
      if (params.beta != 0.0) { total = fma(params.beta, c[at], total); }
      c[at] = total;
    }`;
}
