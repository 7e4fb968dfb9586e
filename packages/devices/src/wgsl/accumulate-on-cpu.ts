import type { Program, ProgramSlot } from "@millrace/scheduler";
import { type Accumulation, floatOrderKey } from "./accumulate.js";

// `accumulate_NAME` for a CPU worker. One thread runs the whole task, so a value goes straight to its cell.
//
// An f32 sum is kept in an f64 beside the buffer. Most additions to that are exact. The rounding error of one that is
// not is added to a second f64, that addition's error to a third, and so on, so that the levels of a cell always add up
// to its exact sum.

/** Each task ends with a pass over this many cells at most. Later cells are summed in f32. */
const EXACT_CELLS = 65_536;
/** With up to 2^32 values, each level is at least 21 bits below the last, and their sums span 309 bits. */
const LEVELS = 16;

/** `binding` and the one after it are the two arrays of an `ExactSums`. */
function floatSum(name: string, binding: number): { declarations: string; body: string } {
  const [sums, errors] = [`mr_sums${binding}`, `mr_errors${binding}`];
  return {
    declarations: `@group(0) @binding(${binding}) var<storage, read_write> ${sums}: array<f64>;
@group(0) @binding(${binding + 1}) var<storage, read_write> ${errors}: array<f64, ${LEVELS * EXACT_CELLS}>;`,
    body: `if (mr_index < arrayLength(&${sums})) {
    let mr_old = ${sums}[mr_index];
    let mr_new = mr_old + f64(mr_value);
    ${sums}[mr_index] = mr_new;
    if (mr_new - mr_old == f64(mr_value)) { if (mr_new - f64(mr_value) == mr_old) { return; } }
    ${errors}[mr_index] = 1;
    var mr_error = mr_rounding_error(mr_old, f64(mr_value));
    for (var mr_at = mr_index + ${EXACT_CELLS}u; mr_error < 0 || mr_error > 0; mr_at += ${EXACT_CELLS}u) {
      let mr_level = ${errors}[mr_at];
      ${errors}[mr_at] = mr_level + mr_error;
      mr_error = mr_rounding_error(mr_level, mr_error);
    }
  } else if (mr_index < arrayLength(&${name})) {
    atomicStore(&${name}[mr_index], bitcast<u32>(bitcast<f32>(atomicLoad(&${name}[mr_index])) + mr_value));
  }`,
  };
}

const ROUNDING_ERROR_WGSL = `fn mr_rounding_error(mr_a: f64, mr_b: f64) -> f64 {
  let mr_sum = mr_a + mr_b;
  let mr_taken = mr_sum - mr_a;
  return (mr_a - (mr_sum - mr_taken)) + (mr_b - mr_taken);
}`;

/** Knuth's two-sum: what `a + b` loses by being rounded. */
function roundingError(a: number, b: number): number {
  const sum = a + b;
  const taken = sum - a;
  return a - (sum - taken) + (b - taken);
}

function otherReduction({ name, type, reduce = "sum" }: ProgramSlot): string {
  const cell = `&${name}[mr_index]`;
  const combine =
    type === "f32" && reduce !== "sum"
      ? `let mr_bits = bitcast<u32>(mr_value);
  let mr_seen = atomicLoad(${cell});
  if (${floatOrderKey("mr_bits", reduce)} > ${floatOrderKey("mr_seen", reduce)}) { atomicStore(${cell}, mr_bits); }`
      : `${{ sum: "atomicAdd", min: "atomicMin", max: "atomicMax" }[reduce]}(${cell}, mr_value);`;
  return `if (mr_index < arrayLength(&${name})) { ${combine} }`;
}

/** The arrays of each of `exactSlots` take two bindings, from `firstBinding` on. */
export function accumulationOnCpu({ slots }: Program, firstBinding: number): Accumulation {
  const exactSlots = [...slots.keys()].filter((slot) => slots[slot].reduce === "sum" && slots[slot].type === "f32");
  const functions = slots.map((slot, index) => {
    if (!slot.reduce) return "";
    const place = exactSlots.indexOf(index);
    const { declarations, body } =
      place < 0 ? { declarations: "", body: otherReduction(slot) } : floatSum(slot.name, firstBinding + 2 * place);
    return `${declarations}\nfn accumulate_${slot.name}(mr_index: u32, mr_value: ${slot.type}) {\n  ${body}\n}\n`;
  });
  return { declarations: functions.join("") + (exactSlots.length > 0 ? ROUNDING_ERROR_WGSL : ""), exactSlots };
}

/** The sums of one slot during a task. They are zero between tasks. */
export class ExactSums {
  readonly #sums = new Float64Array(EXACT_CELLS);
  /** By level and then cell. The first level is in `#sums`, so its place here says whether the cell's others are in use. */
  readonly #errors = new Float64Array(LEVELS * EXACT_CELLS);

  /** What to bind, for a buffer with this many cells. */
  arrays(cells: number): Float64Array[] {
    return [this.#sums.subarray(0, Math.max(1, cells)), this.#errors];
  }

  /** Rounds each sum into its cell, and starts afresh. */
  addTo(cells: Float32Array): void {
    const [sums, errors] = this.arrays(cells.length);
    for (let cell = 0; cell < sums.length; cell++) {
      const sum = errors[cell] === 0 ? sums[cell] : this.#takeLevels(cell);
      if (sum !== 0) cells[cell] += sum;
    }
    sums.fill(0);
  }

  /** Levels may cancel each other, so they are first made into parts that share no bits, as Shewchuk does. */
  #takeLevels(cell: number): number {
    const first = this.#sums[cell];
    const parts = [first];
    this.#errors[cell] = 0;
    for (let at = cell + EXACT_CELLS; at < this.#errors.length; at += EXACT_CELLS) {
      let carried = this.#errors[at];
      if (carried === 0) continue;
      this.#errors[at] = 0;
      for (const [place, part] of parts.entries()) {
        parts[place] = roundingError(carried, part);
        carried += part;
      }
      parts.push(carried);
    }
    return Number.isFinite(first) ? parts.reduce((sum, part) => sum + part) : first;
  }
}
