import type { Kernel, Statement } from "../ir/ir.js";
import { type Body, mapBodies } from "../ir/walk.js";

/** Removes the exits that lead where control would go anyway, and then the blocks that no exit names. */
export function flatten(kernel: Kernel): Kernel {
  const named = new Set<number>();

  /** `ending` has the labels of the blocks that end when this body does. */
  const write = (body: Body, ending: readonly number[], out: Statement[] = []): Statement[] => {
    for (const [place, statement] of body.entries()) {
      const next = body.at(place + 1);
      const isLast = !next || (next.kind === "exit" && ending.includes(next.label));
      const endingHere = isLast ? ending : [];
      if (statement.kind === "exit") {
        if (ending.includes(statement.label)) break;
        named.add(statement.label);
        out.push(statement);
        break;
      }
      if (statement.kind === "block") {
        const start = out.length;
        write(statement.body, [...endingHere, statement.label], out);
        if (named.has(statement.label)) out.push({ ...statement, body: out.splice(start) });
      } else {
        out.push(mapBodies(statement, (inner) => write(inner, statement.kind === "if" ? endingHere : [])));
      }
    }
    return out;
  };
  return { ...kernel, body: write(kernel.body, []) };
}
