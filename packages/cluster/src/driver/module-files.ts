import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { findModule, localImportsOf } from "@millrace/devices";

/** Reads the modules that travel to agents. Each is read once, so that all agents get the same, as workers would. */
export class ModuleFiles {
  readonly #contents = new Map<string, Buffer | undefined>();

  /**
   * The module at a `file:` URL, all that it imports by relative paths, and their `package.json` files, by URL. It skips
   * those in `known`, and adds to that. A file that cannot be read is left out, and the agent's import then names it.
   */
  *closureOf(url: string, known: Set<string>): Generator<[url: string, content: Buffer]> {
    const paths = url.startsWith("file:") ? [findModule(url, fileURLToPath(url))] : [];
    for (const path of paths) {
      const content = path === undefined || known.has(path) ? undefined : this.#read(path);
      if (path === undefined || !content) continue;
      known.add(path);
      yield [pathToFileURL(path).href, content];
      if (path.endsWith(".json")) continue;
      paths.push(manifestOf(dirname(path)), ...localImportsOf(path, content.toString()));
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

/** The nearest `package.json`, which says whether a `.js` file is an ES module. */
function manifestOf(folder: string): string | undefined {
  const path = join(folder, "package.json");
  return existsSync(path) ? path : dirname(folder) === folder ? undefined : manifestOf(dirname(folder));
}
