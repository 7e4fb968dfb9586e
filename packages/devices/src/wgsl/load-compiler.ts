import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

/** The compiler is slow to load, and a program whose shaders are all in the cache has no need of it. */
export function loadCompiler(): typeof import("./compiler.js") {
  return createRequire(import.meta.url)(fileURLToPath(new URL("./compiler.js", import.meta.url)));
}
