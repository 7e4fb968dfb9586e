import type { Address, Memory, Value } from "../ir/ir.js";
import { type Facts, keyOf } from "./facts.js";
import { FULL_RANGE } from "./ranges.js";

type Sum = Pick<Address, "offset" | "terms">;

/** How far into an index its constant parts are looked for. */
const SEARCH_DEPTH = 5;

/** An offset or a stride is kept small enough for an instruction's immediate operand. */
const IMMEDIATE_LIMIT = 2 ** 31;

/** Drops a guard that holds, and moves the constant parts of indices into the offset. */
export function simplifyAddress(facts: Facts, address: Address): Address {
  const { memory, guard } = address;
  const parts = address.terms.map(({ index, stride }) => split(facts, index, stride, SEARCH_DEPTH));
  const sum = parts.reduce(add, { offset: address.offset, terms: [] });
  const fits = sum.offset < IMMEDIATE_LIMIT && sum.terms.every(({ stride }) => stride < IMMEDIATE_LIMIT);
  const { offset, terms } = fits ? sum : address;
  const alwaysHolds = !guard || (guard.kind === "constant" && guard.value === 1);
  return alwaysHolds ? { memory, offset, terms } : { memory, offset, terms, guard };
}

function add(a: Sum, b: Sum): Sum {
  return { offset: a.offset + b.offset, terms: [...a.terms, ...b.terms] };
}

/** An index is taken apart only if that finds a constant, and only where its arithmetic cannot have wrapped. */
function split(facts: Facts, index: Value, stride: number, depth: number): Sum {
  if (index.kind === "constant") return { offset: index.value * stride, terms: [] };
  const whole = { offset: 0, terms: [{ index, stride }] };
  if (depth === 0) return whole;
  const most = (value: Value): number => facts.range(value)[1];

  let parts: Sum = whole;
  const [a, b] = facts.match("add", index) ?? [];
  if (a && most(a) + most(b) <= FULL_RANGE.u32[1]) {
    parts = add(split(facts, a, stride, depth - 1), split(facts, b, stride, depth - 1));
  }
  const [scaled, factor] = facts.match("mul", index) ?? [];
  if (factor?.kind === "constant" && most(scaled) * factor.value <= FULL_RANGE.u32[1]) {
    parts = split(facts, scaled, stride * factor.value, depth - 1);
  }
  return parts.offset > 0 ? parts : whole;
}

export function isNeverAccessed({ guard }: Address): boolean {
  return guard?.kind === "constant" && guard.value === 0;
}

export function isReadOnly(memory: Memory): boolean {
  return "isWritable" in memory ? !memory.isWritable : memory.space === "constant";
}

/** Addresses are the same if their keys are. */
export function addressKey({ memory, offset, terms, guard }: Address): string {
  const place = "id" in memory ? memory.id : `${memory.group}:${memory.binding}`;
  const indices = terms.map(({ index, stride }) => `${keyOf(index)}*${stride}`);
  return `${place} ${offset} ${indices.join("+")} ${guard ? keyOf(guard) : ""}`;
}
