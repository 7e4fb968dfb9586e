import type { Float } from "../../block.js";
import { lines } from "../../wgsl/text.js";

/** How many entries of the result a workgroup finishes. */
export const ENTRIES_IN_GROUP = 16;
const LANES = 16;
const LOADS_AT_ONCE = 4;

/** Adds up the slices of a long sum, in a tree. `parts` holds one dense matrix for each slice. */
export function sumSlicesShader(type: Float): string {
  return `
    var<workgroup> sums: array<array<${type}, ${ENTRIES_IN_GROUP}>, ${LANES}>;

    @compute @workgroup_size(${ENTRIES_IN_GROUP}, ${LANES})
    fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(global_invocation_id) id: vec3u) {
      let entries = params.rows * params.columns;
      var total = ${type}();
      for (var slice = thread.y; slice < params.count; slice += ${LOADS_AT_ONCE * LANES}u) {
        ${lines(LOADS_AT_ONCE, (i) => `let part${i} = select(0.0, parts[(slice + ${i * LANES}u) * entries + id.x], slice + ${i * LANES}u < params.count);`)}
        total += (part0 + part1) + (part2 + part3);
      }
      for (var half = ${LANES / 2}u; half > 0u; half /= 2u) {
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
