import type { ArrayOf, Shape } from "@millrace/base";
import type { CpuBody } from "@millrace/scheduler";

export type Arrays = Record<string, ArrayOf>;
export type Body = (
  buffers: Arrays,
  params: Record<string, unknown>,
  context: { readonly shapes: Record<string, Shape> },
  /** Only for a body that was compiled from WGSL. */
  workgroups?: Shape,
) => unknown;

/**
 * Evaluates the source of an inline body. The wrapper adds no line before it, so that line numbers in stack traces are
 * the body's own. It defines `__name`, because compilers that keep function names wrap nested functions in calls to
 * that helper.
 */
function evaluate(expression: string): unknown {
  const source = `"use strict"; (__name) => (${expression}\n)\n//# sourceURL=inline-cpu-body`;
  // oxlint-disable-next-line no-eval -- a function reaches another thread only as its source
  return (0, eval)(source)((named: unknown) => named);
}

export async function loadBody(body: CpuBody): Promise<Body> {
  if ("source" in body) {
    try {
      return evaluate(body.source) as Body;
    } catch {
      // The source of a method, such as `cpu() {}`, parses only inside an object literal.
      return Object.values(evaluate(`{ ${body.source} }`) as object)[0] as Body;
    }
  }
  const exports = (await import(body.url)) as Record<string, unknown>;
  const found = exports[body.export];
  if (typeof found === "function") return found as Body;
  const names = Object.keys(exports).join(", ") || "nothing";
  throw new Error(`${body.url} exports no function "${body.export}"; it exports ${names}`);
}

/** Advice to append to the error of an inline body that used a variable from outside itself; otherwise "". */
export function outerVariableAdvice(body: CpuBody | undefined, thrown: unknown): string {
  const usedOuterVariable = thrown instanceof ReferenceError && thrown.message.endsWith("is not defined");
  return body && "source" in body && usedOuterVariable
    ? ". An inline cpu body is sent to a worker thread as source text, so it cannot use outer variables or imports." +
        " Pass the value as a parameter, or put the body in a file and use { module, export }"
    : "";
}
