import { compileExpression, isRecord, messageOf, substituteNames, volume } from "@millrace/base";
import type { ElementType } from "@millrace/library";
import { type BufferDeclaration, memberProblem } from "./buffer-declaration.js";
import { Definitions } from "./definitions.js";
import type { JsonLocation } from "./json-location.js";
import { countProblem, NON_FINITE, NON_FINITE_SPELLING, valueProblem } from "./numbers.js";
import type { Formula, Loop } from "./plan.js";
import { type Expression, NAME_PATTERN } from "./schema.js";
import { formatShape, quote, unknownName } from "./wording.js";

const REFERENCE = new RegExp(`^(${NAME_PATTERN})\\s*(?:\\[(.*)\\])?$`, "s");
/** The start of a name in an expression: a buffer, and perhaps one member of it. */
const OWNER = /^(\w+)(?:\[(\d+)\])?/;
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

/** Looks up a name such as `x.shape[0]`, `f.count` or `f[2].length`. */
function factOf(declaration: BufferDeclaration, name: string, location: JsonLocation): number | undefined {
  const [owner, , index] = OWNER.exec(name)!;
  const { isFamily, count, otherShape } = declaration;
  const facts = new Map<string, number>();
  if (index !== undefined) {
    const problem = isFamily ? memberProblem(declaration, Number(index)) : noIndex(declaration);
    if (problem) return location.report(problem);
  } else if (isFamily) {
    if (name === `${owner}.count`) return count;
    facts.set(`${owner}.count`, count);
    if (otherShape) {
      const shapes = `${formatShape(declaration.contentsOf(0).shape)} and ${formatShape(otherShape)}`;
      return location.report(`${quote(owner)} has members of ${shapes}; name one, as in "${owner}[0].length"`);
    }
  }
  const shape = declaration.contentsOf(Number(index ?? 0))?.shape;
  if (shape) facts.set(`${owner}.length`, volume(shape));
  for (const [axis, extent] of shape?.entries() ?? []) facts.set(`${owner}.shape[${axis}]`, extent);
  if (facts.has(name)) return facts.get(name);
  const isMissingAxis = shape && name.startsWith(`${owner}.shape[`);
  return location.report(
    isMissingAxis
      ? `there is no ${name}: ${quote(owner)} has the shape ${formatShape(shape)}`
      : unknownName("name", name, facts.keys()),
  );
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
  ) {
    this.settings = settings;
    this.#buffers = buffers;
    this.loops = loops;
    this.variables = loops.at(-1)?.variables ?? [];
  }

  inside(loop: Loop): NameScope {
    return new NameScope(this.settings, this.#buffers, [...this.loops, loop]);
  }

  /** `onUse` is told of each loop whose variable the expression uses. */
  formula(expression: Expression, location: JsonLocation, onUse?: (loop: Loop) => void): Formula | undefined {
    const names: string[] = [];
    let values: (number | undefined)[] = [];
    let formula: Formula | undefined;
    try {
      formula = compileExpression(sourceOf(expression), (name): Formula => {
        const depth = this.variables.indexOf(name);
        if (depth >= 0) {
          onUse?.(this.loops[depth]);
          return (counters) => counters[depth];
        }
        const position = names.push(name) - 1;
        return () => values[position]!;
      });
    } catch (error) {
      location.report(messageOf(error));
    }
    // Looking a name up may compile other expressions. Doing so after the parser has returned keeps the stack shallow.
    values = names.map((name) => this.#valueOf(name, location));
    if (formula === undefined || values.includes(undefined)) return undefined;
    return values.every(Number.isFinite) ? formula : Object.assign(formula, { namesNonFinite: true });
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
    const declaration = this.#buffer(name, location);
    if (index === undefined || !this.#buffers.names.has(name)) return declaration && { declaration, member: undefined };
    const member = this.formula(index, location);
    if (declaration?.isFamily === false) return location.report(noIndex(declaration));
    return declaration && member && { declaration, member };
  }

  #evaluate(
    expression: Expression,
    location: JsonLocation,
    problemOf: (value: number, formula: Formula) => string | undefined,
  ): number | undefined {
    const formula = this.formula(expression, location);
    if (formula === undefined) return undefined;
    const [source, value] = [sourceOf(expression), formula([])];
    const problem = problemOf(value, formula);
    if (problem === undefined) return value;
    return location.report(String(source) === String(value) ? problem : `${problem} (from ${quote(source)})`);
  }

  #buffer(name: string, location: JsonLocation): BufferDeclaration | undefined {
    const { names } = this.#buffers;
    return names.has(name) ? this.#buffers.get(name, location) : location.report(unknownName("buffer", name, names));
  }

  #valueOf(name: string, location: JsonLocation): number | undefined {
    const { settings, variables } = this;
    if (settings.names.has(name)) return settings.get(name, location);
    if (NON_FINITE.has(name)) return NON_FINITE.get(name);
    const [, owner] = OWNER.exec(name)!;
    if (owner !== name || this.#buffers.names.has(name)) {
      const declaration = this.#buffer(owner, location);
      return declaration && factOf(declaration, name, location);
    }
    if (/^(?:nan|inf|infinity)$/i.test(name))
      return location.report(`unknown name ${quote(name)}; ${NON_FINITE_SPELLING}`);
    const kinds = variables.length === 0 ? "setting" : `${settings.names.size > 0 ? "setting or " : ""}loop variable`;
    return location.report(unknownName(kinds, name, [...variables, ...settings.names]));
  }
}
