import { CompileError } from "../../errors.js";
import type { Declaration, Shader } from "./tree.js";

/** The declarations that `roots` need, themselves included, each after all that it uses. */
export function reachFrom(shader: Shader, roots: Iterable<Declaration>): Set<Declaration> {
  const reached = new Set<Declaration>();
  const open = new Set<Declaration>();

  function visit(declaration: Declaration): void {
    if (reached.has(declaration)) return;
    open.add(declaration);
    for (const [name, line] of declaration.uses) {
      const used = shader.declarations.get(name);
      if (!used) continue;
      if (open.has(used)) {
        const path = [...open].map((step) => step.name);
        const circle = [...path.slice(path.indexOf(name)), name].join(" -> ");
        throw new CompileError(`'${name}' depends on itself (${circle}), and WGSL has no recursion.`, line);
      }
      visit(used);
    }
    open.delete(declaration);
    reached.add(declaration);
  }

  for (const root of roots) visit(root);
  return reached;
}

/** The parser bounds nesting, but not a chain of thousands of declarations or members, which is followed by recursion. */
export function withinStack<Result>(compile: () => Result): Result {
  try {
    return compile();
  } catch (error) {
    if (!(error instanceof RangeError && error.message.includes("call stack"))) throw error;
    throw new CompileError("The shader has too long a chain of declarations or calls.", 1, "unsupported");
  }
}
