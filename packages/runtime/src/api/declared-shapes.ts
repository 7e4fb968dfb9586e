import {
  checkIntegers,
  checkKeys,
  checkOneOf,
  type ElementType,
  invalid,
  MillraceError,
  type Shape,
} from "@millrace/base";
import type { EncodedParams, TaskArguments } from "@millrace/scheduler";
import type { DefinedKernel } from "../kernel/defined-kernel.js";
import { extentAt, REST, type Term } from "../kernel/expressions.js";
import type { DeclaredExtent, DeclaredShape, ShapePlan } from "../kernel/shape-plan.js";
import type { OutputDescription } from "../types/kernel-definition.js";
import { type BufferFacts, callOnDescriptions, missingBuffer } from "./task-rules.js";

/** A buffer that does not fit its declared shape, or an output whose shape cannot be worked out. */
export interface ShapeProblem {
  readonly slot: number;
  readonly error: MillraceError;
}

type Buffer = BufferFacts & TaskArguments["operands"][number];

/**
 * Holds one task's buffers to its kernel's declared shapes, and fills in the outputs that were left out. `submit` and
 * `checkTask` share it.
 */
export class DeclaredShapes<B extends Buffer> implements TaskArguments {
  readonly #problems: ShapeProblem[] = [];
  readonly #plan: ShapePlan;

  constructor(
    private readonly kernel: DefinedKernel,
    /** By slot, with holes for scratch and for the outputs that were left out. */
    readonly operands: B[],
    readonly params: EncodedParams,
  ) {
    this.#plan = kernel.shapes as ShapePlan;
  }

