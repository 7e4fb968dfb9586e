import type { ElementType } from "@millrace/base";

export interface ProgramSlot {
  readonly name: string;
  readonly type: ElementType;
  /** `update`: read and written. `overwrite`: every element is written. */
  readonly use: "read" | "update" | "overwrite" | "scratch";
  readonly atomic?: boolean;
  readonly vector?: boolean;
  /** Declares `accumulate_NAME` with this operation. */
  readonly reduce?: "sum" | "min" | "max";
}

export interface ProgramParam {
  readonly name: string;
  readonly type: "f32" | "i32" | "u32" | "f64" | "string" | "json";
}

export type CpuBody = { readonly source: string } | { readonly url: string; readonly export: string };

export interface GpuBody {
  readonly wgsl: string;
  /** The slot whose indices `wgsl` runs over. Without it, `wgsl` is a whole shader. */
  readonly each?: number;
  readonly header?: string;
  readonly canFail?: boolean;
  /** Whether a slot, a parameter or the code has f64, which only our own compiler takes. */
  readonly usesF64?: true;
  /** Without it, `main`. */
  readonly entryPoint?: string;
  /** Values for `override` declarations: by id for those that have one, and otherwise by name. */
  readonly constants?: Readonly<Record<string, number>>;
  readonly own?: OwnBindings;
}

/** What is known of code that has its own `@group` and `@binding` lines. */
export interface OwnBindings {
  /** The body's code as it is compiled, line for line, with its variables moved to the runtime's bindings. */
  readonly wgsl: string;
  readonly header: string;
  /** What the author has declared at module scope. The runtime's declarations avoid these names. */
  readonly names: readonly string[];
  readonly variables: readonly OwnVariable[];
  /** The uniforms that are filled from the parameters, each with its type in WGSL. */
  readonly uniforms: readonly (ParamLayout & { readonly type: string })[];
  readonly usesShapes: boolean;
  /** What each runtime says once, after the kernel's name. */
  readonly warning?: string;
  /** Why the code must not run, even if it has no mistake. */
  readonly fault?: string;
}

/** A variable that the author has declared for a slot. */
export interface OwnVariable {
  readonly slot: number;
  readonly name: string;
  /** The bytes of an element of its runtime-sized array, or 0. */
  readonly stride: number;
  /** It was declared `read_write`, and has been made read-only because its slot is. */
  readonly isDemoted: boolean;
}

/** Where the parameters lie among the 32-bit words that a kernel is given. */
export interface ParamLayout {
  readonly words: number;
  /** In the order of their words. */
  readonly fields: readonly { readonly param: number; readonly word: number }[];
}

/** An existing CUDA kernel. It has either `source` or `ptx`. */
export interface CudaBody {
  readonly source?: string;
  readonly ptx?: string;
  readonly entry: string;
}

/** What cannot take a task's shapes or workgroup counts: the `gpu` body on any device, or only WebGPU. */
export type RangeLimit = "wgsl" | "webgpu";

/** A kernel as plain data, which can be sent to another thread. */
export interface Program {
  /** Unique in the process. */
  readonly id: number;
  readonly name: string;
  readonly slots: readonly ProgramSlot[];
  readonly params: readonly ProgramParam[];
  readonly cpu?: CpuBody;
  readonly gpu?: GpuBody;
  readonly cuda?: CudaBody;
  /** In place of bodies: the programs that each of its jobs runs in turn. See `Job.passes`. */
  readonly passes?: readonly Program[];
  /** What its `cpu` body returns is wanted: see `Job.keepReturned`. */
  readonly returns?: true;
  /** Set on the copy of a program that is given to tasks which are beyond this limit. */
  readonly exceeds?: RangeLimit;
}

/** Whether a program, or any of its passes, can call `fail`. */
export function canFail({ gpu, passes }: Program): boolean {
  return passes ? passes.some(canFail) : gpu?.canFail === true;
}

/** A task's parameters in its program's order, with `json` values as text. */
export type EncodedParams = readonly (number | string)[];
