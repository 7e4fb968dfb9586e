// An inline body reaches a worker as source text. By then a build tool may have added code to it that refers to the
// tool's own variables, which stay behind. This file makes the text stand alone again.
import { Script } from "node:vm";
import { capturedFunctions } from "./captured-functions.js";

/** One of istanbul's counters of functions, statements or branches, such as `cov_1yto4turt8().b[0][1]++`. */
const COVERAGE_COUNTER = /\bcov_\w+\(\)\.[fsb](?:\[\d+\])+\+\+/g;
/** What vitest turns `import(` into. */
const VITE_IMPORT = /\b__vite_ssr_dynamic_import__\(/g;

/** To keep the names of nested functions and classes, esbuild and tsx pass each to a helper: `__name(f, "f")`. */
const NAME_HELPER = /\b__name\d*(?=\()/g;
const MINIFIED_CALLEE = /(?<![\w$.])[\w$]{1,3}(?=\()/g;
const LAST_ARGUMENT_IS_TEXT = /,\s*"[^"]*"\)/;
const MINIFIED_NAME_HELPER = /^\(([\w$]+),([\w$]+)\)=>[\w$]+\(\1,"name",\{value:\2,configurable:(?:!0|true)\}\)$/;
const SET_NAME = '(target, value) => Object.defineProperty(target, "name", { value, configurable: true })';

/** An expression that gives the body. It adds no line before the body, whose line numbers stack traces then show. */
export function standaloneSource(body: object, source: string): string {
  let expression = asExpression(source.replace(COVERAGE_COUNTER, "0").replace(VITE_IMPORT, "import("));
  // Where nothing was minified the functions still have their names, and setting one is slow.
  for (const name of new Set(source.match(NAME_HELPER)))
    expression = `((${name}) => ${expression})((target) => target)`;
  for (const name of minifiedNameHelpers(body, source)) expression = `((${name}) => ${expression})(${SET_NAME})`;
  return expression;
}

/** The source of a method, such as `cpu() {}`, parses only inside an object literal. */
function asExpression(source: string): string {
  const method = `Object.values({ ${source}\n})[0]`;
  return /^(async\s*)?function\b/.test(source) || !parses(method) ? `(${source}\n)` : method;
}

function parses(expression: string): boolean {
  try {
    return Boolean(new Script(expression));
  } catch {
    return false;
  }
}

/**
 * Once minified, a call of the helper reads exactly like the user's own `retry(() => {}, "label")`, and standing in for
 * that would give a wrong result in silence. So the helper is known by its definition.
 */
function minifiedNameHelpers(body: object, source: string): string[] {
  const callees = new Set(LAST_ARGUMENT_IS_TEXT.test(source) ? source.match(MINIFIED_CALLEE) : []);
  for (const keyword of ["if", "for", "of", "in"]) callees.delete(keyword);
  if (callees.size === 0) return [];
  const captured = capturedFunctions(body);
  return [...callees].filter((name) => MINIFIED_NAME_HELPER.test(captured.get(name)?.replace(/\s/g, "") ?? ""));
}
