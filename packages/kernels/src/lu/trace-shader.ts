import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { CANCELLED, LARGEST_TERM, LOST_PIVOT, MAGNIFICATION, MEMORY } from "./pivot-rule.js";

export const TRACE_THREADS = 32;
/** A thread fetches this many terms at once, so that it waits for memory less often. */
const BATCH = 16;

/** A thread for each pivot traces it back through the terms of one tile of L. See pivot-rule.ts. */
export const traceShader = (type: Float): string => `
  ${realDeclarations(type)}

  fn traced(trace: vec4<Real>, term: Real) -> vec4<Real> {
    let left = max(trace.y * trace.y, trace.z / ${MAGNIFICATION ** 2});
    let least = select(trace.w, min(trace.w, left), trace.y <= ${CANCELLED} * ROUNDOFF * abs(term));
    let entry = trace.x + term;
    return select(vec4(entry, max(abs(entry), ${MEMORY} * trace.y), trace.z + term * term, least), trace, term == 0);
  }

  @compute @workgroup_size(${TRACE_THREADS})
  fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= arrayLength(&traces)) { return; }
    let row = params.uFirst + id.x;
    let pivot = u[row * shapes.u.y + id.x];
    let reciprocal = 1 / pivot;
    let isOwnTile = params.lFirst == params.uFirst;
    var trace = select(traces[id.x], vec4<Real>(1, 1, 0, 1), isOwnTile);
    for (var count = select(shapes.l.y, id.x, isOwnTile); count > 0u; count -= min(count, ${BATCH}u)) {
      var terms: array<Real, ${BATCH}>;
      for (var i = 0u; i < ${BATCH}u; i++) {
        let k = max(count, i + 1u) - (i + 1u);
        terms[i] = l[row * shapes.l.y + k] * u[(params.lFirst + k) * shapes.u.y + id.x] * reciprocal;
      }
      for (var i = 0u; i < ${BATCH}u; i++) {
        trace = traced(trace, select(0, clamp(terms[i], -${LARGEST_TERM}.0, ${LARGEST_TERM}.0), i < count));
      }
    }
    let isUsable = isNormal(pivot) && magnitude(pivot).x < magnitude(1 / SMALLEST).x;
    traces[id.x] = select(vec4<Real>(), trace, isUsable);
  }`;

/** For each pivot: fails if it is lost. The runtime reports the lowest. */
export const JUDGE_STATEMENTS = `
  let limit = ${LOST_PIVOT} * ROUNDOFF;
  if (traces[i].w <= limit * limit * traces[i].z) { fail(params.firstPivot + i); }`;
