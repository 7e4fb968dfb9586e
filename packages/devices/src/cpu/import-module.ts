import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

type Exports = Record<string, unknown>;

const TYPESCRIPT = /\.([cm]?ts|tsx)$/;
/** Besides a SyntaxError, as for an enum, these are how Node refuses TypeScript that tsx and vitest accept. */
const REFUSALS = new Set([
  "ERR_MODULE_NOT_FOUND",
  "ERR_UNSUPPORTED_DIR_IMPORT",
  "ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING",
  "ERR_IMPORT_ATTRIBUTE_MISSING",
]);

const compiled = new Map<string, Promise<Exports>>();

/**
 * Imports a module on a worker. A thread does not inherit the loader that runs the program under tsx or vitest, so
 * TypeScript that the thread's own `import` refuses is compiled here.
 */
export async function importModule(url: string): Promise<Exports> {
  try {
    return (await import(url)) as Exports;
  } catch (error) {
    const path = url.startsWith("file:") && pathToCompile(fileURLToPath(url), error);
    if (!path) throw error;
    if (!compiled.has(path)) compiled.set(path, compile(path, [...compiled.values()]));
    return compiled.get(path) as Promise<Exports>;
  }
}

/** The URL that `import(specifier)` would load from within `folder`, if there is one. */
export async function resolveModule(specifier: string, folder: string): Promise<string | undefined> {
  const { createJiti } = await import("jiti");
  return createJiti(join(folder, "index.js"), { fsCache: false }).esmResolve(specifier, { try: true });
}

function pathToCompile(path: string, error: unknown): string | undefined {
  // TypeScript's way to name `body.ts` is `body.js`, which is right both before and after a build.
  const source = [path, path.replace(/js$/, "ts")].find((file) => existsSync(file));
  const { code = "", message = "" } = (error ?? {}) as NodeJS.ErrnoException;
  if (code === "ERR_UNKNOWN_FILE_EXTENSION" && /\.([cm]?ts|tsx)"/.test(message)) return source;
  const isRefused = REFUSALS.has(code) || error instanceof SyntaxError;
  return isRefused && TYPESCRIPT.test(source ?? "") ? source : undefined;
}

async function compile(path: string, earlier: readonly Promise<Exports>[]): Promise<Exports> {
  // Two imports at once could see a module that they share before it has finished running.
  await Promise.allSettled(earlier);
  const { createJiti } = await import("jiti");
  const jiti = createJiti(path, {
    // The cache could land in a temporary folder that other users can write to.
    fsCache: false,
    // It would put a Proxy in the way of every call of an imported function.
    interopDefault: false,
    tsconfigPaths: true,
  });
  return jiti.import<Exports>(path);
}
