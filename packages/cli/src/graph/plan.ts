import type { Evaluator } from "@millrace/base";
import type { ElementType, Slot } from "@millrace/library";
import type { Declaration } from "./buffers.js";
import type { GraphKernel } from "./kernels.js";
import type { Place } from "./place.js";

// A graph's tasks with every name resolved and every expression parsed. Loops are still rolled up.

/** The values of the loop variables in scope, outermost first. */
export type Counters = readonly number[];
export type Formula = Evaluator<Counters>;

export interface Loop {
  readonly kind: "loop";
  readonly place: Place;
  /** The names of the variables in scope. Its own is the last. */
  readonly variables: readonly string[];
  /** The start, the end and the step. */
  readonly range: readonly [Formula, Formula, Formula];
  readonly body: Step[];
  /** Whether the range of a loop inside it uses its variable. */
  shapesInnerLoops: boolean;
}

export interface Operand {
  readonly name: string;
  readonly slot: Slot;
  readonly place: Place;
  readonly declaration: Declaration;
  readonly member: Formula | undefined;
  readonly tile: { readonly shape: readonly Formula[]; readonly at: readonly Formula[] } | undefined;
}

export interface ComputedParam {
  readonly name: string;
  readonly type: ElementType;
  readonly formula: Formula;
}

/** Stands for the repetitions of one task within the current turn of its outermost `depth` loops. */
export interface AfterLink {
  readonly depth: number;
}

export interface TaskStep {
  readonly kind: "task";
  readonly place: Place;
  readonly variables: readonly string[];
  readonly id: string;
  readonly kernel: GraphKernel;
  readonly operands: readonly Operand[];
  readonly fixedParams: Readonly<Record<string, unknown>>;
  readonly computedParams: readonly ComputedParam[];
  readonly priority: Formula | undefined;
  readonly on: string | undefined;
  readonly timeout: number | undefined;
  readonly after: readonly AfterLink[];
  /** The links by which later tasks wait for this one. */
  readonly awaitedBy: readonly AfterLink[];
}

export type Step = Loop | TaskStep;

/** Ends a message about one turn of a loop: " (at i = 3, j = 0)". */
export function turnOf(variables: readonly string[], counters: Counters): string {
  if (variables.length === 0) return "";
  return ` (at ${variables.map((name, depth) => `${name} = ${counters[depth]}`).join(", ")})`;
}
