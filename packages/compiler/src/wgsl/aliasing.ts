import type { Code } from "./code.js";
import { type Loaded, newRoot, type Root } from "./terms.js";

/**
 * Runs `call` with a root of its own for each pointer among the arguments. WGSL forbids a function to write a variable
 * under one name if it also uses it under another, be that a second parameter or the variable's own.
 */
export function checkingAliases<Result>(
  code: Code,
  name: string,
  given: readonly Loaded[],
  call: (args: readonly Loaded[]) => Result,
): Result {
  const { line } = code;
  const aliases = new Map<Root, { readonly before: Root; readonly parameters: Root[] }>();
  const args = given.map((arg) => {
    if (arg.kind !== "pointer") return arg;
    const root = newRoot(arg.root.name);
    if (!aliases.has(arg.root)) aliases.set(arg.root, { before: { ...arg.root }, parameters: [] });
    aliases.get(arg.root)!.parameters.push(root);
    return { ...arg, root };
  });
  const result = call(args);
  for (const [root, { before, parameters }] of aliases) {
    const direct = { reads: root.reads - before.reads, writes: root.writes - before.writes };
    const used = [direct, ...parameters].filter(({ reads, writes }) => reads + writes > 0);
    if (used.length > 1 && used.some(({ writes }) => writes > 0)) {
      code.fail(`'${name}' reaches '${root.name}' under two names, and writes it under one of them.`, line);
    }
    for (const { reads, writes } of parameters) {
      root.reads += reads;
      root.writes += writes;
    }
  }
  return result;
}
