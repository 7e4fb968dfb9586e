import type { CompileError } from "../errors.js";
import type { Code } from "./code.js";
import type { Expression, FunctionDeclaration } from "./syntax/tree.js";
import type { Loaded, Term } from "./terms.js";
import type { Type } from "./types.js";

export interface UserFunction {
  readonly kind: "function";
  readonly declaration: FunctionDeclaration;
  readonly parameters: readonly Type[];
  readonly result?: Type;
  /** The module's scope. */
  readonly scope: Scope;
}

/** What a name stands for. A declaration that is beyond this compiler is an error only for those who use it. */
export type Meaning =
  | Term
  | UserFunction
  | { readonly kind: "type"; readonly type: Type }
  | { readonly kind: "unsupported"; readonly error: CompileError };

export class Scope {
  readonly #meanings = new Map<string, Meaning>();

  constructor(readonly outer?: Scope) {}

  declare(name: string, meaning: Meaning): void {
    this.#meanings.set(name, meaning);
  }

  find(name: string): Exclude<Meaning, { kind: "unsupported" }> | undefined {
    const meaning = this.#meanings.get(name) ?? this.outer?.find(name);
    if (meaning?.kind === "unsupported") throw meaning.error;
    return meaning;
  }
}

/** Types hold expressions and expressions name types, so each reaches the other through this. */
export interface Context {
  readonly code: Code;
  readonly scope: Scope;
  value(expression: Expression): Loaded;
}
