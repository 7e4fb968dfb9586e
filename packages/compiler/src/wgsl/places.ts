import { constant } from "../ir/evaluate.js";
import type { Address, ScalarType, Value } from "../ir/ir.js";
import type { Code } from "./code.js";
import {
  areConstants,
  type Data,
  data,
  type Loaded,
  type MemoryPlace,
  type Place,
  type Reference,
  type Snapshot,
  type Term,
} from "./terms.js";
import { hasArray, isConstructible, leavesOf, sizeOf, type Type } from "./types.js";

// Reading and writing variables, in registers and in memory.

/** An array of more scalars than this is zeroed or copied by a loop. */
export const MAX_UNROLLED = 64;

/** What a card gives one thread. */
const MAX_PRIVATE_BYTES = 512 * 1024;

export function scalarsOf(type: Type): ScalarType[] {
  return leavesOf(type).map(({ scalar }) => scalar as ScalarType);
}

export function allocateMemory(code: Code, type: Type, space: "private" | "workgroup" = "private"): MemoryPlace {
  if (space === "private" && type.size > MAX_PRIVATE_BYTES) {
    code.unsupported(`${type.name} takes ${type.size} bytes, and an invocation can hold ${MAX_PRIVATE_BYTES}.`);
  }
  return { address: { memory: code.memory(space, type.size), offset: 0, terms: [] } };
}

/** Room for one invocation's value of the type, which holds nothing yet. */
export function allocate(code: Code, type: Type): Place {
  if (hasArray(type) || type.count > MAX_UNROLLED) return allocateMemory(code, type);
  return { choices: [{ registers: scalarsOf(type).map((scalar) => code.register(scalar)) }] };
}

export function offsetBy(address: Address, bytes: number): Address {
  return bytes === 0 ? address : { ...address, offset: address.offset + bytes };
}

export function indexBy(address: Address, index: Value, stride: number): Address {
  if (index.kind === "constant" && index.value * stride < 2 ** 30) return offsetBy(address, index.value * stride);
  return { ...address, terms: [...address.terms, { index, stride }] };
}

/** Groups the scalars of a type into the widest accesses that their alignment allows. */
function accessesOf(
  type: Type,
  base: Address,
): { scalar: ScalarType; first: number; width: number; address: Address }[] {
  const leaves = leavesOf(type);
  const accesses = [];
  for (let first = 0; first < leaves.length;) {
    const { scalar, offset } = leaves[first];
    const address = offsetBy(base, offset);
    const size = sizeOf(scalar);
    const fits = (width: number): boolean =>
      first + width <= leaves.length &&
      address.offset % (width * size) === 0 &&
      address.terms.every(({ stride }) => stride % (width * size) === 0) &&
      leaves
        .slice(first, first + width)
        .every((leaf, at) => leaf.scalar === scalar && leaf.offset === offset + at * size);
    const width = [4, 2].find(fits) ?? 1;
    accesses.push({ scalar: scalar as ScalarType, first, width, address });
    first += width;
  }
  return accesses;
}

export function readParts(code: Code, type: Type, place: Place): Value[] {
  if ("address" in place) {
    return accessesOf(type, place.address).flatMap(({ scalar, address, width }) => code.load(scalar, address, width));
  }
  const [first, ...others] = place.choices;
  return first.registers.map((register, at) =>
    others.length === 0
      ? code.variable(register)
      : others.reduce<Value>(
          (rest, { condition, registers }) => code.op("select", condition!, registers[at], rest),
          register,
        ),
  );
}

export function writeParts(code: Code, type: Type, place: Place, parts: readonly Value[]): void {
  if ("address" in place) {
    for (const { address, first, width } of accessesOf(type, place.address)) {
      code.store(address, parts.slice(first, first + width));
    }
    return;
  }
  for (const { condition, registers } of place.choices) {
    for (const [at, to] of registers.entries()) {
      code.assign(to, condition ? code.op("select", condition, parts[at], to) : parts[at]);
    }
  }
}

