import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { reasonOf } from "../graph/text-file.js";
import { InputError } from "../input-error.js";

/** Runs a call to the file system, and turns its failure into a message about `path`. */
export function writing<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw new InputError(`cannot write ${path}: ${reasonOf(error)}`);
  }
}

/**
 * A hidden folder where files are written before they move into the folder around it, each whole or not at all. It is
 * made at once, so a place that cannot be written is found before the run, and it goes when the process exits.
 */
export class Staging {
  readonly #folder: string;
  readonly #hidden: string;

  constructor(folder: string) {
    this.#folder = folder;
    this.#hidden = writing(folder, () => {
      mkdirSync(folder, { recursive: true });
      return mkdtempSync(join(folder, ".millrace-"));
    });
    process.once("exit", () => rmSync(this.#hidden, { recursive: true, force: true, maxRetries: 2 }));
  }

  pathOf(name: string): string {
    return join(this.#hidden, name);
  }

  /** A link of that name is replaced, not followed. Returns the file's path. */
  publish(name: string): string {
    const path = join(this.#folder, name);
    writing(path, () => renameSync(this.pathOf(name), path));
    return path;
  }
}

/** Checks now that `path` can be written, and returns a function that writes it atomically. */
export function prepareTextFile(path: string): (text: string) => void {
  const existing = existsSync(path) ? statSync(path) : undefined;
  if (existing?.isDirectory()) throw new InputError(`cannot write ${path}: it is a folder`);
  // A pipe or a device is written to, never replaced.
  if (existing && !existing.isFile()) return (text) => writing(path, () => writeFileSync(path, text));
  const staging = new Staging(dirname(path));
  return (text) => {
    writing(path, () => writeFileSync(staging.pathOf(basename(path)), text));
    staging.publish(basename(path));
  };
}
