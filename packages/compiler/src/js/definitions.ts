import type { Assign, Statement, Value } from "../ir/ir.js";
import { type Body, readsOf, visit, writesOf } from "../ir/walk.js";

/** Where the registers of a body are assigned, and how often they are read. */
export class Definitions {
  readonly #writers = new Map<number, Statement[]>();
  readonly #reads = new Map<number, number>();

  constructor(body: Body) {
    visit(body, (statement) => {
      for (const { id } of writesOf(statement)) {
        if (!this.#writers.get(id)?.push(statement)) this.#writers.set(id, [statement]);
      }
      for (const value of readsOf(statement)) {
        if (value.kind === "register") this.#reads.set(value.id, this.readsOf(value) + 1);
      }
    });
  }

  /** Whether at most one statement assigns the value. An operation on such values may be put off until it is read. */
  readonly isFixed = (value: Value): boolean => value.kind !== "register" || this.#writers.get(value.id)?.length === 1;

  /** The operation that gives a value, if nothing else assigns it. */
  readonly of = (value: Value | undefined): Assign | undefined => {
    const writers = value?.kind === "register" ? this.#writers.get(value.id) : undefined;
    return writers?.length === 1 && writers[0].kind === "assign" ? writers[0] : undefined;
  };

  readsOf(value: Value): number {
    return value.kind === "register" ? (this.#reads.get(value.id) ?? 0) : 0;
  }
}

export function isSame(a: Value | undefined, b: Value | undefined): boolean {
  return a?.kind === "register" && b?.kind === "register" && a.id === b.id;
}
