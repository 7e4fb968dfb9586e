import { compileExpression, type Evaluator, invalid, type Shape, show, volume } from "@millrace/base";
import type { ProgramParam, TaskArguments } from "@millrace/scheduler";
import type { CheckedSlot } from "./slots.js";

/** In a declared shape, it stands for any number of axes. */
export const REST = "...";

/** A word in an expression that takes its value from a task. */
export interface Term {
  readonly word: string;
  /** The slots that can give it, of which the first that has a buffer does. It is empty for a parameter. */
  readonly slots: readonly number[];
  /** It gives NaN if none of those has a buffer. */
  readonly evaluate: Evaluator<TaskArguments>;
}

export interface CompiledExpression {
  readonly evaluate: Evaluator<TaskArguments>;
  readonly terms: readonly Term[];
}

/** Where an entry of a declared shape lies in a buffer's. Entries after `...` count back from the end. */
export function axisOf(declared: readonly unknown[], entry: number): number {
  const rest = declared.indexOf(REST);
  return rest >= 0 && entry > rest ? entry - declared.length : entry;
}

export function extentAt(shape: Shape, axis: number): number {
  return shape[axis < 0 ? shape.length + axis : axis] ?? NaN;
}

function shapeIn(task: TaskArguments, slot: number): Shape | undefined {
  return task.shapes?.[slot] ?? task.operands[slot]?.shape;
}

/** Compiles the expressions of one kernel, whose slots and parameters give the words their meanings. */
export class Expressions {
  constructor(
    private readonly slots: readonly CheckedSlot[],
    private readonly params: readonly ProgramParam[],
  ) {}

  /** A shape cannot use scratch buffers, which are made last. */
  compile(source: unknown, what: string, isShape = false): CompiledExpression {
    if (typeof source !== "string" && typeof source !== "number")
      throw invalid(`${what} must be an expression, not ${show(source)}`);
    const terms = new Map<string, Term>();
    const evaluate = compileExpression(source, (word) => {
      const term = word.includes(".") ? this.#member(word, isShape) : this.#dimension(word);
      if (term) terms.set(word, term);
      return term?.evaluate;
    });
    return { evaluate, terms: [...terms.values()] };
  }

  /** The places where `entry` stands alone in a shape. Inputs come first, so that an error blames the output. */
  placesOf(entry: string): { slot: number; axis: number }[] {
    const isWritten = ({ slot }: { slot: number }): number => Number(this.slots[slot].access === "write");
    return this.slots
      .flatMap(({ access, shape }, slot) => {
        if (access === "scratch" || typeof shape !== "object") return [];
        const at = shape.findIndex((each) => typeof each === "string" && each.trim() === entry);
        return at < 0 ? [] : [{ slot, axis: axisOf(shape, at) }];
      })
      .toSorted((a, b) => isWritten(a) - isWritten(b));
  }

  #dimension(word: string): Term | undefined {
    const places = this.placesOf(word);
    if (places.length === 0) return undefined;
    const param = this.slots[places[0].slot].access === "write" ? this.#param(word) : undefined;
    const evaluate = (task: TaskArguments): number => {
      for (let index = 0; index < places.length; index++) {
        const { slot, axis } = places[index];
        const shape = shapeIn(task, slot);
        if (shape) return extentAt(shape, axis);
      }
      return NaN;
    };
    return param ?? { word, slots: places.map(({ slot }) => slot), evaluate };
  }

  #param(member: string): Term | undefined {
    const index = this.params.findIndex(({ name, type }) => name === member && type !== "string" && type !== "json");
    return index < 0
      ? undefined
      : { word: `params.${member}`, slots: [], evaluate: (task) => task.params[index] as number };
  }

  #member(word: string, isShape: boolean): Term | undefined {
    const [, owner, member, axis] = /^(\w+)\.(\w+)(?:\[(\d+)\])?$/.exec(word) ?? [];
    const param = owner === "params" && axis === undefined ? this.#param(member) : undefined;
    const slot = this.slots.findIndex(({ name, access }) => name === owner && !(isShape && access === "scratch"));
    if (param || slot < 0) return param;
    const slots = [slot];
    if (member === "length" && axis === undefined)
      return { word, slots, evaluate: ({ operands }) => (operands[slot] ? volume(operands[slot].shape) : NaN) };
    if (member !== "shape" || axis === undefined) return undefined;
    const index = Number(axis);
    return { word, slots, evaluate: (task) => shapeIn(task, slot)?.[index] ?? NaN };
  }
}
