import type { ProgramSlot } from "@millrace/scheduler";
import { addTermAtomically, EXACT_CELLS, TERM_WORDS, WINDOWS } from "./exact-sum.js";

// On a GPU, a value given to `accumulate_NAME` is turned into a term: an integer or an f64 that can be added or compared.
// Its key says which terms it can be combined with, and is chiefly the cell's index.

/** The key of an f32 sum spends 4 bits on the window, so only this many cells can have a key. */
const KEYED_CELLS = 2 ** 28 - 1;

const ATOMICS = { sum: "atomicAdd", min: "atomicMin", max: "atomicMax" };

/** How one slot's values become terms. */
export interface Terms {
  readonly type: string;
  /** The table holds each term as this many atomics of this type. */
  readonly words: number;
  readonly wordType: "u32" | "f64";
  /** The bits of the f32 that the table's entries start from, if that is not zero. */
  readonly identityBits?: string;
  /** Statements that make `mr_key` and `mr_term` of `mr_index` and `mr_value`. No key is 0. */
  readonly encode: string;
  /** Expressions that extract the cell's index and the window from `mr_key`. */
  readonly cell: string;
  readonly window: string;
  /** Statements that combine `mr_term` into the buffer. */
  readonly commit: string;
  combine(run: string): string;
  combineAtomically(array: string, entry: string): string;
  load(array: string, entry: string): string;
}

/**
 * An integer that is greater for whichever f32 a minimum or a maximum should keep. NaN beats everything. It works on
 * the bits, because a WGSL compiler may assume that no value is NaN.
 */
export function floatOrderKey(bits: string, operation: "min" | "max"): string {
  const ascending = `(${bits} ^ (0x80000000u | (0u - (${bits} >> 31u))))`;
  return `(${operation === "min" ? "~" : ""}${ascending} | (0u - u32((${bits} & 0x7fffffffu) > 0x7f800000u)))`;
}

/** Whether a minimum or a maximum of two f64 is the first, as `Math.min` and `Math.max` judge NaN and the zeros. */
export function prefersF64(a: string, b: string, operation: "min" | "max"): string {
  const beats = operation === "min" ? "<" : ">";
  return `(${a} != ${a} || ${a} ${beats} ${b} || (${a} == 0 && ${b} == 0 && 1 / ${a} ${beats} 0))`;
}

function commitFloatExtreme(cell: string, operation: "min" | "max"): string {
  return `let mr_ascending = ${operation === "min" ? "~" : ""}mr_term;
  let mr_bits = mr_ascending ^ (0x80000000u | ((mr_ascending >> 31u) - 1u));
  var mr_seen = atomicLoad(${cell});
  while (mr_term > ${floatOrderKey("mr_seen", operation)}) {
    let mr_swap = atomicCompareExchangeWeak(${cell}, mr_seen, mr_bits);
    if (mr_swap.exchanged) { break; }
    mr_seen = mr_swap.old_value;
  }`;
}

/** For integer sums, and for every minimum and maximum, whose terms are ranks. */
function oneWordTerms({ name, type }: ProgramSlot, operation: "sum" | "min" | "max"): Terms {
  const cell = `&${name}[mr_key - 1u]`;
  const flip = operation === "sum" ? 0 : (type === "i32" ? 2 ** 31 : 0) ^ (operation === "min" ? -1 : 0);
  const atomic = ATOMICS[operation];
  const isFloat = type === "f32" && operation !== "sum";
  return {
    type: "u32",
    words: 1,
    wordType: "u32",
    encode: `let mr_key = mr_index + 1u;
  let mr_bits = bitcast<u32>(mr_value);
  let mr_term = ${isFloat ? floatOrderKey("mr_bits", operation) : `mr_bits ^ ${flip >>> 0}u`};`,
    cell: "(mr_key - 1u)",
    window: "0u",
    commit: isFloat
      ? commitFloatExtreme(cell, operation)
      : `${atomic}(${cell}, bitcast<${type}>(mr_term ^ ${flip >>> 0}u));`,
    combine: (run) => (operation === "sum" ? `${run} += mr_term;` : `if (mr_term > ${run}) { ${run} = mr_term; }`),
    combineAtomically: (array, entry) => `atomic${operation === "sum" ? "Add" : "Max"}(&${array}[${entry}], mr_term);`,
    load: (array, entry) => `atomicLoad(&${array}[${entry}])`,
  };
}

