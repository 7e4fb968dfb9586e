import type { ArrayOf, ElementType } from "@millrace/base";
import type { TaskBuffer } from "./buffer.js";

export type Access = "read" | "write" | "readwrite" | "commute" | "accumulate" | "scratch";

/**
 * A number, or arithmetic over `params.NAME`, `NAME.shape[k]`, `NAME.length` and the names in declared shapes, such as
 * `"ceil(c.shape[1] / 16)"`.
 */
export type Expression = number | string;

export interface CustomReducer {
  /** Has one buffer, which it overwrites with the identity. */
  readonly init: Kernel;
  /** Has a `readwrite` buffer and a `read` one, and merges the second into the first. */
  readonly combine: Kernel;
}

export type Reducer = "sum" | "min" | "max" | CustomReducer;

export interface Slot {
  readonly access: Access;
  /** With a list, each task's buffer may have any of its types. WGSL sees the one that it has as `NAME_type`. */
  readonly type: ElementType | readonly ElementType[];
  /** Declares the buffer in WGSL as an array of atomics (`i32` and `u32`). */
  readonly atomic?: boolean;
  /** Declares the buffer in WGSL as an array of `vec4`. Its length must be a multiple of 4. */
  readonly vector?: 4;
  /** For `accumulate`. Default `"sum"`. */
  readonly reduce?: Reducer;
  /**
   * The extents that its buffer must have, such as `["m", "k + 1"]`. A name has one value in all of a task's buffers,
   * and so has `"..."`, which is any number of axes. `scratch` needs a shape, and a `write` slot that has one may be left
   * out of `submit`. `"computed"` leaves that of a `write` slot to the kernel's `outputs`.
   */
  readonly shape?: readonly Expression[] | "computed";
  /** For a kernel with `expand`: the buffer may be absent. An output is then made only if `outputs` describes it. */
  readonly optional?: boolean;
}

export interface ParamValues {
  f32: number;
  i32: number;
  u32: number;
  f64: number;
  string: string;
  json: unknown;
}

export type ParamType = keyof ParamValues;
/** A parameter with a default may be left out of `submit`. */
export type Param = ParamType | { readonly type: ParamType; readonly default: unknown };

export type Slots = Readonly<Record<string, Slot>>;
export type Params = Readonly<Record<string, Param>>;

type ValueOf<P extends Param> = ParamValues[P extends { type: infer T extends ParamType } ? T : P & ParamType];

type TypeOf<T extends Slot["type"]> = T extends readonly ElementType[] ? T[number] : T;

type BufferFor<S extends Slot> = TaskBuffer<TypeOf<S["type"]>>;
type Scratch = { readonly access: "scratch" };
type Optional = { readonly optional: true };
type Output = { readonly access: "write"; readonly shape: NonNullable<Slot["shape"]> };
type UnlessOptional<S extends Slot> = BufferFor<S> | (S extends Optional ? undefined : never);

/** A buffer for each slot that is not scratch. */
export type BuffersOf<S extends Slots> = {
  readonly [Name in keyof S as S[Name] extends Scratch ? never : Name]: UnlessOptional<S[Name]>;
};
/** A task's `outputs`: a buffer for each `write` slot that has a shape. */
export type OutputsOf<S extends Slots> = {
  readonly [Name in keyof S as S[Name] extends Output ? Name : never]: UnlessOptional<S[Name]>;
};
/** The buffers that `submit` takes, among which the outputs and the optional ones may be left out. */
export type GivenBuffersOf<S extends Slots> =
  | BuffersOf<S>
  | ({
      readonly [Name in keyof S as S[Name] extends Output | Optional | Scratch ? never : Name]: BufferFor<S[Name]>;
    } & { readonly [Name in keyof S as S[Name] extends Output | Optional ? Name : never]?: BufferFor<S[Name]> });
export type ArraysOf<S extends Slots> = { readonly [Name in keyof S]: ArrayOf<TypeOf<S[Name]["type"]>> };
/** The parameters as a body sees them, with defaults filled in. */
export type ValuesOf<P extends Params> = { readonly [Name in keyof P]: ValueOf<P[Name]> };
/** The parameters that `submit` takes. */
export type ArgumentsOf<P extends Params> = {
  readonly [Name in keyof P as P[Name] extends ParamType ? Name : never]: ValueOf<P[Name]>;
} & { readonly [Name in keyof P as P[Name] extends ParamType ? never : Name]?: ValueOf<P[Name]> };

/** What `defineKernel` returns. One kernel serves any number of runtimes. `R` is the result of its tasks. */
export interface Kernel<S extends Slots = Slots, P extends Params = Params, R = unknown> {
  readonly name: string;
  readonly buffers: S;
  readonly params: P;
  /** It exists only in the type, to carry `R`. */
  readonly "~result"?: [R];
}
