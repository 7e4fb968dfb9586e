import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import type * as Jiti from "jiti";

/**
 * A relative or `#` specifier after `from`, `import` or `require`. A pattern serves for JavaScript and TypeScript alike,
 * and a match within a comment or a string at worst adds a file that need not be there.
 */
const LOCAL_IMPORT = /\b(?:from|import|require)\s*\(?\s*(["'`])(\.{1,2}(?:\/[^"'`\n]*)?|#[^"'`\n]+)\1/g;

/** The files that a module imports by literal paths. One that is not there is left out, for the import itself to report. */
export function localImportsOf(path: string, code: string): string[] {
  if (!/\.[cm]?[jt]sx?$/.test(path)) return [];
  return [...code.matchAll(LOCAL_IMPORT)].flatMap(([, , specifier]) => findModule(specifier, path) ?? []);
}

/** A file that exists keeps the name that it was given, even if that is a symbolic link's. */
export function findModule(specifier: string, importer: string): string | undefined {
  try {
    const plain = fileURLToPath(new URL(specifier, pathToFileURL(importer)));
    if (!specifier.startsWith("#") && /\.\w+$/.test(plain) && existsSync(plain)) return plain;
    const { createJiti } = createRequire(import.meta.url)("jiti") as typeof Jiti;
    return fileURLToPath(createJiti(importer, { fsCache: false }).esmResolve(specifier));
  } catch {
    return undefined;
  }
}
