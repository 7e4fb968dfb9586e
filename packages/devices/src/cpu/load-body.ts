import { type ArrayOf, isRecord, type Shape } from "@millrace/base";
import type { CpuBody } from "@millrace/scheduler";
import { importModule } from "./import-module.js";
import type { Thrown } from "./protocol.js";

export type Arrays = Record<string, ArrayOf>;
export type Body = (
  buffers: Arrays,
  params: Record<string, unknown>,
  context: { readonly shapes: Record<string, Shape> },
  /** Only for a body that was compiled from WGSL. */
  workgroups?: Shape,
) => unknown;

/** How much of a line is quoted on each side of the place that threw. A minified body is all on one line. */
const QUOTED_COLUMNS = 100;
/** What has been put before a function's or a method's source to make it an expression. */
const WRAPPER = /^(?:\(|Object\.values\(\{ )/;

/** Gives the error of an inline body a `sourceLine`, the code that threw it, since its stack names no file to look in. */
export function withSourceLine(body: CpuBody | undefined, thrown: Thrown): Thrown {
  if (!(body && "source" in body && "error" in thrown)) return thrown;
  const [, line, column] = /inline-cpu-body:(\d+):(\d+)/.exec(thrown.error.stack ?? "")?.map(Number) ?? [];
  const text: string | undefined = body.source.split("\n")[line - 1];
  if (text === undefined) return thrown;
  const wrapper = line === 1 ? (WRAPPER.exec(text)?.[0].length ?? 0) : 0;
  const value = text.slice(Math.max(wrapper, column - QUOTED_COLUMNS), column + QUOTED_COLUMNS).trim();
  return { ...thrown, properties: { sourceLine: { value }, ...thrown.properties } };
}

export async function loadBody(body: CpuBody): Promise<Body> {
  // oxlint-disable-next-line no-eval -- a function reaches another thread only as its source
  if ("source" in body) return (0, eval)(`"use strict"; (${body.source}\n)\n//# sourceURL=inline-cpu-body`) as Body;
  const loaded = await importModule(body.url);
  // To `import`, the exports of an ES module that was compiled to CommonJS are the properties of its default export.
  const exports = isRecord(loaded.default) && loaded.default["__esModule"] ? loaded.default : loaded;
  const found = exports[body.export];
  if (typeof found === "function") return found as Body;
  const names = Object.keys(exports).join(", ") || "nothing";
  throw new Error(`${body.url} exports no function "${body.export}"; it exports ${names}`);
}

/** Such as esbuild's `__async` and tsc's `__awaiter`, which stand in for syntax that an older target lacks. */
const COMPILER_HELPER = /^__(?!dirname|filename)[a-z][a-zA-Z]*\d* /;

/** Advice to append to the error of an inline body that used a variable from outside itself; otherwise "". */
export function outerVariableAdvice(body: CpuBody | undefined, thrown: unknown): string {
  const usedOuterVariable = thrown instanceof ReferenceError && thrown.message.endsWith("is not defined");
  if (!(body && "source" in body && usedOuterVariable)) return "";
  const fix = COMPILER_HELPER.test(thrown.message)
    ? "If a compiler added that name, raise its target to ES2022 or later"
    : "Pass the value as a parameter";
  return (
    ". An inline cpu body is sent to a worker thread as source text, so it cannot use outer variables or imports." +
    ` ${fix}, or put the body in a file and use { module, export }`
  );
}