/** Copies a value of any size between memories, or writes zeros if there is no source. */
function copy(code: Code, type: Type, to: Address, from?: Address): void {
  if (type.count > MAX_UNROLLED && type.kind === "struct") {
    for (const { type: inner, offset } of type.members)
      copy(code, inner, offsetBy(to, offset), from && offsetBy(from, offset));
  } else if (type.count > MAX_UNROLLED && type.kind === "array") {
    const index = code.variable(constant("u32", 0));
    code.loop((label) => {
      code.exitIf(code.op("not", code.op("lt", index, type.length)), label);
      copy(code, type.element, indexBy(to, index, type.stride), from && indexBy(from, index, type.stride));
      code.assign(index, code.op("add", index, 1));
    });
  } else writeParts(code, type, { address: to }, from ? readParts(code, type, { address: from }) : zerosOf(type));
}

export function zerosOf(type: Type): Value[] {
  return scalarsOf(type).map((scalar) => constant(scalar, 0));
}

/** In WGSL a variable that is assigned as a whole is as uniform as its new value, whatever it held before. */
function markFreshStart(code: Code, type: Type, place: Place, source?: Place): void {
  if (!("address" in place)) return;
  const { memory } = place.address;
  const copiesItself = source && "address" in source && source.address.memory === memory;
  if (memory.space !== "private" || type.size < memory.bytes || copiesItself) return;
  const address = { memory, offset: 0, terms: [], guard: constant("bool", false) };
  code.emit({ kind: "store", values: [constant("u32", 0)], address, startsAfresh: true });
}

export function writeZero(code: Code, type: Type, place: Place): void {
  markFreshStart(code, type, place);
  if ("address" in place) copy(code, type, place.address);
  else writeParts(code, type, place, zerosOf(type));
}

export function write(code: Code, place: Place, value: Data | Snapshot): void {
  const { type } = value;
  markFreshStart(code, type, place, value.kind === "snapshot" ? value.place : undefined);
  if (value.kind === "snapshot") {
    if ("address" in place) copy(code, type, place.address, value.place.address);
    else writeParts(code, type, place, readParts(code, type, value.place));
  } else if (areConstants(value.parts) && value.parts.every((part) => Object.is(part.value, 0)))
    writeZero(code, type, place);
  else writeParts(code, type, place, value.parts);
}

/** The value in a place that will not change while the value is in use. */
export function valueAt(code: Code, type: Type, place: Place): Data | Snapshot {
  if ("address" in place && (hasArray(type) || type.count > MAX_UNROLLED)) return { kind: "snapshot", type, place };
  return data(type, readParts(code, type, place));
}

/** The value of a reference, which holds only until the next write to any variable. */
export function peek(code: Code, reference: Reference): Data | Snapshot {
  const { type, place, swizzle } = reference;
  if (!isConstructible(type)) {
    code.fail(`${type.name} cannot be read as a value.${type.kind === "atomic" ? " Use atomicLoad." : ""}`);
  }
  reference.root.reads++;
  if (!swizzle) return valueAt(code, type, place);
  const whole = readParts(code, swizzle.vector, place);
  const parts = swizzle.components.map((component) => whole[component]);
  return data(type, parts);
}

/** Turns a reference into the value that it holds now. */
export function load(code: Code, term: Term): Loaded {
  if (term.kind !== "reference") return term;
  const value = peek(code, term);
  return value.kind === "snapshot" && term.isWritable ? copyOf(code, value) : value;
}

export function copyOf(code: Code, value: Data | Snapshot): Snapshot {
  const place = allocateMemory(code, value.type);
  write(code, place, value);
  return { kind: "snapshot", type: value.type, place };
}

/** The part of a place that starts at a byte offset, or at its `first` scalar. */
export function partOf(place: Place, type: Type, offset: number, first: number): Place {
  if ("address" in place) return { ...place, address: offsetBy(place.address, offset) };
  return {
    choices: place.choices.map(({ condition, registers }) => ({
      condition,
      registers: registers.slice(first, first + type.count),
    })),
  };
}
