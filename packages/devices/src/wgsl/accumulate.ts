import type { GpuBody, Program, ProgramSlot } from "@millrace/scheduler";
import { addTermAtomically, EXACT_CELLS, EXACT_SUM_WGSL, TERM_WORDS, WINDOWS } from "./exact-sum.js";

// The WGSL behind `accumulate_NAME`. A value is first turned into a term: an integer or an f64 that can be added or compared.
// In an `each` body it then passes three stages, so that few atomics reach the buffer:
//   1. the invocation combines a run of terms that have the same key, which is chiefly the cell's index;
//   2. the workgroup combines runs in a small hash table, in which an entry belongs to the first key that claims it;
//   3. each entry, and each run that found its entry taken, is committed to the buffer.
// A whole shader has no place for the barrier that stage 2 ends with, so there every term is committed at once.

/** The workgroup memory that WebGPU guarantees. */
const TABLE_BYTES = 16_384;
const ENTRY_BYTES = 4 * (1 + TERM_WORDS);
/** A buffer with few cells has up to this many entries for each, so that neighbouring invocations do not collide. */
const MOST_COPIES = 32;
/** The key of an f32 sum spends 4 bits on the window, so only this many cells can have a key. */
const KEYED_CELLS = 2 ** 28 - 1;
/** The code of the stages uses these WGSL names, so it cannot be generated if a buffer's name shadows one of them. */
const NEEDED_FOR_STAGES = /^(private|workgroup|workgroupBarrier)$/;

const ATOMICS = { sum: "atomicAdd", min: "atomicMin", max: "atomicMax" };

/** What the `accumulate` slots of one program add to its shader. */
export interface Accumulation {
  readonly declarations: string;
  /** The slots that are summed in the table `mr_exact`, in its order. */
  readonly exactSlots: readonly number[];
  /** For an `each` body: statements for the start and the end of `main`, where `mr_local` is the invocation's index. */
  readonly stages?: { readonly before: string; readonly after: string };
}

/** How one slot's values become terms. */
interface Terms {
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

/** `place` is the slot's place in the table of exact sums, or -1. */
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

interface SlotCode {
  readonly declarations: string;
  /** What `accumulate_NAME` does with its term. */
  readonly take: string;
  readonly start: string;
  readonly endRun: string;
  readonly commitTable: string;
}

function stagesOf(name: string, terms: Terms, n: number, entries: number, workgroupSize: number): SlotCode {
  // Neighbouring windows of one cell fall in different halves of the table.
  const half = entries / 2;
  const forEachEntry = `for (var mr_entry = mr_local; mr_entry < ${entries}u; mr_entry += ${workgroupSize}u)`;
  // A constant expression may not be infinite, so the bits pass through a `let`.
  const fillTable = `
  ${forEachEntry} {
    let mr_bits = ${terms.identityBits};
    atomicStore(&mr_terms${n}[mr_entry], f64(bitcast<f32>(mr_bits)));
  }
  workgroupBarrier();`;
  return {
    declarations: `var<private> mr_key${n}: u32;
var<private> mr_run${n}: ${terms.type};
var<private> mr_copies${n}: u32;
var<private> mr_copy${n}: u32;
var<workgroup> mr_keys${n}: array<atomic<u32>, ${entries}>;
var<workgroup> mr_terms${n}: array<atomic<${terms.wordType}>, ${entries * terms.words}>;
fn mr_end_run${n}() {
  let mr_key = mr_key${n};
  let mr_term = mr_run${n};
  if (mr_key == 0u) { return; }
  let mr_entry = (${terms.cell} * mr_copies${n} + mr_copy${n} + ${terms.window} * ${half}u) % ${entries}u;
  var mr_owner = atomicLoad(&mr_keys${n}[mr_entry]);
  if (mr_owner == 0u) {
    let mr_claim = atomicCompareExchangeWeak(&mr_keys${n}[mr_entry], 0u, mr_key);
    mr_owner = mr_claim.old_value | (mr_key * u32(mr_claim.exchanged));
  }
  if (mr_owner != mr_key) { mr_commit${n}(mr_key, mr_term); return; }
  ${terms.combineAtomically(`mr_terms${n}`, "mr_entry")}
}`,
    take: `if (mr_key == mr_key${n}) { ${terms.combine(`mr_run${n}`)} return; }
  mr_end_run${n}();
  mr_key${n} = mr_key;
  mr_run${n} = mr_term;`,
    start: `mr_copies${n} = ${half}u / arrayLength(&${name});
  if (mr_copies${n} == 0u) { mr_copies${n} = 1u; } else if (mr_copies${n} > ${MOST_COPIES}u) { mr_copies${n} = ${MOST_COPIES}u; }
  mr_copy${n} = mr_local % mr_copies${n};${terms.identityBits ? fillTable : ""}`,
    // Last runs all go to the first copy, so that a plain sum commits one entry for each workgroup.
    endRun: `mr_copy${n} = 0u; mr_end_run${n}();`,
    commitTable: `${forEachEntry} {
    let mr_key = atomicLoad(&mr_keys${n}[mr_entry]);
    if (mr_key != 0u) { mr_commit${n}(mr_key, ${terms.load(`mr_terms${n}`, "mr_entry")}); }
  }`,
  };
}

export function accumulationOf(
  { slots }: Program,
  { each, canFail, header = "" }: GpuBody,
  maxBindings: number,
  workgroupSize: number,
): Accumulation {
  const accumulated = [...slots.keys()].filter((slot) => slots[slot].reduce);
  const floatSums = accumulated.filter((slot) => slots[slot].reduce === "sum" && slots[slot].type === "f32");
  const hasSpareBinding = slots.length + Number(canFail ?? false) < maxBindings;
  const exactSlots = hasSpareBinding ? floatSums : [];
  // The stages are left out if the body declares workgroup variables, since it may need all the workgroup memory.
  const canStage = !/\bworkgroup\b/.test(header) && !slots.some(({ name }) => NEEDED_FOR_STAGES.test(name));
  const isStaged = each !== undefined && accumulated.length > 0 && canStage;
  const entries = 2 ** Math.floor(Math.log2(TABLE_BYTES / accumulated.length / ENTRY_BYTES));

  const declarations = floatSums.length > 0 ? [EXACT_SUM_WGSL] : [];
  const staged: SlotCode[] = [];
  for (const n of accumulated) {
    const slot = slots[n];
    const terms = floatSums.includes(n)
      ? floatSumTerms(slot, exactSlots.indexOf(n))
      : (slot.type === "f64" ? f64Terms : oneWordTerms)(slot, slot.reduce ?? "sum");
    const stages = isStaged ? stagesOf(slot.name, terms, n, entries, workgroupSize) : undefined;
    if (stages) staged.push(stages);
    declarations.push(`${stages?.declarations ?? ""}
fn mr_commit${n}(mr_key: u32, mr_term: ${terms.type}) {
  ${terms.commit}
}
fn accumulate_${slot.name}(mr_index: u32, mr_value: ${slot.type}) {
  if (mr_index >= arrayLength(&${slot.name})) { return; }
  ${terms.encode}
  ${stages?.take ?? `mr_commit${n}(mr_key, mr_term);`}
}`);
  }
  const all = (part: keyof SlotCode): string => staged.map((code) => code[part]).join("\n  ");
  const stages = { before: all("start"), after: `${all("endRun")}\n  workgroupBarrier();\n  ${all("commitTable")}` };
  return { declarations: declarations.join("\n"), exactSlots, stages: isStaged ? stages : undefined };
}
