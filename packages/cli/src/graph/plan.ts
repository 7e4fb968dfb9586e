import type { BufferDescription, Edge, ParamType, Slot } from "@millrace/library";
import type { BufferDeclaration } from "./buffer-declaration.js";
import type { GraphKernel } from "./graph-kernel.js";
import type { JsonLocation } from "./json-location.js";

// A graph's tasks with every name resolved and every expression parsed. Loops are still rolled up.

/** The values of the loop variables in scope, outermost first. */
export type Counters = readonly number[];
export interface Formula<Value = number> {
  (counters: Counters): Value;
  /** It uses NaN or an infinity by name or through a setting, so that such a result is no accident. */
  readonly namesNonFinite?: boolean;
}

export interface Loop {
  readonly kind: "loop";
  readonly location: JsonLocation;
  /** The names of the variables in scope. This loop's own variable is the last. */
  readonly variables: readonly string[];
  /** The start, the end and the increment. */
  readonly range: readonly [Formula, Formula, Formula];
  readonly body: Statement[];
  /** Whether the range of a loop inside it uses its variable. */
  boundsInnerLoops: boolean;
}

/** What a task passes for one slot of its kernel: a buffer, a member of a family, or a tile of either. */
export interface BufferArgument {
  readonly name: string;
  readonly slot: Slot;
  readonly location: JsonLocation;
  readonly declaration: BufferDeclaration;
  readonly member: Formula | undefined;
  readonly tile: TileTemplate | undefined;
}

export interface TileTemplate {
  readonly shape: readonly Formula[];
  readonly at: readonly Formula[];
  readonly halo: Formula<number | number[]> | undefined;
  readonly edge: Edge | undefined;
}

export interface ComputedParam {
  readonly name: string;
  readonly type: ParamType;
  readonly formula: Formula<number | number[]>;
}

/** An entry of `after`. It means the repetitions of one task within the current turn of its outermost `depth` loops. */
export interface AfterDependency {
  readonly depth: number;
}

/** A task as the file has it. Inside loops it is submitted many times, and each time is a repetition. */
export interface TaskTemplate {
  readonly kind: "task";
  readonly location: JsonLocation;
  readonly variables: readonly string[];
  readonly id: string;
  readonly kernel: GraphKernel;
  readonly bufferArguments: readonly BufferArgument[];
  readonly fixedParams: Readonly<Record<string, unknown>>;
  readonly computedParams: readonly ComputedParam[];
  /** False if the buffers and parameters are given without any expression, and so are the same in every repetition. */
  readonly argumentsVary: boolean;
  /** False if a parameter has been left out because of a mistake. */
  readonly hasAllParams: boolean;
  readonly priority: Formula | undefined;
  readonly on: string | undefined;
  readonly timeout: Formula | undefined;
  readonly after: readonly AfterDependency[];
  /** The entries of later tasks' `after` that name this task. */
  readonly awaitedBy: readonly AfterDependency[];
}

/** An item of a `tasks` list. */
export type Statement = Loop | TaskTemplate;

export function isWritten({ slot }: BufferArgument): boolean {
  return slot.access !== "read";
}

export function paramsAt(
  { fixedParams, computedParams }: TaskTemplate,
  counters: Counters,
): TaskTemplate["fixedParams"] {
  if (computedParams.length === 0) return fixedParams;
  const params = { ...fixedParams };
  for (const { name, formula } of computedParams) params[name] = formula(counters);
  return params;
}

export function tileAt(
  { shape, at, halo, edge }: TileTemplate,
  counters: Counters,
): NonNullable<BufferDescription["tile"]> {
  return {
    shape: shape.map((formula) => formula(counters)),
    at: at.map((formula) => formula(counters)),
    halo: halo?.(counters),
    edge,
  };
}

/** Ends a message about one turn of a loop: " (at i = 3, j = 0)". */
export function describeTurn(variables: readonly string[], counters: Counters): string {
  if (variables.length === 0) return "";
  return ` (at ${variables.map((name, depth) => `${name} = ${counters[depth]}`).join(", ")})`;
}
