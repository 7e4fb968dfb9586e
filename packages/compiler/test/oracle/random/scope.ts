import type { Random } from "../../../../runtime/test/schedules/random.js";
import type { Type, Types } from "./types.js";

/** When a value is known: each may be used in the expressions of those after it. */
export const [CONSTANT, OVERRIDE, RUNTIME] = [0, 1, 2];

export interface Variable {
  /** An expression that may be followed by an index or a member. */
  readonly text: string;
  readonly type: Type;
  readonly stage: number;
  /** If it may be written: its pointers' address space, and the declaration that they all lead back to. */
  readonly memory?: { readonly space: string; readonly root: string };
  /** Functions use it by name, so a pointer to it in their arguments would be an alias, which WGSL forbids. */
  readonly isGlobal?: boolean;
}

export interface Callee {
  readonly name: string;
  readonly parameters: readonly { readonly type: Type; readonly space?: string }[];
  readonly result?: Type;
}

/** What all parts of one program share. */
export interface Module {
  readonly random: Random;
  readonly types: Types;
  /** Whether it keeps from what WGSL leaves to implementations: indices out of bounds, and the size of subgroups. */
  readonly isPortable: boolean;
  readonly callees: Callee[];
  /** The types that need an `opaque` function. */
  readonly opaque: string[];
  names: number;
  notes: number;
  /** How many more calls this function may make. Calls are inlined, so their number multiplies. */
  calls: number;
}

export interface Scope {
  readonly module: Module;
  readonly variables: Variable[];
  /** The latest stage that an expression may have. */
  readonly stage: number;
  readonly canBreak?: boolean;
  readonly canContinue?: boolean;
  /** Absent where a `return` is not allowed. */
  readonly returns?: { readonly type?: Type };
}

export function nested(scope: Scope, changes: Partial<Scope> = {}): Scope {
  return { ...scope, variables: [...scope.variables], ...changes };
}

/** Names tell the stage: only those of run-time values start with `v`, `fn` or `opaque`. */
export function newName({ module }: Scope, prefix: "v" | "fn" | "C" | "O") {
  return `${prefix}${module.names++}`;
}

/**
 * Makes sure that an expression is evaluated at run time. Dividing by zero, for one, is an error in a constant
 * expression, and has a defined result otherwise.
 */
export function atRuntime({ module }: Scope, type: Type, text: string) {
  if (/\b(v[\dA-Z]|fn\d|opaque)/.test(text)) return text;
  if (!module.opaque.includes(type.text)) module.opaque.push(type.text);
  return `opaque${module.opaque.indexOf(type.text)}(${text})`;
}

/** One way to write something. It gives nothing if it does not apply. */
export type Form = (() => string | undefined | false) | false;

/** Tries forms at random until one applies. One of them always must. */
export function oneOf(random: Random, forms: readonly Form[]): string {
  for (;;) {
    const form = random.pick(forms);
    const text = form && form();
    if (text) return text;
  }
}
