import { checkKeys, invalid, isRecord, messageOf, MillraceError, show } from "@millrace/base";
import type { Operand } from "@millrace/scheduler";

/** The arguments of `checkpoint`, checked, and safe from the caller's later changes. */
export interface Contents {
  readonly buffers: readonly { readonly name: string; readonly operand: Operand }[];
  readonly state: unknown;
  readonly commitAfter: PromiseLike<unknown> | undefined;
}

function isPlain(value: unknown): value is Readonly<Record<string, unknown>> {
  if (!isRecord(value)) return false;
  // This also holds for an object from another realm, as in a test runner's sandbox.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Refuses what JSON would silently turn into something else, such as NaN or a Map. */
function refuseLoss(this: unknown, key: string, value: unknown): unknown {
  const isKept =
    value === undefined
      ? !Array.isArray(this)
      : value === null ||
        typeof value === "string" ||
        typeof value === "boolean" ||
        Number.isFinite(value) ||
        Array.isArray(value) ||
        (isRecord(value) && Object.prototype.toString.call(value) === "[object Object]");
  if (isKept) return value;
  throw invalid(`a checkpoint's state must be JSON, which cannot hold ${show(value)}${key && ` (at ${show(key)})`}`);
}

function copyOfState(state: unknown): unknown {
  try {
    const text = JSON.stringify(state, refuseLoss);
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw error instanceof MillraceError ? error : invalid(`a checkpoint's state must be JSON: ${messageOf(error)}`);
  }
}

export function contentsOf(given: unknown, operandOf: (buffer: unknown, what: string) => Operand): Contents {
  checkKeys(given, ["buffers", "state", "commitAfter"], "the second argument of checkpoint");
  const { buffers = {}, state, commitAfter } = given as Readonly<Record<string, unknown>>;
  if (!isPlain(buffers))
    throw invalid(`a checkpoint's buffers must be an object of them by name, not ${show(buffers)}`);
  if (commitAfter !== undefined && typeof (commitAfter as Partial<PromiseLike<unknown>> | null)?.then !== "function")
    throw invalid(`commitAfter must be a promise, not ${show(commitAfter)}`);
  return {
    state: copyOfState(state),
    buffers: Object.entries(buffers).map(([name, buffer]) => ({
      name,
      operand: operandOf(buffer, `the checkpoint's buffer ${show(name)}`),
    })),
    commitAfter: commitAfter as PromiseLike<unknown> | undefined,
  };
}
