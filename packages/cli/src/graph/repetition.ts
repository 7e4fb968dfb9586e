import type { Shape } from "@millrace/library";
import type { Contents } from "./buffers.js";
import type { BufferArgument, Counters, TaskTemplate } from "./plan.js";

/** The buffer or tile that one repetition passes for a slot. */
export interface ChosenBuffer {
  readonly argument: BufferArgument;
  readonly member: number;
  readonly tile: { readonly shape: Shape; readonly at: readonly number[] } | undefined;
}

/** A task with its expressions evaluated for one turn of its loops. */
export interface Repetition {
  readonly task: TaskTemplate;
  readonly buffers: readonly ChosenBuffer[];
  readonly params: Readonly<Record<string, unknown>>;
  readonly priority: number | undefined;
}

export function chooseBuffer(argument: BufferArgument, counters: Counters): ChosenBuffer {
  const tile = argument.tile && {
    shape: argument.tile.shape.map((formula) => formula(counters)),
    at: argument.tile.at.map((formula) => formula(counters)),
  };
  return { argument, member: argument.member?.(counters) ?? 0, tile };
}

export function paramsAt({ fixedParams, computedParams }: TaskTemplate, counters: Counters): Repetition["params"] {
  if (computedParams.length === 0) return fixedParams;
  const params = { ...fixedParams };
  for (const { name, formula } of computedParams) params[name] = formula(counters);
  return params;
}

export function contentsOf({ argument, member }: ChosenBuffer): Contents {
  return argument.declaration.contentsOf(member);
}

export function isSameBuffer(a: ChosenBuffer, b: ChosenBuffer): boolean {
  return a.argument.declaration === b.argument.declaration && a.member === b.member;
}