/** Only our own compiler takes f64, and it has atomics for it. */
function f64Terms({ name }: ProgramSlot, operation: "sum" | "min" | "max"): Terms {
  const atomic = ATOMICS[operation];
  return {
    type: "f64",
    words: 1,
    wordType: "f64",
    identityBits: { sum: undefined, min: "0x7f800000u", max: "0xff800000u" }[operation],
    encode: `let mr_key = mr_index + 1u;
  let mr_term = mr_value;`,
    cell: "(mr_key - 1u)",
    window: "0u",
    commit: `${atomic}(&${name}[mr_key - 1u], mr_term);`,
    combine: (run) =>
      operation === "sum" ? `${run} += mr_term;` : `if ${prefersF64("mr_term", run, operation)} { ${run} = mr_term; }`,
    combineAtomically: (array, entry) => `${atomic}(&${array}[${entry}], mr_term);`,
    load: (array, entry) => `atomicLoad(&${array}[${entry}])`,
  };
}

/**
 * WGSL that adds to an f32 cell: it takes the sum out with an atomic exchange, adds to it and puts it back, and repeats
 * with whatever that displaced. A compare-and-swap loop would let only one thread of thousands succeed in each round.
 */
function addFloatAtomically(cell: string, value: string): string {
  return `var mr_carried = ${value};
  loop {
    let mr_sum = bitcast<f32>(atomicExchange(${cell}, 0u)) + mr_carried;
    let mr_displaced = atomicExchange(${cell}, bitcast<u32>(mr_sum));
    if (mr_displaced == 0u) { break; }
    mr_carried = bitcast<f32>(mr_displaced);
  }`;
}

function floatSumTerms({ name }: ProgramSlot, place: number): Terms {
  const [cell, window] = ["((mr_key - 1u) >> 4u)", "((mr_key - 1u) & 15u)"];
  const exactTerm = `${WINDOWS}u * (${place * EXACT_CELLS}u + ${cell}) + ${window}`;
  const exactly = `if (${cell} < ${EXACT_CELLS}u) { ${addTermAtomically("mr_exact", exactTerm)} return; }`;
  return {
    type: "vec3<u32>",
    words: TERM_WORDS,
    wordType: "u32",
    encode: `let mr_bits = bitcast<u32>(mr_value);
  let mr_isFinite = (mr_bits & 0x7fffffffu) < 0x7f800000u;
  if ((mr_bits << 1u) == 0u) { return; }
  if (!mr_isFinite || mr_index >= ${KEYED_CELLS}u) {
    let mr_seen = atomicLoad(&${name}[mr_index]);
    if (!mr_isFinite && (mr_seen == mr_bits || (mr_seen & 0x7fffffffu) > 0x7f800000u)) { return; }
    ${addFloatAtomically(`&${name}[mr_index]`, "mr_value")}
    return;
  }
  let mr_placed = mr_to_term(mr_bits);
  let mr_key = (mr_index << 4u) + mr_placed.w + 1u;
  let mr_term = mr_placed.xyz;`,
    cell,
    window,
    commit: `${place < 0 ? "" : exactly}
  ${addFloatAtomically(`&${name}[${cell}]`, `mr_from_term(mr_term, ${window})`)}`,
    combine: (run) => `${run} = mr_add_terms(${run}, mr_term);`,
    combineAtomically: addTermAtomically,
    load: (array, entry) =>
      `vec3(${[0, 1, 2].map((word) => `atomicLoad(&${array}[${TERM_WORDS}u * ${entry} + ${word}u])`).join(", ")})`,
  };
}

/** `exactPlace` is the slot's place in the table of exact sums, or -1. */
export function termsOf(slot: ProgramSlot, exactPlace: number): Terms {
  const { type, reduce = "sum" } = slot;
  if (type === "f32" && reduce === "sum") return floatSumTerms(slot, exactPlace);
  return (type === "f64" ? f64Terms : oneWordTerms)(slot, reduce);
}
