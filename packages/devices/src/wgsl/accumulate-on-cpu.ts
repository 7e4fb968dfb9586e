import type { Program, ProgramSlot } from "@millrace/scheduler";
import type { Accumulation } from "./accumulate.js";
import { floatOrderKey } from "./terms.js";

// `accumulate_NAME` for a CPU worker. One thread runs the whole task, so a value goes straight to its cell.
//
// An f32 sum is kept in an f64 beside the buffer, for as long as adding to that is exact, which it mostly is. A value
// that would be rounded goes to one of the cell's windows instead, by its exponent. A window has two f64: the sum of its
// values, and the sum of that sum's rounding errors. Its values lie within 40 bits, so the pair is exact for 2^33 of them.
//
// V8 halves the speed of a loop that holds another loop, or code that has never run. So there is no loop here, ones are
// counted apart with no check, and the code for cells beyond the exact ones is left out unless a buffer has such cells.

/** Each task ends with a pass over this many cells at most. Later cells are summed in f32. */
const EXACT_CELLS = 65_536;
/** One for each value of the exponent's upper four bits. */
const WINDOWS = 16;
/** A cell's windows follow a flag that says whether any is in use. */
const CELL_SIZE = 1 + 2 * WINDOWS;

/** `binding` and the one after it are the two arrays of an `ExactSums`. */
function floatSum(name: string, binding: number, hasLargeSums: boolean): { declarations: string; body: string } {
  const [sums, windows] = [`mr_sums${binding}`, `mr_windows${binding}`];
  const inexactly = `else if (mr_index < arrayLength(&${name})) {
    atomicStore(&${name}[mr_index], bitcast<u32>(bitcast<f32>(atomicLoad(&${name}[mr_index])) + mr_value));
  }`;
  return {
    declarations: `@group(0) @binding(${binding}) var<storage, read_write> ${sums}: array<array<f64, 2>>;
@group(0) @binding(${binding + 1}) var<storage, read_write> ${windows}: array<f64>;`,
    body: `if (mr_index < arrayLength(&${sums})) {
    if (mr_value == 1) { ${sums}[mr_index][1] += 1; return; }
    let mr_wide = f64(mr_value);
    let mr_old = ${sums}[mr_index][0];
    let mr_new = mr_old + mr_wide;
    if (mr_new - mr_old == mr_wide) { if (mr_new - mr_wide == mr_old) { ${sums}[mr_index][0] = mr_new; return; } }
    ${windows}[${CELL_SIZE}u * mr_index] = 1;
    let mr_at = ${CELL_SIZE}u * mr_index + 1u + 2u * ((bitcast<u32>(mr_value) >> 27u) % ${WINDOWS}u);
    let mr_before = ${windows}[mr_at];
    let mr_after = mr_before + mr_wide;
    let mr_taken = mr_after - mr_before;
    ${windows}[mr_at] = mr_after;
    ${windows}[mr_at + 1u] += (mr_before - (mr_after - mr_taken)) + (mr_wide - mr_taken);
  } ${hasLargeSums ? inexactly : ""}`,
  };
}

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
export function accumulationOnCpu({ slots }: Program, firstBinding: number, hasLargeSums: boolean): Accumulation {
  const exactSlots = [...slots.keys()].filter((slot) => slots[slot].reduce === "sum" && slots[slot].type === "f32");
  const functions = slots.map((slot, index) => {
    if (!slot.reduce) return "";
    const place = exactSlots.indexOf(index);
    const { declarations, body } =
      place < 0
        ? { declarations: "", body: otherReduction(slot) }
        : floatSum(slot.name, firstBinding + 2 * place, hasLargeSums);
    return `${declarations}\nfn accumulate_${slot.name}(mr_index: u32, mr_value: ${slot.type}) {\n  ${body}\n}\n`;
  });
  return { declarations: functions.join(""), exactSlots };
}

/** The sums of one slot during a task. They are zero between tasks. */
export class ExactSums {
  /** For each cell, its sum and its count of ones. */
  #sums = new Float64Array(0);
  #windows = new Float64Array(0);

  static covers(cells: number): boolean {
    return cells <= EXACT_CELLS;
  }

  /** What to bind, for a buffer with this many cells. */
  arrays(cells: number): Float64Array[] {
    const count = Math.min(Math.max(1, cells), EXACT_CELLS);
    if (2 * count > this.#sums.length) {
      this.#sums = new Float64Array(2 * count);
      this.#windows = new Float64Array(count * CELL_SIZE);
    }
    return [this.#sums.subarray(0, 2 * count), this.#windows];
  }

  /** Rounds each sum into its cell, and starts afresh. */
  addTo(cells: Float32Array): void {
    const [sums, windows] = this.arrays(cells.length);
    for (let cell = 0, at = 0; 2 * cell < sums.length; cell++, at += CELL_SIZE) {
      let sum = sums[2 * cell] + sums[2 * cell + 1];
      if (windows[at] !== 0) {
        sum = totalOf([sums[2 * cell], sums[2 * cell + 1], ...windows.subarray(at + 1, at + CELL_SIZE)]);
        windows.fill(0, at, at + CELL_SIZE);
      }
      if (sum !== 0) cells[cell] += sum;
    }
    sums.fill(0);
  }
}

/** The terms may cancel each other, so they are first made into parts that share no bits, as Shewchuk does. */
function totalOf(terms: readonly number[]): number {
  // An infinity or a NaN is in the highest window's sum, and leaves a NaN as its error.
  const special = terms.find((term) => !Number.isFinite(term));
  if (special !== undefined) return special;
  const parts: number[] = [];
  for (let carried of terms) {
    if (carried === 0) continue;
    for (let place = 0; place < parts.length; place++) {
      const part = parts[place];
      parts[place] = roundingError(carried, part);
      carried += part;
    }
    parts.push(carried);
  }
  return parts.reduce((total, part) => total + part, 0);
}
