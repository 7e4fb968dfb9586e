import { accessSync, constants } from "node:fs";
import { tmpdir } from "node:os";
import type { Environment } from "../../adapters/adapter-info.js";

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Supplies a writable XDG_RUNTIME_DIR if there is none. Without one Mesa prints warnings, and some builds of lavapipe,
 * which keep a file there, crash.
 */
function quietDefaults(): Environment {
  return process.platform === "linux" && !isWritable(process.env.XDG_RUNTIME_DIR ?? "")
    ? { XDG_RUNTIME_DIR: tmpdir() }
    : {};
}

/**
 * Sets variables for drivers to read while `work` runs, and restores them before anything else runs on this thread.
 * In a worker they reach native code only if it was started with `SHARE_ENV`.
 */
export function withDriverEnvironment<T>(variables: Environment, work: () => T): T {
  const wanted = { ...quietDefaults(), ...variables };
  const before = Object.keys(wanted).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, wanted);
  try {
    return work();
  } finally {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}
