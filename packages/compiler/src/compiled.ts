import type { BoundMemory, Kernel } from "./ir/ir.js";

// What goes into the compiler and what comes out. All of it survives JSON, so that it can be cached.

export interface CompileOptions {
  readonly entryPoint: string;
  /** Values for `override` declarations, by name or by `@id`. */
  readonly constants?: Readonly<Record<string, number>>;
}

export interface PtxOptions extends CompileOptions {
  /** The card's compute capability, as 90 for 9.0. */
  readonly capability: number;
  /** The `@binding` numbers, in group 0, of the uniform variables whose bytes travel among the kernel's arguments. */
  readonly byValue?: readonly number[];
}

/** Where one variable goes in a PTX kernel's arguments. */
export interface PtxBinding extends BoundMemory {
  /**
   * The byte offset of the variable's `bytes`, if it is passed by value. Otherwise that of its 64-bit address, which is
   * a multiple of 256, followed by the 32-bit length of its runtime-sized array.
   */
  readonly at: number;
}

/**
 * The entry `main` takes one argument, a block of `argumentBytes`. That starts with six 32-bit words: `num_workgroups`,
 * and the `workgroup_id` of the launch's first workgroup, so that a large grid can be launched in parts.
 */
export interface PtxKernel {
  readonly ptx: string;
  readonly workgroupSize: Kernel["workgroupSize"];
  readonly argumentBytes: number;
  readonly bindings: readonly PtxBinding[];
}

/** `source` is an expression for a `JsFunction`, and needs nothing but JavaScript's own globals. */
export interface JsKernel {
  readonly source: string;
  readonly workgroupSize: Kernel["workgroupSize"];
  readonly bindings: readonly BoundMemory[];
  /** By binding: the size of the largest scalar that is accessed in it. */
  readonly alignments: readonly number[];
}

/**
 * Runs every workgroup of a grid, on this thread. `memories` has the bytes of each of the kernel's `bindings`, in their
 * order. Each has at least its binding's `bytes`, and starts at a multiple of its alignment.
 */
export type JsFunction = (
  memories: readonly ArrayBufferView[],
  groupsX: number,
  groupsY: number,
  groupsZ: number,
) => void;
