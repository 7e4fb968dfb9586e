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

/** Makes the draft folder now, so that a destination that cannot be written is found before the run. */
export function openDraftFolder(folder: string): DraftFolder {
  return writing(folder, () => {
    mkdirSync(folder, { recursive: true });
    DraftFolder.sweep(folder);
    return new DraftFolder(folder);
  });
}

/** Moves a finished file into place, and gives its path. */
export async function publish(drafts: DraftFolder, name: string): Promise<string> {
  const path = join(drafts.parent, name);
  const failure = await drafts.publish(name);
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
  const drafts = openDraftFolder(dirname(path));
  return async (text) => {
    writing(path, () => writeFileSync(drafts.pathOf(basename(path)), text));
    await publish(drafts, basename(path));
  };
}
