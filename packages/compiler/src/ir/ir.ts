import type { Operation } from "./operations.js";

// The intermediate representation. It has scalars only, in mutable registers, and one function: vectors, matrices and
// structs have been taken apart, and every call is inlined. Control flow is structured, as in WebAssembly.

export type ScalarType = "bool" | "i32" | "u32" | "f16" | "f32" | "f64";

/** What each takes in memory. */
export const BYTES = { bool: 4, i32: 4, u32: 4, f16: 2, f32: 4, f64: 8 } as const;

/** A `bool` is 0 or 1, an `i32` is signed, a `u32` is not, and a float has already been rounded to its type. */
export interface Constant {
  readonly kind: "constant";
  readonly type: ScalarType;
  readonly value: number;
}

/** A variable of one invocation. It may be assigned many times, and is always assigned before it is read. */
export interface Register {
  readonly kind: "register";
  readonly type: ScalarType;
  /** Unique in its kernel. */
  readonly id: number;
}

/**
 * A `u32` that is fixed for an invocation: one axis of `local_invocation_id`, `workgroup_id` or `num_workgroups`. The
 * other built-in values are computed from these.
 */
export interface Position {
  readonly kind: "position";
  readonly type: "u32";
  readonly name: "local" | "group" | "groups";
  readonly axis: 0 | 1 | 2;
}

/** The number of elements in the runtime-sized array of a binding. It is at least 1. */
export interface Length {
  readonly kind: "length";
  readonly type: "u32";
  readonly memory: BoundMemory;
}

export type Value = Constant | Register | Position | Length;

/** The bytes behind a module-scope `storage` or `uniform` variable. No two that can be written overlap. */
export interface BoundMemory {
  readonly space: "storage" | "uniform";
  readonly name: string;
  readonly group: number;
  readonly binding: number;
  readonly isWritable: boolean;
  /** The fewest bytes that may be bound: the size of its type, with one element in a runtime-sized array. */
  readonly bytes: number;
  /** Where its runtime-sized array starts, and how far apart the elements are, in bytes. */
  readonly array?: { readonly offset: number; readonly stride: number };
}

/**
 * Bytes of one workgroup, of one invocation, or of a constant table. A back end zeroes a workgroup's before any
 * invocation starts. An invocation's hold nothing until they are stored to. A table is only loaded from.
 */
export interface OwnMemory {
  readonly space: "workgroup" | "private" | "constant";
  /** Unique in its kernel. */
  readonly id: number;
  readonly bytes: number;
  /** What a constant memory holds, as `u32` values. */
  readonly words?: readonly number[];
}

export type Memory = BoundMemory | OwnMemory;

/**
 * The byte at `offset + Σ index × stride`, where each index is a `u32` and the sum does not wrap. If `guard` is absent or
 * true, the access lies within the memory. If it is false, a load or an atomic gives zero, and nothing is written.
 */
export interface Address {
  readonly memory: Memory;
  readonly offset: number;
  readonly terms: readonly { readonly index: Value; readonly stride: number }[];
  readonly guard?: Value;
}

export interface Assign {
  readonly kind: "assign";
  readonly to: Register;
  readonly operation: Operation;
  readonly operands: readonly Value[];
}

/**
 * Reads one, two or four neighbouring scalars of one type. The address is a multiple of their total size, counted from
 * the start of the memory.
 */
export interface Load {
  readonly kind: "load";
  readonly to: readonly Register[];
  readonly address: Address;
  /** Whether it stands between two barriers, as in `workgroupUniformLoad`, so that all invocations read the same. */
  readonly isUniform?: boolean;
}

/** Writes as `Load` reads. */
export interface Store {
  readonly kind: "store";
  readonly values: readonly Value[];
  readonly address: Address;
  /**
   * Marks the start of an assignment to the whole of a private memory, so that the uniformity analysis can forget what
   * that held. The mark's guard is false.
   */
  readonly startsAfresh?: boolean;
}

/**
 * A relaxed atomic access of `to`'s type, which is `i32`, `u32` or `f64`. `to` receives what was there before, and after
 * a `store` is never read. `load` has no operand, `compareExchange` has the expected value and the new one, and the
 * others have one. `compareExchange` never fails spuriously. An `f64` has no bitwise operation and no
 * `compareExchange`, and a NaN comes through its `min` and `max`.
 */
export interface Atomic {
  readonly kind: "atomic";
  readonly to: Register;
  readonly operation: "load" | "store" | "exchange" | "compareExchange" | "add" | "min" | "max" | "and" | "or" | "xor";
  readonly operands: readonly Value[];
  readonly address: Address;
}

/** Waits for the whole workgroup, and orders its accesses to workgroup and storage memory. */
export interface Barrier {
  readonly kind: "barrier";
  /** In the source, for the error if not every invocation is sure to reach it. */
  readonly line: number;
}

/** Invocations form subgroups of this size, in the order of `local_invocation_index`. The last may be partly empty. */
export const SUBGROUP_SIZE = 32;

/**
 * An exchange among the active invocations of a subgroup.
 * - `ballot(condition)`: a `u32` with a bit for each one whose condition holds.
 * - `shuffle(value, lane)`: the value in that lane, modulo the size. From an inactive lane it is arbitrary.
 * - `reduce(value)`, `inclusiveScan(value)`, `exclusiveScan(value)`: the values combined by `combine`. Scans take only
 *   `add` and `mul`.
 */
export interface Subgroup {
  readonly kind: "subgroup";
  readonly to: Register;
  readonly operation: "ballot" | "shuffle" | "reduce" | "inclusiveScan" | "exclusiveScan";
  readonly combine?: "add" | "mul" | "min" | "max" | "and" | "or" | "xor";
  readonly operands: readonly Value[];
  readonly line: number;
}

export interface If {
  readonly kind: "if";
  readonly condition: Value;
  readonly consequent: readonly Statement[];
  readonly alternative: readonly Statement[];
}

/** A `block` runs its body once, and a `loop` again and again, until an `Exit` names its label. */
export interface Region {
  readonly kind: "block" | "loop";
  /** Unique in its kernel. */
  readonly label: number;
  readonly body: readonly Statement[];
}

/** Goes on after the enclosing region with this label. `break`, `continue` and `return` all become this. */
export interface Exit {
  readonly kind: "exit";
  readonly label: number;
}

export type Statement = Assign | Load | Store | Atomic | Barrier | Subgroup | If | Region | Exit;

export interface Kernel {
  readonly workgroupSize: readonly [number, number, number];
  /** The variables that the entry point uses, in order of declaration. */
  readonly bindings: readonly BoundMemory[];
  readonly memories: readonly OwnMemory[];
  /** Whether a diagnostic filter lets subgroup operations stand where only some of a subgroup may reach them. */
  readonly allowsDivergentSubgroups: boolean;
  readonly body: readonly Statement[];
  /** Greater than every register's id, memory's id and label. */
  readonly nextId: number;
}