  /** Each stage relies on those before it, so it stops at the first that finds a problem. */
  apply(make: (slot: string, type: ElementType, shape: Shape) => B): readonly ShapeProblem[] {
    const { operands, kernel } = this;
    const { shapes, outputs, compute } = this.#plan;
    const problems = this.#problems;
    for (const declared of shapes) if (operands[declared.slot]) this.#checkRank(declared);
    if (problems.length > 0) return problems;
    const isChecked = this.#checkExtents();
    if (problems.length > 0) return problems;
    const computed = compute && this.#compute();
    for (const slot of outputs) {
      const { name, shape: declared, optional } = kernel.slots[slot];
      if (optional && computed?.[name] === undefined) continue;
      try {
        const wanted = declared === "computed" ? this.#computedFor(slot, computed?.[name]) : undefined;
        operands[slot] ??= make(name, wanted?.type ?? this.#typeFor(slot), wanted?.shape ?? this.#shapeFor(slot));
      } catch (error) {
        if (!(error instanceof MillraceError)) throw error;
        return [{ slot, error }];
      }
    }
    if (!isChecked) this.#checkExtents();
    return problems;
  }

  #checkRank(declared: DeclaredShape): void {
    const { length } = declared.extents;
    const rank = this.operands[declared.slot].shape.length;
    if (declared.restAt < 0 ? rank === length : rank >= length) return;
    this.#refuse(
      declared,
      `it needs ${declared.restAt < 0 ? "" : "at least "}${length} ${length === 1 ? "axis" : "axes"}`,
    );
  }

  /** False if some extent depends on an output that has yet to be made. */
  #checkExtents(): boolean {
    let isChecked = true;
    for (const declared of this.#plan.shapes) {
      const shape = this.operands[declared.slot]?.shape;
      if (!shape) continue;
      let reason = declared.restAt < 0 ? undefined : this.#restMismatch(declared);
      for (const extent of declared.extents) {
        if (extentAt(shape, extent.axis) === extent.evaluate(this)) continue;
        if (this.#unknownTerm(extent)) isChecked = false;
        else reason ??= this.#explain(extent);
      }
      if (reason !== undefined) this.#refuse(declared, reason);
    }
    return isChecked;
  }

  #restMismatch(declared: DeclaredShape): string | undefined {
    const source = this.#sourceOfRest() as DeclaredShape;
    if (source === declared) return undefined;
    const rest = this.#restOf(source);
    if (isSame(rest, this.#restOf(declared))) return undefined;
    return `${REST} is [${rest.join(", ")}] in ${this.#describe(source.slot)}`;
  }

  #sourceOfRest(): DeclaredShape | undefined {
    return this.#plan.shapes.find(({ slot, restAt }) => restAt >= 0 && this.operands[slot]);
  }

  #restOf({ slot, restAt, extents }: DeclaredShape): Shape {
    const { shape } = this.operands[slot];
    return shape.slice(restAt, restAt + shape.length - extents.length);
  }

  #unknownTerm({ terms }: DeclaredExtent): Term | undefined {
    return terms.find(({ slots }) => slots.length > 0 && !slots.some((slot) => this.operands[slot]));
  }

  #shapeFor(slot: number): Shape {
    const { text, extents, restAt } = this.#plan.shapes.find((each) => each.slot === slot) as DeclaredShape;
    const refusal = (reason: string): MillraceError =>
      invalid(`${missingBuffer(this.kernel, this.kernel.slots[slot].name)}, or a way to its shape ${text}: ${reason}`);
    const shape = extents.map((extent) => {
      const value = extent.evaluate(this);
      // Adding 0 turns the -0 of `ceil(-0.5)` into 0.
      if (Number.isSafeInteger(value) && value >= 0) return value + 0;
      const unknown = this.#unknownTerm(extent);
      throw refusal(
        unknown
          ? `no buffer gives ${unknown.word}`
          : `an extent must be a whole number of at least 0, but ${this.#explain(extent)}`,
      );
    });
    if (restAt < 0) return shape;
    const source = this.#sourceOfRest();
    if (!source) throw refusal(`no buffer gives ${REST}`);
    return shape.toSpliced(restAt, 0, ...this.#restOf(source));
  }

  /** An output with several types takes that of the first input which has several too, if it can. */
  #typeFor(slot: number): ElementType {
    const { slots } = this.kernel;
    const { types } = slots[slot];
    if (types.length === 1) return types[0];
    const leader = slots.findIndex(
      (other, at) => other.access !== "write" && other.types.length > 1 && types.includes(this.operands[at]?.type),
    );
    return leader < 0 ? types[0] : this.operands[leader].type;
  }

  #compute(): Readonly<Record<string, unknown>> {
    const { kernel } = this;
    const result = callOnDescriptions(kernel, "outputs", this.operands, this.params);
    const names = kernel.slots.filter(({ shape }) => shape === "computed").map(({ name }) => name);
    this.#blamingKernel(() => checkKeys(result, names, "what it returns"));
    return result as Record<string, unknown>;
  }

  /** Checks what `outputs` has said of a slot, and the slot's buffer against that, if it was given. */
  #computedFor(slot: number, result: unknown): OutputDescription {
    const { name, types } = this.kernel.slots[slot];
    const { shape, type } = this.#blamingKernel(() => {
      checkKeys(result, ["shape", "type"], `what it returns for "${name}"`);
      const said = result as OutputDescription;
      return {
        shape: checkIntegers(said.shape, 0, `the shape of "${name}"`),
        type: said.type === undefined ? undefined : checkOneOf(said.type, types, `the type of "${name}"`),
      };
    });
    const given = this.operands[slot];
    if (!given || (isSame(given.shape, shape) && (type ?? given.type) === given.type)) return { shape, type };
    const others = this.operands.flatMap((_, at) => (at === slot ? [] : this.#describe(at)));
    throw invalid(
      `buffer "${name}" of ${this.kernel.name} must be ${type ?? given.type} [${shape.join(", ")}]` +
        `${others.length > 0 ? ` to suit ${others.join(" and ")}` : ""}, ` +
        `but "${given.name}" is ${given.type} [${given.shape.join(", ")}]`,
    );
  }

  #blamingKernel<T>(check: () => T): T {
    try {
      return check();
    } catch (error) {
      throw invalid(`outputs of ${this.kernel.name}: ${(error as Error).message}`, "INVALID_KERNEL");
    }
  }

  /** An extent's value, and where each of its terms comes from. */
  #explain({ source, axis, terms, evaluate }: DeclaredExtent): string {
    if (terms.length === 0) return `axis ${axis} must be ${evaluate(this)}`;
    const origins = terms.map((term) => {
      const slot = term.slots.find((each) => this.operands[each]);
      return `${term.word} is ${term.evaluate(this)}${slot === undefined ? "" : ` in ${this.#describe(slot)}`}`;
    });
    return terms[0].word === source ? origins[0] : `${source} is ${evaluate(this)}, as ${origins.join(" and ")}`;
  }

  #describe(slot: number): string {
    const { name, shape } = this.operands[slot];
    return `buffer "${this.kernel.slots[slot].name}" (given "${name}", [${shape.join(", ")}])`;
  }

  #refuse({ slot, text }: DeclaredShape, reason: string): void {
    const { name, shape } = this.operands[slot];
    const subject = `buffer "${this.kernel.slots[slot].name}" of ${this.kernel.name}`;
    const error = invalid(`${subject} must have shape ${text}, but "${name}" is [${shape.join(", ")}]: ${reason}`);
    this.#problems.push({ slot, error });
  }
}

function isSame(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((extent, axis) => extent === b[axis]);
}
