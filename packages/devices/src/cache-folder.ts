import { join } from "node:path";
import envPaths from "env-paths";

/** Where costs and compiled code are kept. `env-paths` heeds XDG_CACHE_HOME only on Linux; here it counts everywhere. */
export function cacheFolder(): string {
  const { XDG_CACHE_HOME } = process.env;
  return XDG_CACHE_HOME ? join(XDG_CACHE_HOME, "millrace") : envPaths("millrace", { suffix: "" }).cache;
}
