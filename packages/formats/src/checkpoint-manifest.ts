import { crc32 } from "node:zlib";
import { isRecord, MillraceError } from "@millrace/base";

export const MANIFEST_NAME = "millrace-checkpoint.json";
/** Only files with such a name are ever read as a checkpoint's, or deleted. */
export const VALUE_FILE_NAME = /^millrace-[\da-f]{32}\.npy$/;
const FORMAT = "millrace-checkpoint";
const VERSION = 1;

/** An `.npy` file that holds one value. It never changes, so later checkpoints may name it again. */
export interface ValueFile {
  readonly file: string;
  readonly bytes: number;
  readonly crc32: number;
}

export interface Manifest {
  /** No two checkpoints have the same. */
  readonly id: string;
  readonly buffers: readonly (ValueFile & { readonly name: string })[];
  readonly state?: unknown;
}

/** A checkpoint of a later format, whose files this release must leave alone. */
export class NewerCheckpointError extends MillraceError {}

export function damaged(folder: string, problem: string): MillraceError {
  return new MillraceError("FILE_INVALID", `the checkpoint in ${folder} is damaged: ${problem}`);
}

export function formatManifest(checkpoint: Manifest): string {
  return `${JSON.stringify({ format: FORMAT, version: VERSION, crc32: crc32(JSON.stringify(checkpoint)), checkpoint })}\n`;
}

export function parseManifest(text: string, folder: string): Manifest {
  let whole: unknown;
  try {
    whole = JSON.parse(text);
  } catch {
    throw damaged(folder, `${MANIFEST_NAME} is cut short, or is not JSON`);
  }
  if (!isRecord(whole) || whole.format !== FORMAT) throw damaged(folder, `${MANIFEST_NAME} is not a manifest`);
  const { version, checkpoint } = whole;
  if (typeof version === "number" && version > VERSION) {
    throw new NewerCheckpointError(
      "FILE_INVALID",
      `the checkpoint in ${folder} has format version ${version}, and this release reads up to ${VERSION}; use a newer Millrace`,
    );
  }
  if (version !== VERSION) throw damaged(folder, `${MANIFEST_NAME} has no valid version`);
  if (whole.crc32 !== crc32(JSON.stringify(checkpoint ?? null)))
    throw damaged(folder, `${MANIFEST_NAME} does not match its checksum`);
  if (!isManifest(checkpoint)) throw damaged(folder, `${MANIFEST_NAME} has no valid list of buffers`);
  return checkpoint;
}

function isManifest(value: unknown): value is Manifest {
  return (
    isRecord(value) &&
    Array.isArray(value.buffers) &&
    value.buffers.every(
      (entry) => isRecord(entry) && typeof entry.name === "string" && VALUE_FILE_NAME.test(String(entry.file)),
    )
  );
}
