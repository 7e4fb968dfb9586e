import { constant } from "../ir/evaluate.js";
import type { Value } from "../ir/ir.js";
import type { Code } from "./code.js";
import { concretize } from "./conversions.js";
import { copyOf, indexBy, partOf, valueAt, write, writeParts } from "./places.js";
import {
  areConstants,
  CONSTANT,
  type Data,
  data,
  knownParts,
  type Loaded,
  type MemoryPlace,
  phaseOf,
  type Place,
  type Reference,
  RUNTIME,
  type Snapshot,
  type Term,
  typeOf,
} from "./terms.js";
import { elementsOf, numeric, type NumericType, sizeOf, type Type } from "./types.js";

// Members, swizzles and indices.

/** A value of up to this many scalars is indexed by selecting among them, and a larger one through memory. */
const MAX_SELECTED = 16;

/** The constant arrays that a kernel has put in memory, by their contents. */
const tables = new WeakMap<Code, Map<string, Snapshot>>();

/** A pointer can be indexed as if it had been dereferenced. */
function throughPointer(term: Term): Data | Snapshot | Reference {
  return term.kind === "pointer" ? { ...term, kind: "reference" } : term;
}

export function accessMember(code: Code, term: Term, name: string): Term {
  const base = throughPointer(term);
  if (base.type.kind === "vector" && base.kind !== "snapshot") return swizzle(code, base, base.type, name);
  const member = base.type.kind === "struct" ? base.type.members.find((other) => other.name === name) : undefined;
  const { type, offset, first } = member ?? code.fail(`${base.type.name} has no member '${name}'.`);
  if (base.kind === "data") return data(type, base.parts.slice(first, first + type.count), base.phase);
  const place = partOf(base.place, type, offset, first);
  return base.kind === "snapshot" ? valueAt(code, type, place) : { ...base, type, place };
}

function swizzle(code: Code, base: Data | Reference, vector: NumericType, letters: string): Term {
  const alphabet = ("rgba".includes(letters[0]) ? "rgba" : "xyzw").slice(0, vector.rows);
  const chosen = letters.split("").map((letter) => alphabet.indexOf(letter));
  if (chosen.length > 4 || chosen.includes(-1)) code.fail(`${vector.name} has no member '${letters}'.`);
  const type = numeric(vector.scalar, chosen.length);
  if (base.kind === "data") {
    const parts = chosen.map((component) => base.parts[component]);
    return data(type, parts, base.phase);
  }
  const components = chosen.map((component) => base.swizzle?.components[component] ?? component);
  if (components.length > 1) {
    return { ...base, type, isComponent: true, swizzle: { vector: base.swizzle?.vector ?? vector, components } };
  }
  return { ...base, type, isComponent: true, swizzle: undefined, place: componentOf(base.place, type, components[0]) };
}

function componentOf(place: Place, { scalar }: NumericType, component: number): Place {
  return partOf(place, numeric(scalar), component * sizeOf(scalar), component);
}

export function store(code: Code, target: Reference, value: Data | Snapshot): void {
  target.root.writes++;
  if (!target.swizzle || value.kind === "snapshot") return write(code, target.place, value);
  const { components } = target.swizzle;
  if (new Set(components).size < components.length)
    code.fail("A swizzle that repeats a component cannot be assigned to.");
  const type = numeric((target.type as NumericType).scalar);
  for (const [at, component] of components.entries()) {
    writeParts(code, type, componentOf(target.place, type, component), [value.parts[at]]);
  }
}

