import type { GpuBody, Program } from "@millrace/scheduler";
import { EACH_WORKGROUP_SIZE, type Stages } from "./each.js";
import { EXACT_SUM_WGSL } from "./exact-sum.js";
import { floatPairs } from "./float-pairs.js";
import { type Terms, termsOf } from "./terms.js";

// The WGSL behind `accumulate_NAME`. In an `each` body a term passes three stages, so that few atomics reach the buffer:
//   1. the invocation combines a run of terms that have the same key;
//   2. the workgroup combines runs in a small hash table, in which an entry belongs to the first key that claims it;
//   3. each entry, and each run that found its entry taken, is committed to the buffer.
// A whole shader has no place for the barrier that stage 2 ends with, so there every term is committed at once.

/** The workgroup memory that WebGPU guarantees. */
const TABLE_BYTES = 16_384;
/** CUDA allows this much. It leaves room for fewer workgroups at once, so it is only for cells that are computed. */
const LARGE_TABLE_BYTES = 32_768;
/** A buffer with few cells has up to this many entries for each, so that neighbouring invocations seldom collide. */
const MOST_COPIES = 8;
/** The code of the stages uses these WGSL names, so it cannot be generated if a buffer's name shadows one of them. */
const NEEDED_FOR_STAGES = /^(private|workgroup|workgroupBarrier)$/;

/** What the `accumulate` slots of one program add to its shader. */
export interface Accumulation {
  readonly declarations: string;
  /** The slots that are summed in the table `mr_exact`, in its order. */
  readonly exactSlots: readonly number[];
  readonly stages?: Stages;
}

interface SlotCode {
  readonly declarations: string;
  /** What `accumulate_NAME` does with its term. */
  readonly take: string;
  readonly start: string;
  readonly endRun: string;
  readonly commitTable: string;
}

function stagesOf(name: string, terms: Terms, n: number, tableBytes: number): SlotCode {
  const entryBytes = 4 + terms.words * (terms.wordType === "f64" ? 8 : 4);
  const entries = 2 ** Math.floor(Math.log2(tableBytes / entryBytes));
  const half = entries / 2;
  // A constant expression may not be infinite, so the bits pass through a `let`.
  const fillTable = `
  for (var mr_entry = mr_local; mr_entry < ${entries}u; mr_entry += ${EACH_WORKGROUP_SIZE}u) {
    let mr_bits = ${terms.identityBits};
    atomicStore(&mr_terms${n}[mr_entry], f64(bitcast<f32>(mr_bits)));
  }
  workgroupBarrier();`;
  return {
    declarations: `var<private> mr_key${n}: u32;
var<private> mr_run${n}: ${terms.type};
var<private> mr_copies${n}: u32;
var<private> mr_copy${n}: u32;
var<private> mr_span${n}: u32;
var<workgroup> mr_keys${n}: array<atomic<u32>, ${entries}>;
var<workgroup> mr_terms${n}: array<atomic<${terms.wordType}>, ${entries * terms.words}>;
fn mr_end_run${n}() {
  let mr_key = mr_key${n};
  let mr_term = mr_run${n};
  if (mr_key == 0u) { return; }
  let mr_entry = (${terms.cell} * mr_copies${n} + mr_copy${n} + ${terms.window} * mr_span${n}) % ${entries}u;
  var mr_owner = atomicLoad(&mr_keys${n}[mr_entry]);
  if (mr_owner != mr_key) {
    if (mr_owner == 0u) {
      let mr_claim = atomicCompareExchangeWeak(&mr_keys${n}[mr_entry], 0u, mr_key);
      mr_owner = mr_claim.old_value | (mr_key * u32(mr_claim.exchanged));
    }
    if (mr_owner != mr_key) { mr_commit${n}(mr_key, mr_term); return; }
  }
  ${terms.combineAtomically(`mr_terms${n}`, "mr_entry")}
}`,
    take: `if (mr_key == mr_key${n}) { ${terms.combine(`mr_run${n}`)} return; }
  mr_end_run${n}();
  mr_key${n} = mr_key;
  mr_run${n} = mr_term;`,
    // A window spans the entries of all the cells, but at most half the table, so that it never collides with the next.
    start: `mr_copies${n} = ${MOST_COPIES}u;
  while (mr_copies${n} > 1u && arrayLength(&${name}) > ${half}u / mr_copies${n}) { mr_copies${n} /= 2u; }
  mr_copy${n} = mr_local & (mr_copies${n} - 1u);
  mr_span${n} = arrayLength(&${name}) * mr_copies${n};
  if (mr_span${n} > ${half}u) { mr_span${n} = ${half}u; }${terms.identityBits ? fillTable : ""}`,
    endRun: `mr_end_run${n}();`,
    // One invocation combines the copies of an entry, so that a workgroup commits once to each cell. Neighbours start at
    // different copies, which lie in different banks of the memory.
    commitTable: `for (var mr_first = mr_local * mr_copies${n}; mr_first < ${entries}u; mr_first += ${EACH_WORKGROUP_SIZE}u * mr_copies${n}) {
    var mr_key = 0u;
    var mr_run: ${terms.type};
    for (var mr_step = 0u; mr_step < mr_copies${n}; mr_step++) {
      let mr_entry = mr_first + ((mr_local + mr_step) & (mr_copies${n} - 1u));
      let mr_owner = atomicLoad(&mr_keys${n}[mr_entry]);
      if (mr_owner == 0u) { continue; }
      let mr_term = ${terms.load(`mr_terms${n}`, "mr_entry")};
      if (mr_owner == mr_key) { ${terms.combine("mr_run")} continue; }
      if (mr_key != 0u) { mr_commit${n}(mr_key, mr_run); }
      mr_key = mr_owner;
      mr_run = mr_term;
    }
    if (mr_key != 0u) { mr_commit${n}(mr_key, mr_run); }
  }`,
  };
}

