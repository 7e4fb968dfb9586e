import { checkKeys, checkOneOf, checkOptional, ELEMENT_TYPES, type ElementType, invalid, show } from "@millrace/base";
import type { ProgramSlot } from "@millrace/scheduler";
import type { Access, Slot } from "../types/kernel.js";

const USES: Readonly<Record<Access, ProgramSlot["use"]>> = {
  read: "read",
  write: "overwrite",
  readwrite: "update",
  commute: "update",
  accumulate: "update",
  scratch: "scratch",
};

/** A slot that has been checked, in one instance of its kernel. */
export interface CheckedSlot extends Slot {
  readonly name: string;
  /** Its type in this instance. */
  readonly type: ElementType;
  /** All that it takes. */
  readonly types: readonly ElementType[];
}

/** Gives the slot the first of its types. */
export function checkSlot(name: string, value: unknown): CheckedSlot {
  const what = `buffer "${name}"`;
  checkKeys(value, ["access", "type", "atomic", "vector", "reduce", "shape", "optional"], what);
  const slot = value as Slot;
  checkOneOf(slot.access, Object.keys(USES), `the access of ${what}`);
  const listed: readonly unknown[] = Array.isArray(slot.type) ? slot.type : [slot.type];
  const types = listed.map((type) => checkOneOf(type, ELEMENT_TYPES, `the type of ${what}`));
  if (types.length === 0 || new Set(types).size < types.length)
    throw invalid(`the type of ${what} must list one or more different types, not ${show(slot.type)}`);
  checkOptional(slot.atomic, "boolean", `atomic on ${what}`);
  checkOptional(slot.optional, "boolean", `optional on ${what}`);
  if (slot.vector !== undefined && slot.vector !== 4) throw invalid(`vector on ${what} can only be 4`);
  if (slot.reduce !== undefined && slot.access !== "accumulate")
    throw invalid(`${what} has reduce, which needs access "accumulate"`);
  const { access, shape } = slot;
  if (access === "scratch" && !Array.isArray(shape))
    throw invalid(`${what} is scratch, so it must have a shape, as a list of expressions`);
  if (shape !== undefined && !Array.isArray(shape) && !(access === "write" && shape === "computed")) {
    const computed = access === "write" ? ', or "computed"' : "";
    throw invalid(`the shape of ${what} must be a list of names and expressions${computed}, not ${show(shape)}`);
  }
  return { ...slot, name, type: types[0], types };
}

/** Whether `submit` makes the slot's buffer if it is left out. */
export function isOutput({ access, shape }: Slot): boolean {
  return access === "write" && shape !== undefined;
}

/**
 * The slot whose buffer decides the type of the slot at `index`. That is the slot itself, except that no buffer is given
 * for scratch: with several types, it follows the first slot that has several and none outside its own.
 */
export function decidingSlot(slots: readonly CheckedSlot[], index: number): number {
  const { name, access, types } = slots[index];
  if (access !== "scratch" || types.length === 1) return index;
  const leader = slots.findIndex(
    (slot) => slot.access !== "scratch" && slot.types.length > 1 && slot.types.every((type) => types.includes(type)),
  );
  if (leader >= 0) return leader;
  throw invalid(
    `scratch buffer "${name}" lists several types, so another buffer must list them too, and choose for it`,
  );
}

/** The slot with each of its types. */
export function withEachType(slot: CheckedSlot): CheckedSlot[] {
  return slot.types.map((type) => ({ ...slot, type }));
}

export function programSlot({ name, type, access, atomic, vector, reduce = "sum" }: CheckedSlot): ProgramSlot {
  const operation = access === "accumulate" && typeof reduce === "string" ? reduce : undefined;
  return { name, type, use: USES[access], atomic, vector: vector === 4, reduce: operation };
}
