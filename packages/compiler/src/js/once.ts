import type { Statement } from "../ir/ir.js";
import { assignedIn, bodiesOf, type Body, readsOf, visit, writesOf } from "../ir/walk.js";

/** Whether an invocation may have to wait for the others within it. */
export function meetsOthers(statement: Statement): boolean {
  if (statement.kind === "barrier" || statement.kind === "subgroup") return true;
  return bodiesOf(statement).some((body) => body.some(meetsOthers));
}

/**
 * The statements between barriers that can run once for the whole workgroup, such as the counting and the test of a loop
 * that has a barrier in it. All invocations reach them together, and their registers hold the same for all.
 */
export function findRunOnce(body: Body, reachedTogether: ReadonlySet<Statement>): Set<Statement> {
  const isPlain = (statement: Statement): boolean =>
    statement.kind === "if"
      ? bodiesOf(statement).flat().length > 0 && bodiesOf(statement).flat().every(isPlain)
      : (statement.kind === "assign" || statement.kind === "exit") && reachedTogether.has(statement);
  const between = body.flatMap(statementsBetweenMeetings);
  const once = new Set(between.filter(isPlain));
  const own = new Set(assignedIn(between.filter((statement) => !once.has(statement))).keys());
  const usesOwn = (whole: Statement): boolean => {
    let uses = false;
    visit([whole], (statement) => {
      uses ||= [...readsOf(statement), ...writesOf(statement)].some((value) =>
        value.kind === "register" ? own.has(value.id) : value.kind === "position" && value.name === "local",
      );
    });
    return uses;
  };
  for (let size = Infinity; once.size < size;) {
    size = once.size;
    for (const statement of once) {
      if (!usesOwn(statement)) continue;
      once.delete(statement);
      for (const id of assignedIn([statement]).keys()) own.add(id);
    }
  }
  return once;
}

function statementsBetweenMeetings(statement: Statement): Body {
  const inner = bodiesOf(statement);
  return inner.length > 0 && meetsOthers(statement) ? inner.flat().flatMap(statementsBetweenMeetings) : [statement];
}
