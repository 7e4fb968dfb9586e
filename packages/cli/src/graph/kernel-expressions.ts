import type { Param } from "@millrace/library";
import { expressionIn, type NameScope } from "./formulas.js";
import type { JsonLocation } from "./json-location.js";
import { literalParam } from "./numbers.js";
import type { Expression, KernelEntry } from "./schema.js";

/** Puts the graph's settings into one kernel. An expression with a mistake gives 0, and that kernel is never defined. */
export class KernelExpressions {
  /** The mistake has been reported, here or at a setting. */
  hasMistake = false;
  readonly #scope: NameScope;

  constructor(scope: NameScope) {
    this.#scope = scope;
  }

  optional(expression: Expression | undefined, location: JsonLocation): string | number | undefined {
    if (expression === undefined || !location.isWellFormed) return undefined;
    return this.#known(this.#scope.withSettings(expression, location));
  }

  list(expressions: readonly Expression[], location: JsonLocation): (string | number)[] {
    return expressions.map((each, index) => this.#known(this.#scope.withSettings(each, location.at(index))));
  }

  count(expression: Expression | undefined, location: JsonLocation): number | undefined {
    if (expression === undefined || !location.isWellFormed) return undefined;
    return this.#known(this.#scope.count(expression, location));
  }

  param(entry: NonNullable<KernelEntry["params"]>[string], location: JsonLocation): Param {
    if (typeof entry === "string") return entry;
    const { type, default: given } = entry;
    if (given === undefined) return type;
    const expression = expressionIn(given);
    if (expression === undefined || type === "string" || type === "json") {
      return { type, default: literalParam(given, type) };
    }
    return { type, default: this.#known(this.#scope.value(expression, type, location.at("default").at("expr"))) };
  }

  constants(given: Record<string, Expression | boolean>, location: JsonLocation): Record<string, number | boolean> {
    return Object.fromEntries(
      Object.entries(given).map(([name, value]) => [
        name,
        typeof value === "boolean" ? value : this.#known(this.#scope.value(value, "f64", location.at(name))),
      ]),
    );
  }

  #known<T>(value: T | undefined): T | 0 {
    this.hasMistake ||= value === undefined;
    return value ?? 0;
  }
}
