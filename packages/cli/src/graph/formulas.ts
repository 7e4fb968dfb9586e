import { compileExpression, messageOf, volume } from "@millrace/base";
import type { BufferDeclaration, BufferDeclarations } from "./buffers.js";
import type { JsonLocation } from "./json-location.js";
import type { Formula, Loop } from "./plan.js";
import { type LoopExpression, NAME_PATTERN } from "./schema.js";
import { quote, unknownName } from "./wording.js";

const REFERENCE = new RegExp(`^(${NAME_PATTERN})\\s*(?:\\[(.*)\\])?$`, "s");

export interface Reference {
  readonly declaration: BufferDeclaration;
  /** Absent where the text has no index. */
  readonly member: Formula | undefined;
}

/** The facts about a buffer that an expression may use, by name. */
function factsOf(declaration: BufferDeclaration): Map<string, number> {
  const { name, isFamily, count } = declaration;
  if (isFamily) return new Map([[`${name}.count`, count]]);
  const { shape } = declaration.contentsOf(0);
  const extents = shape.map((extent, axis) => [`${name}.shape[${axis}]`, extent] as const);
  return new Map([[`${name}.length`, volume(shape)], ...extents]);
}

/** The names that mean something at one point of a graph: its buffers, and the variables of the loops around. */
export class NameScope {
  readonly loops: readonly Loop[];
  readonly variables: readonly string[];
  readonly #buffers: BufferDeclarations;

  constructor(buffers: BufferDeclarations, loops: readonly Loop[] = []) {
    this.#buffers = buffers;
    this.loops = loops;
    this.variables = loops.at(-1)?.variables ?? [];
  }

  inside(loop: Loop): NameScope {
    return new NameScope(this.#buffers, [...this.loops, loop]);
  }

  /** `onUse` is told of each loop whose variable the expression uses. */
  formula(expression: LoopExpression, location: JsonLocation, onUse?: (loop: Loop) => void): Formula | undefined {
    let known = true;
    const resolve = (name: string): Formula => {
      const depth = this.variables.indexOf(name);
      if (depth >= 0) {
        onUse?.(this.loops[depth]);
        return (counters) => counters[depth];
      }
      const value = this.#fact(name, location);
      known &&= value !== undefined;
      return () => value!;
    };
    try {
      const formula = compileExpression(typeof expression === "object" ? expression.expr : expression, resolve);
      return known ? formula : undefined;
    } catch (error) {
      return location.report(messageOf(error));
    }
  }

  formulas(
    expressions: readonly LoopExpression[],
    location: JsonLocation,
    onUse?: (loop: Loop) => void,
  ): Formula[] | undefined {
    const formulas = expressions.map((expression, index) => this.formula(expression, location.at(index), onUse));
    return formulas.every((formula) => formula !== undefined) ? formulas : undefined;
  }

  /** Resolves `"x"` or `"x[i + 1]"`. */
  reference(text: string, location: JsonLocation): Reference | undefined {
    const [, name = text, index] = REFERENCE.exec(text) ?? [];
    if (!this.#buffers.has(name)) return location.report(unknownName("buffer", name, this.#buffers.keys()));
    const declaration = this.#buffers.get(name);
    if (index === undefined) return declaration && { declaration, member: undefined };
    const member = this.formula(index, location);
    if (declaration?.isFamily === false) return location.report(`${quote(name)} has no "count", so it takes no index`);
    return declaration && member && { declaration, member };
  }

  #fact(name: string, location: JsonLocation): number | undefined {
    const [owner] = name.split(".");
    const declaration = this.#buffers.get(owner);
    if (declaration === undefined) {
      return this.#buffers.has(owner) ? undefined : location.report(unknownName("loop variable", name, this.variables));
    }
    const facts = factsOf(declaration);
    return facts.get(name) ?? location.report(unknownName("name", name, facts.keys()));
  }
}
