import type { Code } from "./code.js";
import { coerce } from "./conversions.js";
import { allocate, valueAt, write } from "./places.js";
import { Scope, type UserFunction } from "./scope.js";
import { jump, type Jumps, NEXT, Statements, withTarget } from "./statements.js";
import { type Data, type Loaded, newRoot, type Place, type Snapshot } from "./terms.js";
import type { Type } from "./types.js";
import { atRuntime } from "./variables.js";

/** Writes the body of a function where it is called. */
export function inline(code: Code, callee: UserFunction, args: readonly Loaded[]): Loaded | undefined {
  const { declaration, result: type } = callee;
  const { name, parameters, body, line } = declaration;
  const scope = new Scope(callee.scope);
  for (const [at, parameter] of parameters.entries()) scope.declare(parameter.name, atRuntime(args[at]));
  // A function whose only `return` comes last needs neither a jump nor a variable for its result.
  let direct: Loaded | undefined;
  let place: Place | undefined;
  const behavior = withTarget(code, (end) => {
    const leave: Jumps["return"] = (given, statement) => {
      if (given && !type) code.fail(`'${name}' has no return type, so it cannot return a value.`);
      if (type && !given) code.fail(`'${name}' must return ${type.name}.`);
      const value = given && (coerce(code, given, type!, `The value that '${name}' returns`) as Data | Snapshot);
      const isLast = statement === body.at(-1);
      if (value && isLast && !place) direct = atRuntime(value);
      else if (value) write(code, (place ??= allocate(code, value.type)), value);
      if (!isLast) jump(code, end);
    };
    return new Statements(code, scope, code.isDraft ? skipCall : inline, { return: leave }).lower(body);
  });
  if (type && behavior & NEXT) code.fail(`'${name}' can reach its end without returning ${type.name}.`, line);
  return place ? valueAt(code, type!, place) : direct;
}

function skipCall(code: Code, { result }: UserFunction): Loaded | undefined {
  return result && placeholder(code, result);
}

/** Some value of the type, for a draft. */
function placeholder(code: Code, type: Type): Loaded {
  if (type.kind !== "pointer") return valueAt(code, type, allocate(code, type));
  const place = { address: { memory: code.memory("private", 0), offset: 0, terms: [] }, length: code.register("u32") };
  return {
    kind: "pointer",
    type: type.target,
    place,
    space: type.space,
    isWritable: type.isWritable,
    root: newRoot(""),
  };
}

/** Finds the mistakes in a function without a call of it. */
export function checkFunction(code: Code, callee: UserFunction): void {
  const args = callee.parameters.map((type) => placeholder(code, type));
  inline(code, callee, args);
}
