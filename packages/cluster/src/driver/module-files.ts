import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { localImportsOf, pathsOfModule } from "@millrace/devices";
import type { ModuleCommand } from "../protocol.js";

/** Reads the modules that travel to agents. Each is read once, so that all agents get the same, as workers would. */
export class ModuleFiles {
  readonly #contents = new Map<string, Buffer | undefined>();

  /**
   * The module at a `file:` URL, all that it imports by relative paths, and their `package.json` files. It skips the paths in
   * `known`, and adds to that. A file that cannot be read is left out, and the agent's import then names it.
   */
  *closureOf(url: string, known: Set<string>): Generator<ModuleCommand> {
    const named = url.startsWith("file:") ? pathsOfModule(url, fileURLToPath(url)) : [];
    for (const name of named) {
      const path = yield* linksTo(name, known);
      const content = known.has(path) ? undefined : this.#read(path);
      if (!content) continue;
      known.add(path);
      yield { type: "module", url: pathToFileURL(path).href, content };
      named.push(...manifestOf(dirname(path)), ...localImportsOf(path, content.toString()));
    }
  }

  #read(path: string): Buffer | undefined {
    try {
      if (!this.#contents.has(path)) this.#contents.set(path, readFileSync(path));
    } catch {
      this.#contents.set(path, undefined);
    }
    return this.#contents.get(path);
  }
}

/**
 * Yields the symbolic links that a path leads through, and returns where it really is. They travel as links, since Node
 * resolves a module's imports from its real path.
 */
function* linksTo(path: string, known: Set<string>): Generator<ModuleCommand, string> {
  if (dirname(path) === path) return path;
  const here = join(yield* linksTo(dirname(path), known), basename(path));
  if (!lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink() || !existsSync(here)) return here;
  const real = realpathSync(here);
  if (!known.has(here)) yield { type: "module", url: pathToFileURL(here).href, linkTo: pathToFileURL(real).href };
  known.add(here);
  return real;
}

/** The nearest `package.json`, which says whether a `.js` file is an ES module. */
function manifestOf(folder: string): string[] {
  const path = join(folder, "package.json");
  return existsSync(path) ? [path] : dirname(folder) === folder ? [] : manifestOf(dirname(folder));
}
