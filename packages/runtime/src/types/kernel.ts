import type { ArrayOf, ElementType, Shape } from "@millrace/base";
import type { TaskBuffer } from "./buffer.js";
import type { ExpandScope } from "./runtime.js";

export type Access = "read" | "write" | "readwrite" | "commute" | "accumulate" | "scratch";

/** A number, or arithmetic over `params.NAME`, `NAME.shape[k]` and `NAME.length`, such as `"ceil(c.shape[1] / 16)"`. */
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
  readonly type: ElementType;
  /** Declares the buffer in WGSL as an array of atomics (`i32` and `u32`). */
  readonly atomic?: boolean;
  /** Declares the buffer in WGSL as an array of `vec4`. Its length must be a multiple of 4. */
  readonly vector?: 4;
  /** For `accumulate`. Default `"sum"`. */
  readonly reduce?: Reducer;
  /** For `scratch`, which needs it. */
  readonly shape?: readonly Expression[];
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

/** The buffers that `submit` takes: one for each slot that is not scratch. */
export type BuffersOf<S extends Slots> = {
  readonly [Name in keyof S as S[Name]["access"] extends "scratch" ? never : Name]: TaskBuffer<S[Name]["type"]>;
};
export type ArraysOf<S extends Slots> = { readonly [Name in keyof S]: ArrayOf<S[Name]["type"]> };
/** The parameters as a body sees them, with defaults filled in. */
export type ValuesOf<P extends Params> = { readonly [Name in keyof P]: ValueOf<P[Name]> };
/** The parameters that `submit` takes. */
export type ArgumentsOf<P extends Params> = {
  readonly [Name in keyof P as P[Name] extends ParamType ? Name : never]: ValueOf<P[Name]>;
} & { readonly [Name in keyof P as P[Name] extends ParamType ? never : Name]?: ValueOf<P[Name]> };

export interface CpuContext<S extends Slots = Slots> {
  readonly shapes: { readonly [Name in keyof S]: Shape };
}

/** Runs on a worker thread. The arrays are valid until it returns or its promise settles. */
export type CpuFunction<S extends Slots = Slots, P extends Params = Params> = (
  buffers: ArraysOf<S>,
  params: ValuesOf<P>,
  context: CpuContext<S>,
) => unknown;

export interface CpuModule {
  /** A URL or an absolute path. */
  readonly module: string | URL;
  /** Default `"default"`. */
  readonly export?: string;
}

/** Statements that run once for each index `i` of one buffer. */
export interface GpuEach<S extends Slots = Slots> {
  readonly each: keyof S & string;
  readonly wgsl: string;
  /** Functions and constants for the statements to use. */
  readonly header?: string;
  readonly canFail?: boolean;
}

/** A whole compute shader with entry point `main`. */
export interface GpuShader {
  readonly wgsl: string;
  readonly workgroups: readonly Expression[];
  readonly canFail?: boolean;
}

export interface KernelDefinition<S extends Slots = Slots, P extends Params = Params> {
  readonly name: string;
  readonly buffers: S;
  readonly params?: P;
  readonly cpu?: CpuFunction<S, P> | CpuModule;
  readonly gpu?: GpuEach<NoInfer<S>> | GpuShader;
  /** Makes a recursive task: called during `submit`, it submits children in the task's place. */
  readonly expand?: (scope: ExpandScope, buffers: BuffersOf<S>, params: ValuesOf<P>) => void;
  /** Declares `fail(code)` in WGSL. It may also be set on the `gpu` body. */
  readonly canFail?: boolean;
  /** What `fail(code)` reports, with `{code}` standing for the code. */
  readonly failMessage?: string;
  /** A hint for placement: about how many arithmetic operations one task does. */
  readonly cost?: Expression;
  /** Lets the runtime drop the result and run the task again. Needs one `write` buffer, and the others `read`. */
  readonly recompute?: boolean;
}

/** What `defineKernel` returns. One kernel serves any number of runtimes. */
export interface Kernel<S extends Slots = Slots, P extends Params = Params> {
  readonly name: string;
  readonly buffers: S;
  readonly params: P;
}
