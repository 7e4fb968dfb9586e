import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DraftFolder } from "@millrace/formats";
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

/** It is made at once, so that a place that cannot be written is found before the run. It goes when the process exits. */
export function openStaging(folder: string): DraftFolder {
  return writing(folder, () => {
    mkdirSync(folder, { recursive: true });
    DraftFolder.sweep(folder);
    return new DraftFolder(folder);
  });
}

/** Moves a finished file into place, and gives its path. */
export async function publish(staging: DraftFolder, name: string): Promise<string> {
  const path = join(staging.parent, name);
  const failure = await staging.publish(name);
  if (!failure) return path;
  const kept = failure.keptAs === undefined ? "" : `. The finished file is kept as ${failure.keptAs}`;
  throw new InputError(`cannot write ${path}: ${reasonOf(failure.cause)}${kept}`);
}

/** Checks now that `path` can be written, and returns a function that writes it atomically. */
export function prepareTextFile(path: string): (text: string) => Promise<void> {
  const existing = existsSync(path) ? statSync(path) : undefined;
  if (existing?.isDirectory()) throw new InputError(`cannot write ${path}: it is a folder`);
  // A pipe or a device is written to, never replaced.
  if (existing && !existing.isFile()) return async (text) => writing(path, () => writeFileSync(path, text));
  const staging = openStaging(dirname(path));
  return async (text) => {
    writing(path, () => writeFileSync(staging.pathOf(basename(path)), text));
    await publish(staging, basename(path));
  };
}
