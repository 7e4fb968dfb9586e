import type { Address, Constant, Register, Value } from "../ir/ir.js";
import { pointer, type Space, type Type } from "./types.js";

// What an expression stands for, once it has been lowered.

/** When WGSL says that an expression is evaluated. One of run time may still happen to be made of constants. */
export const CONSTANT = 0;
export const OVERRIDE = 1;
export const RUNTIME = 2;

/** A value as its scalars, in order. No register among them is assigned again while the value is in use. */
export interface Data {
  readonly kind: "data";
  readonly type: Type;
  readonly phase: number;
  /** An abstract float is held as an `f64`. */
  readonly parts: readonly Value[];
}

export interface MemoryPlace {
  readonly address: Address;
  /** That of the runtime-sized array in it, or the bytes of a `buffer` without a size. */
  readonly length?: Value;
}

/** After an index that is not constant, there are several choices, and the condition of exactly one holds. */
export interface RegisterPlace {
  readonly choices: readonly { readonly condition?: Value; readonly registers: readonly Register[] }[];
}

export type Place = MemoryPlace | RegisterPlace;

/** A value with an array in it, which lies in memory that does not change while the value is in use. */
export interface Snapshot {
  readonly kind: "snapshot";
  readonly type: Type;
  readonly place: MemoryPlace;
}

/** The variable or the parameter that a reference was derived from, with the accesses through it that are lowered so far. */
export interface Root {
  readonly name: string;
  reads: number;
  writes: number;
}

export function newRoot(name: string): Root {
  return { name, reads: 0, writes: 0 };
}

interface View<Kind> {
  readonly kind: Kind;
  /** That of what is stored there. */
  readonly type: Type;
  readonly place: Place;
  readonly space: Space;
  readonly isWritable: boolean;
  readonly root: Root;
}

export type Pointer = View<"pointer">;

export interface Reference extends View<"reference"> {
  /** Whether it is a part of a vector, which has no address. */
  readonly isComponent?: boolean;
  /** The components that it names, if there are several. The place is then that of the whole vector. */
  readonly swizzle?: { readonly vector: Type; readonly components: readonly number[] };
}

export type Loaded = Data | Snapshot | Pointer;
export type Term = Loaded | Reference;

export function data(type: Type, parts: readonly Value[], phase = RUNTIME): Data {
  return { kind: "data", type, phase, parts };
}

export function typeOf(term: Term): Type {
  return term.kind === "pointer" ? pointer(term.space, term.type, term.isWritable) : term.type;
}

export function phaseOf(terms: readonly Term[]): number {
  return terms.reduce((latest, term) => Math.max(latest, term.kind === "data" ? term.phase : RUNTIME), CONSTANT);
}

export function areConstants(parts: readonly Value[]): parts is readonly Constant[] {
  return parts.every((part) => part.kind === "constant");
}

/** The scalars of a value that WGSL evaluates before run time, and so may find fault with. */
export function knownParts(term: Term): readonly Constant[] | undefined {
  return term.kind === "data" && term.phase < RUNTIME && areConstants(term.parts) ? term.parts : undefined;
}

export function describeTypes(terms: readonly Term[]): string {
  return `(${terms.map((term) => typeOf(term).name).join(", ")})`;
}
