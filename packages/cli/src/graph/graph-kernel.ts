import type {
  BufferDescription,
  ExpandScope,
  Kernel,
  Param,
  ParamType,
  Shape,
  Task,
  TaskBuffer,
} from "@millrace/library";

/** The extents of a built-in's loops for a valid task, from which the number of its tile tasks is estimated. */
export type LoopExtents = (shapes: Readonly<Record<string, Shape>>, params: Values) => readonly number[];

type Values = Readonly<Record<string, unknown>>;

/** A method of the library's scope that a graph file writes as a task. */
export interface LibraryCall {
  /** Why the method would refuse these arguments, and the path within the task of the one to blame. */
  refusal(
    buffers: Readonly<Record<string, Omit<BufferDescription, "tile">>>,
    params: Values,
  ): { readonly path: readonly string[]; readonly message: string } | undefined;
  make(scope: ExpandScope, buffers: Readonly<Record<string, TaskBuffer>>, params: Values): Task;
}

/** A kernel that a graph's tasks may name: one of the file's own, or a built-in. */
export interface GraphKernel {
  readonly name: string;
  readonly buffers: Kernel["buffers"];
  readonly params: Kernel["params"];
  /** A kernel with a mistake counts as having both bodies, so that its tasks are not reported for the lack of one. */
  readonly bodies: { readonly cpu: boolean; readonly gpu: boolean };
  /** For a kernel with a mistake, which never runs, this has only its slots and parameters, or is absent. */
  readonly kernel: Kernel | undefined;
  /** How many of its tasks may be waiting on one worker, if the file says. */
  readonly concurrency?: number;
  readonly hasMistake?: boolean;
  readonly isBuiltIn?: boolean;
  /** Only a built-in that takes `tile` has one. */
  readonly loopExtents?: LoopExtents;
  /** What runs in place of `kernel`, which then serves only to check the arguments. */
  readonly call?: LibraryCall;
}

export function typeOfParam(param: Param): ParamType {
  return typeof param === "string" ? param : param.type;
}
