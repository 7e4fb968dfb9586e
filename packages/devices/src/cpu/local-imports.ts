import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type * as Jiti from "jiti";

/**
 * A relative or `#` specifier after `from`, `import`, `require` or `createRequire(…)`. A pattern serves for JavaScript and TypeScript alike,
 * and a match within a comment or a string at worst adds a file that need not be there.
 */
const LOCAL_IMPORT =
  /\b(?:from|import|require|createRequire\([^()]*\))(?:[\s(]|\/\*(?:(?!\*\/)[^])*\*\/)*(["'`])(\.{1,2}(?:\/[^"'`\n]*)?|#[^"'`\n]+)\1/g;

/**
 * The paths that a module's imports of literal paths lead through: files, and the folders and manifests of those that name a
 * folder. One that is not there is left out, for the import itself to report. `path` must be free of symbolic links.
 */
export function localImportsOf(path: string, code: string): string[] {
  if (!/\.[cm]?[jt]sx?$/.test(path)) return [];
  return [...code.matchAll(LOCAL_IMPORT)].flatMap(([, , specifier]) => pathsOfModule(specifier, path));
}

/** The same for one specifier. */
export function pathsOfModule(specifier: string, importer: string): string[] {
  const paths: string[] = [];
  try {
    const plain = fileURLToPath(new URL(specifier, pathToFileURL(importer)));
    if (!specifier.startsWith("#") && existsSync(plain)) {
      if (statSync(plain).isFile()) return [plain];
      paths.push(...[plain, join(plain, "package.json")].filter((each) => existsSync(each)));
    }
    const { createJiti } = createRequire(import.meta.url)("jiti") as typeof Jiti;
    return [...paths, fileURLToPath(createJiti(importer, { fsCache: false }).esmResolve(specifier))];
  } catch {
    return paths;
  }
}
