import type { Program } from "@millrace/scheduler";

// WGSL has no float atomics, and a long f32 sum drifts. So f32 values are summed as integers, which is exact in any
// order and uses the hardware's own atomics. The range of f32 is cut into windows of 32 binary orders of magnitude.
// A value becomes a term: its mantissa, shifted to its place in its window, as a signed integer of three words. That
// leaves room for 2^40 terms. Each cell has one such integer for each window, and they are rounded once, at the end.

/** How many cells of a buffer are summed exactly. */
export const EXACT_CELLS = 4096;
export const WINDOWS = 9;
export const TERM_WORDS = 3;
/** The size of the table of integers for one buffer. */
export const EXACT_WORDS = EXACT_CELLS * WINDOWS * TERM_WORDS;

/** Added to a value's biased exponent, so that everyday values, from 2^-20 to 2^12, share one window. */
const EXPONENT_OFFSET = 21;
/** The lowest bit of window 0 is worth two to the minus this: f32's bias of 127, its 23 fraction bits, and the offset. */
const UNIT_EXPONENT = 150 + EXPONENT_OFFSET;

// A buffer may be called `min` or `select`, which hides WGSL's function of that name, so this code uses none of them.
export const EXACT_SUM_WGSL = `
fn mr_add_terms(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
  let sum = a + b;
  let middle = sum.y + u32(sum.x < a.x);
  return vec3(sum.x, middle, sum.z + u32(sum.y < a.y) + u32(middle < sum.y));
}

fn mr_negate_if(term: vec3<u32>, signBit: u32) -> vec3<u32> {
  return mr_add_terms(term ^ vec3(0u - signBit), vec3(signBit, 0u, 0u));
}

// The term of a finite value, with its window in the fourth word.
fn mr_to_term(bits: u32) -> vec4<u32> {
  let exponent = (bits >> 23u) & 0xffu;
  let mantissa = (bits & 0x7fffffu) | (u32(exponent != 0u) << 23u);
  let position = exponent + u32(exponent == 0u) + ${EXPONENT_OFFSET}u;
  let shift = position & 31u;
  let magnitude = vec3(mantissa << shift, (mantissa >> 1u) >> (31u - shift), 0u);
  return vec4(mr_negate_if(magnitude, bits >> 31u), position >> 5u);
}

fn mr_from_term(term: vec3<u32>, window: u32) -> f32 {
  let words = vec3<f32>(mr_negate_if(term, term.z >> 31u));
  let bits = bitcast<u32>((words.z * 0x1p32f + words.y) * 0x1p32f + words.x);
  let exponent = i32((bits >> 23u) + 32u * window) - ${UNIT_EXPONENT};
  let signBit = term.z & 0x80000000u;
  if (bits == 0u || exponent <= 0) { return 0.0; }
  if (exponent >= 255) { return bitcast<f32>(signBit | 0x7f800000u); }
  return bitcast<f32>(signBit | (u32(exponent) << 23u) | (bits & 0x7fffffu));
}`;

/**
 * Statements that add `mr_term` to a three-word integer in an array of atomics. The invocation whose addition overflows
 * a word adds the carry to the next word.
 */
export function addTermAtomically(array: string, term: string): string {
  return `let mr_at = ${TERM_WORDS}u * (${term});
  var mr_carry = 0u;
  if (mr_term.x != 0u) { mr_carry = u32(atomicAdd(&${array}[mr_at], mr_term.x) > ~mr_term.x); }
  let mr_middle = mr_term.y + mr_carry;
  mr_carry = u32(mr_middle < mr_carry);
  if (mr_middle != 0u) { mr_carry += u32(atomicAdd(&${array}[mr_at + 1u], mr_middle) > ~mr_middle); }
  if (mr_term.z + mr_carry != 0u) { atomicAdd(&${array}[mr_at + 2u], mr_term.z + mr_carry); }`;
}

/** Runs after a kernel that sums exactly. It adds each cell's rounded sum to the buffer, and clears the table. */
export const ROUND_PROGRAM: Program = {
  id: -3,
  name: "round",
  slots: [
    { name: "total", type: "f32", use: "update" },
    { name: "table", type: "u32", use: "update" },
  ],
  params: [{ name: "firstWord", type: "u32" }],
  gpu: {
    each: 0,
    header: `${EXACT_SUM_WGSL}
      fn signOf(word: u32) -> u32 { return 0u - (word >> 31u); }`,
    wgsl: `
      // Going up, each window keeps its lowest word and carries the others into the next.
      var lowest: array<u32, ${WINDOWS}>;
      var sum = vec3(0u);
      for (var window = 0u; window < ${WINDOWS}u; window++) {
        let at = params.firstWord + ${TERM_WORDS}u * (${WINDOWS}u * i + window);
        sum = mr_add_terms(vec3(sum.yz, signOf(sum.z)), vec3(table[at], table[at + 1u], table[at + 2u]));
        lowest[window] = sum.x;
        for (var word = 0u; word < ${TERM_WORDS}u; word++) { table[at + word] = 0u; }
      }
      // Going down, words are taken back in until the three are all significant.
      var window = ${WINDOWS - 1}u;
      while (window > 0u && sum.z == signOf(sum.y)) {
        window--;
        sum = vec3(lowest[window], sum.xy);
      }
      if (any(sum != vec3(0u))) { total[i] += mr_from_term(sum, window); }`,
  },
};