/** The cells of a slot that calls name by a literal. Only speed depends on finding them. */
function literalCells(name: string, { wgsl, header = "" }: GpuBody): number[] {
  const calls = [...`${header}\n${wgsl}`.matchAll(/accumulate_(\p{XIDC}+)\s*\(\s*(\d{1,9})u?\s*,/gu)];
  return [...new Set(calls.filter((call) => call[1] === name).map((call) => Number(call[2])))];
}

export function accumulationOf({ slots }: Program, body: GpuBody, maxBindings: number, isCuda: boolean): Accumulation {
  const { each, canFail, header = "" } = body;
  const accumulated = [...slots.keys()].filter((slot) => slots[slot].reduce);
  const floatSums = accumulated.filter((slot) => slots[slot].reduce === "sum" && slots[slot].type === "f32");
  const hasSpareBinding = slots.length + Number(canFail ?? false) < maxBindings;
  const exactSlots = hasSpareBinding ? floatSums : [];
  // The stages are left out if the body declares workgroup variables, since it may need all the workgroup memory.
  const canStage = !/\bworkgroup\b/.test(header) && !slots.some(({ name }) => NEEDED_FOR_STAGES.test(name));
  const isStaged = each !== undefined && accumulated.length > 0 && canStage;

  const declarations = floatSums.length > 0 ? [EXACT_SUM_WGSL] : [];
  const staged: SlotCode[] = [];
  for (const n of accumulated) {
    const { name, type } = slots[n];
    const terms = termsOf(slots[n], exactSlots.indexOf(n));
    const cells = literalCells(name, body);
    const tableBytes = isCuda && cells.length === 0 ? LARGE_TABLE_BYTES : TABLE_BYTES;
    const stages = isStaged ? stagesOf(name, terms, n, tableBytes / accumulated.length) : undefined;
    const hasPairs = isStaged && isCuda && floatSums.includes(n) && cells.length > 0;
    const pairs = hasPairs ? floatPairs(name, n, cells) : undefined;
    if (stages) staged.push({ ...stages, endRun: `${pairs?.end ?? ""} ${stages.endRun}` });
    declarations.push(`${stages?.declarations ?? ""}
${pairs?.declarations ?? ""}
fn mr_commit${n}(mr_key: u32, mr_term: ${terms.type}) {
  ${terms.commit}
}
fn ${pairs ? `mr_accumulate${n}` : `accumulate_${name}`}(mr_index: u32, mr_value: ${type}) {
  if (mr_index >= arrayLength(&${name})) { return; }
  ${terms.encode}
  ${stages?.take ?? `mr_commit${n}(mr_key, mr_term);`}
}`);
  }
  const all = (part: keyof SlotCode): string => staged.map((code) => code[part]).join("\n  ");
  const stages = { before: all("start"), after: `${all("endRun")}\n  workgroupBarrier();\n  ${all("commitTable")}` };
  return { declarations: declarations.join("\n"), exactSlots, stages: isStaged ? stages : undefined };
}
