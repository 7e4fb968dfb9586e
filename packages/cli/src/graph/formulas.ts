import { compileExpression, isRecord, messageOf, substituteNames } from "@millrace/base";
import type { ElementType, Shape } from "@millrace/library";
import type { BufferDeclaration } from "./buffer-declaration.js";
import { bufferFact, evaluate, memberFact } from "./buffer-facts.js";
import { Definitions } from "./definitions.js";
import type { JsonLocation } from "./json-location.js";
import { countProblem, NON_FINITE, NON_FINITE_SPELLING, valueProblem } from "./numbers.js";
import { describeTurn, type Formula, type Loop } from "./plan.js";
import { type Expression, NAME_PATTERN } from "./schema.js";
import { quote, unknownName } from "./wording.js";

const REFERENCE = new RegExp(`^(${NAME_PATTERN})\\s*(?:\\[(.*)\\])?$`, "s");
/** A name in an expression: a word, perhaps the index of a member, and perhaps a fact such as `.length`. */
const NAME_PARTS = /^(\w+)(?:\[(.+?)\])?(.*)$/;
const HYPHENATED = /(?<![\w.-])\w+-[\w-]*(?=[.[])/g;
const NONE = new Definitions<never>([], () => undefined);

export interface Reference {
  readonly declaration: BufferDeclaration;
  /** Absent where the text has no index. */
  readonly member: Formula | undefined;
}

/** The text of `{ "expr": text }`, in a place where the schema takes any value. */
export function expressionIn(value: unknown): string | undefined {
  if (!isRecord(value) || typeof value.expr !== "string") return undefined;
  return Object.keys(value).every((key) => key === "expr" || key === "description") ? value.expr : undefined;
}

function sourceOf(expression: Expression): string | number {
  return typeof expression === "object" ? expression.expr : expression;
}

function withSource(problem: string, expression: Expression, value: number): string {
  const source = sourceOf(expression);
  return String(source) === String(value) ? problem : `${problem} (from ${quote(source)})`;
}

function noIndex({ name }: BufferDeclaration): string {
  return `${quote(name)} has no "count", so it takes no index`;
}

/** The names that mean something at one point of a graph: its settings, its buffers, and the variables of the loops around. */
export class NameScope {
  readonly settings: Definitions<number>;
  readonly loops: readonly Loop[];
  readonly variables: readonly string[];
  readonly #buffers: Definitions<BufferDeclaration>;

  constructor(
    settings: Definitions<number> = NONE,
    buffers: Definitions<BufferDeclaration> = NONE,
    loops: readonly Loop[] = [],
    variables = loops.at(-1)?.variables ?? [],
  ) {
    this.settings = settings;
    this.#buffers = buffers;
    this.loops = loops;
    this.variables = variables;
  }

  inside(loop: Loop): NameScope {
    return new NameScope(this.settings, this.#buffers, [...this.loops, loop]);
  }

  /** `onUse` is told of each loop whose variable the expression uses. */
  formula(expression: Expression, location: JsonLocation, onUse?: (loop: Loop) => void): Formula | undefined {
    const names: string[] = [];
    let values: (Formula | undefined)[] = [];
    let formula: Formula | undefined;
    try {
      formula = compileExpression(sourceOf(expression), (name): Formula => {
        const depth = this.variables.indexOf(name);
        if (depth >= 0) {
          onUse?.(this.loops[depth]);
          return (counters) => counters[depth];
        }
        const position = names.push(name) - 1;
        return (counters) => values[position]!(counters);
      });
    } catch (error) {
      location.report(messageOf(error));
    }
    const split = names.length > 0 && this.#splitName(String(sourceOf(expression)));
    if (split) return location.report(`a "-" subtracts, so ${quote(split)} needs a name without one to be used here`);
    // Looking a name up may compile other expressions. Doing so after the parser has returned keeps the stack shallow.
    values = names.map((name) => this.#resolve(name, location, onUse));
    if (formula === undefined || values.includes(undefined)) return undefined;
    return values.some((value) => value!.namesNonFinite) ? Object.assign(formula, { namesNonFinite: true }) : formula;
  }

  formulas(
    expressions: readonly Expression[],
    location: JsonLocation,
    onUse?: (loop: Loop) => void,
  ): Formula[] | undefined {
    const formulas = expressions.map((expression, index) => this.formula(expression, location.at(index), onUse));
    return formulas.every((formula) => formula !== undefined) ? formulas : undefined;
  }

  /** Evaluates an expression outside any loop, to a value that `type` can hold. */
  value(expression: Expression, type: ElementType, location: JsonLocation): number | undefined {
    return this.#evaluate(expression, location, (value, formula) => valueProblem(value, type, formula.namesNonFinite));
  }

  /** Evaluates an expression outside any loop, to a whole number from 0 to `most`. */
  count(expression: Expression, location: JsonLocation, most = Number.MAX_SAFE_INTEGER): number | undefined {
    return this.#evaluate(expression, location, (value) => countProblem(value, most));
  }

  /** Evaluates a buffer's shape. If it is a family's and uses `i`, there is a shape for each member. */
  shapes(extents: readonly Expression[], members: number | undefined, location: JsonLocation): Shape[] | undefined {
    const variables = members === undefined || this.settings.names.has("i") ? [] : ["i"];
    const scope = new NameScope(this.settings, this.#buffers, [], variables);
    let varies = false;
    const formulas = extents.map((extent, axis) => scope.formula(extent, location.at(axis), () => (varies = true)));
    const shapes: Shape[] = [];
    for (let member = 0; member < (varies ? members! : 1); member++) {
      const turn = varies ? describeTurn(variables, [member]) : "";
      const shape = formulas.map((formula, axis) => {
        const value = formula && evaluate(formula, [member], turn);
        if (value === undefined) return undefined;
        const problem = countProblem(value, Number.MAX_SAFE_INTEGER);
        return problem ? location.at(axis).report(withSource(problem, extents[axis], value) + turn) : value;
      });
      if (shape.includes(undefined)) return undefined;
      shapes.push(shape as Shape);
    }
    return shapes;
  }

  /** A kernel's expression with the settings put in. Its other names are slots and parameters, for the library to resolve. */
  withSettings(expression: Expression, location: JsonLocation): string | number | undefined {
    const source = sourceOf(expression);
    if (typeof source === "number") return source;
    let isKnown = true;
    const text = substituteNames(source, (name) => {
      if (!this.settings.names.has(name)) return undefined;
      const value = this.settings.get(name, location);
      isKnown &&= value !== undefined;
      return value;
    });
    return isKnown ? text : undefined;
  }

  /** Resolves `"x"` or `"x[i + 1]"`. */
  reference(text: string, location: JsonLocation): Reference | undefined {
    const [, name = text, index] = REFERENCE.exec(text) ?? [];
    if (index !== undefined) return this.#member(name, index, location);
    const declaration = this.#buffer(name, location);
    return declaration && { declaration, member: undefined };
  }

  /** The name of a buffer that the text seems to use, but which has a "-" and cannot be read as a difference. */
  #splitName(text: string): string | undefined {
    return text.match(HYPHENATED)?.find((name) => {
      const [first] = name.split("-");
      return this.#buffers.names.has(name) && !this.variables.includes(first) && !this.settings.names.has(first);
    });
  }

  #evaluate(
    expression: Expression,
    location: JsonLocation,
    problemOf: (value: number, formula: Formula) => string | undefined,
  ): number | undefined {
    const formula = this.formula(expression, location);
    const value = formula && evaluate(formula);
    if (formula === undefined || value === undefined) return undefined;
    const problem = problemOf(value, formula);
    if (problem === undefined) return value;
    return location.report(withSource(problem, expression, value));
  }

  #buffer(name: string, location: JsonLocation): BufferDeclaration | undefined {
    const { names } = this.#buffers;
    return names.has(name) ? this.#buffers.get(name, location) : location.report(unknownName("buffer", name, names));
  }

  /** A fact about a member with a literal index is checked at once, and any other when it is evaluated. */
  #resolve(name: string, location: JsonLocation, onUse?: (loop: Loop) => void): Formula | undefined {
    const [, owner, index, fact] = NAME_PARTS.exec(name)!;
    if (index === undefined) {
      const value = this.#valueOf(name, owner, location);
      return value === undefined ? undefined : Object.assign(() => value, { namesNonFinite: !Number.isFinite(value) });
    }
    const { declaration, member } = this.#member(owner, index, location, onUse) ?? {};
    if (!declaration || !member) return undefined;
    const factOf = memberFact(declaration, fact, location);
    const formula: Formula = (counters) => factOf(member(counters));
    return /^\d+$/.test(index) && evaluate(formula) === undefined ? undefined : formula;
  }

  #member(name: string, index: string, location: JsonLocation, onUse?: (loop: Loop) => void): Reference | undefined {
    const declaration = this.#buffer(name, location);
    if (!this.#buffers.names.has(name)) return undefined;
    const member = this.formula(index, location, onUse);
    if (declaration?.isFamily === false) return location.report(noIndex(declaration));
    return declaration && member && { declaration, member };
  }

  #valueOf(name: string, owner: string, location: JsonLocation): number | undefined {
    const { settings, variables } = this;
    if (settings.names.has(name)) return settings.get(name, location);
    if (NON_FINITE.has(name)) return NON_FINITE.get(name);
    if (owner !== name || this.#buffers.names.has(name)) {
      const declaration = this.#buffer(owner, location);
      return declaration && bufferFact(declaration, name, location);
    }
    if (/^(?:nan|inf|infinity)$/i.test(name))
      return location.report(`unknown name ${quote(name)}; ${NON_FINITE_SPELLING}`);
    const kinds = variables.length === 0 ? "setting" : `${settings.names.size > 0 ? "setting or " : ""}loop variable`;
    return location.report(unknownName(kinds, name, [...variables, ...settings.names]));
  }
}
