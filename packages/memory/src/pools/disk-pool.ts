import { accessSync, constants, mkdirSync, rm, statfsSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PrivateFolder } from "@millrace/formats";
import type { FileStore } from "../region.js";
import type { Pool } from "./pool.js";

const LABEL = "millrace-spill";
/** What Linux's `statfs` says of tmpfs and ramfs. */
const IN_MEMORY = [0x01021994, 0x858458f6];

function isOnDisk(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return !IN_MEMORY.includes(statfsSync(folder).type);
  } catch {
    return false;
  }
}

/** Spilling to a temporary folder that is itself memory, as /tmp often is, would free nothing. */
function defaultParent(): string {
  return [tmpdir(), "/var/tmp", join(homedir(), ".cache")].find(isOnDisk) ?? tmpdir();
}

/** One file for each spilled buffer, in a private folder that is made when it is needed. */
export class DiskPool implements Pool<FileStore> {
  readonly cached = 0;
  readonly cacheCounts = false;
  readonly #parent: string;
  #folder: PrivateFolder | undefined;
  #created = 0;

  constructor(parent = defaultParent()) {
    this.#parent = resolve(parent);
    PrivateFolder.sweep(this.#parent, LABEL);
  }

  sizeFor(bytes: number): number {
    return bytes;
  }

  reuse(): undefined {}

  /**
   * Spill files are created only here. If a write could create one, a file that had been deleted would come back with
   * zeros in its other parts, and the loss would go unnoticed.
   */
  create(): FileStore {
    if (!this.#folder?.exists) {
      this.close();
      mkdirSync(this.#parent, { recursive: true, mode: 0o700 });
      this.#folder = new PrivateFolder(this.#parent, LABEL);
    }
    const path = join(this.#folder.path, String(this.#created++));
    writeFileSync(path, "", { mode: 0o600 });
    return { kind: "file", path, offset: 0 };
  }

  free(block: FileStore): void {
    // A file that cannot be removed now goes with its folder.
    rm(block.path, { force: true }, () => {});
  }

  trim(): void {}

  close(): void {
    this.#folder?.remove();
  }
}
