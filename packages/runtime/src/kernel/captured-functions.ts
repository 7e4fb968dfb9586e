import type { Runtime, Session } from "node:inspector";
import { runInThisContext } from "node:vm";

/** The inspector reaches a value only through an expression, so the function is a global for a moment. */
const GLOBAL_NAME = "__millraceInspected";

/**
 * The source of each function in the scopes around `closure`, by the name of its variable. Only V8's inspector can see
 * those scopes, so the map is empty where a thread cannot ask it: in Bun, in Deno, and under Node's `--permission`.
 */
export function capturedFunctions(closure: object): Map<string, string | undefined> {
  // A test runner may give this module a global object of its own, which is not the inspector's.
  const globals = runInThisContext("globalThis") as Record<string, unknown>;
  let session: Session | undefined;
  try {
    globals[GLOBAL_NAME] = closure;
    session = new (process.getBuiltinModule("node:inspector").Session)();
    session.connect();
    return readScopes(session);
  } catch {
    return new Map();
  } finally {
    delete globals[GLOBAL_NAME];
    session?.disconnect();
  }
}

function readScopes(session: Session): Map<string, string | undefined> {
  /** A session with its own thread answers before `post` returns. */
  function ask<Reply>(method: string, params: object): Reply {
    let reply: unknown;
    session.post(method, params, (_, result) => (reply = result));
    return reply as Reply;
  }
  const membersOf = (object?: Runtime.RemoteObject): Runtime.GetPropertiesReturnType =>
    ask("Runtime.getProperties", { objectId: object?.objectId, ownProperties: true });

  const closure = ask<Runtime.EvaluateReturnType>("Runtime.evaluate", { expression: GLOBAL_NAME }).result;
  const scopes = membersOf(closure).internalProperties?.find(({ name }) => name === "[[Scopes]]")?.value;
  const variables = membersOf(scopes)
    .result.filter(({ value }) => value?.objectId && value.description !== "Global")
    // The innermost scope is listed first, and its variables hide the others.
    .toReversed()
    .flatMap(({ value }) => membersOf(value).result);
  return new Map(
    variables.map(({ name, value }) => [name, value?.type === "function" ? value.description : undefined]),
  );
}