export function accessIndex(code: Code, term: Term, given: Loaded): Term {
  const base = throughPointer(term);
  const { element, length } = elementsOf(base.type) ?? code.fail(`${base.type.name} cannot be indexed.`);
  const index = checkIndex(code, base.type, length, given);
  const isUnsized = base.type.kind === "array" && base.type.sizedBy === "runtime";
  const bounded = isUnsized ? index : code.op("min", index, length - 1);
  if (base.kind === "data") {
    const phase = phaseOf([base, given]);
    return indexData(code, { ...(phase === CONSTANT ? base : concretize(code, base)), phase }, bounded);
  }
  if (base.kind === "snapshot") return valueAt(code, element, indexPlace(code, base.type, base.place, bounded));
  const components = base.swizzle?.components.map((component) => constant("u32", component));
  const position = components ? choose(code, components, 1, bounded)[0] : bounded;
  const place = indexPlace(code, base.swizzle?.vector ?? base.type, base.place, position);
  return { ...base, type: element, place, swizzle: undefined, isComponent: base.type.kind === "vector" };
}

/** Gives the index as a `u32`, so that a negative one is beyond any length. */
function checkIndex(code: Code, type: Type, length: number, index: Loaded): Value {
  const { name } = typeOf(index);
  if (index.kind !== "data" || (name !== "i32" && name !== "u32" && name !== "abstract-int")) {
    code.fail(`An index must be i32 or u32, but is ${name}.`);
  }
  const known = knownParts(index)?.[0].value;
  const isLengthKnown = type.kind !== "array" || code.knowsSize(type);
  if (known !== undefined && (known < 0 || (isLengthKnown && known >= length))) {
    code.reject(`The index ${known} is out of range for ${type.name}.`);
  }
  return code.convert("u32", concretize(code, index).parts[0]);
}

/** The `index`th group of `width` scalars. */
function choose(code: Code, parts: readonly Value[], width: number, index: Value): Value[] {
  if (index.kind === "constant") return parts.slice(index.value * width, (index.value + 1) * width);
  let chosen = parts.slice(0, width);
  for (let at = 1; at * width < parts.length; at++) {
    const isThis = code.op("eq", index, at);
    chosen = chosen.map((rest, within) => code.op("select", isThis, parts[at * width + within], rest));
  }
  return chosen;
}

function indexData(code: Code, base: Data, index: Value): Data | Snapshot {
  const { element } = elementsOf(base.type)!;
  if (index.kind === "constant" || base.phase < RUNTIME || base.parts.length <= MAX_SELECTED) {
    return data(element, choose(code, base.parts, element.count, index), base.phase);
  }
  const { place } = areConstants(base.parts) ? tableOf(code, base) : copyOf(code, base);
  return valueAt(code, element, indexPlace(code, base.type, place, index));
}

/** Constants are written once, at the start, however often they are indexed. */
function tableOf(code: Code, value: Data): Snapshot {
  const known = tables.get(code) ?? new Map<string, Snapshot>();
  tables.set(code, known);
  const numbers = value.parts.map(
    (part) => part.kind === "constant" && (Object.is(part.value, -0) ? "-0" : part.value),
  );
  const key = `${value.type.name} ${numbers.join()}`;
  if (!known.has(key)) {
    for (const statement of code.collect(() => known.set(key, copyOf(code, value)))) code.prologue.push(statement);
  }
  return known.get(key)!;
}

function indexPlace(code: Code, type: Type, place: Place, index: Value): Place {
  const { element, length, stride } = elementsOf(type)!;
  if ("address" in place) {
    const isUnsized = type.kind === "array" && type.sizedBy === "runtime";
    const address = indexBy(place.address, index, stride);
    return { address: isUnsized ? { ...address, guard: guardOf(code, place, index) } : address };
  }
  if (index.kind === "constant") return partOf(place, element, 0, index.value * element.count);
  const choices = Array.from({ length }, (_, at) => {
    const isThis = code.op("eq", index, at);
    return place.choices.map(({ condition, registers }) => ({
      condition: condition ? code.op("and", condition, isThis) : isThis,
      registers: registers.slice(at * element.count, (at + 1) * element.count),
    }));
  });
  return { choices: choices.flat() };
}

function guardOf(code: Code, { address, length }: MemoryPlace, index: Value): Value | undefined {
  // An array has a first element, unless it is a view that does not fit its buffer. Such a view has the length 0.
  return index.kind === "constant" && index.value === 0 ? address.guard : code.op("lt", index, length!);
}
