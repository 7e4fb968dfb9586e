import type { Kernel, Param, ParamType, Shape } from "@millrace/library";

/** The extents of a built-in's loops for a valid task, from which the number of its tile tasks is estimated. */
export type LoopExtents = (
  shapes: Readonly<Record<string, Shape>>,
  params: Readonly<Record<string, unknown>>,
) => readonly number[];

/** A kernel that a graph's tasks may name: one of the file's own, or a built-in. */
export interface GraphKernel {
  readonly name: string;
  readonly buffers: Kernel["buffers"];
  readonly params: Kernel["params"];
  /** A kernel with a mistake counts as having both bodies, so that its tasks are not reported for the lack of one. */
  readonly bodies: { readonly cpu: boolean; readonly gpu: boolean };
  /** For a kernel with a mistake, which never runs, this has only its slots and parameters, or is absent. */
  readonly kernel: Kernel | undefined;
  readonly hasMistake?: boolean;
  /** Only a built-in has one. */
  readonly loopExtents?: LoopExtents;
}

export function typeOfParam(param: Param): ParamType {
  return typeof param === "string" ? param : param.type;
}
