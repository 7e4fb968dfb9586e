import { mkdirSync, rm, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { defaultScratchFolder, PrivateFolder } from "@millrace/formats";
import type { FileStore } from "../region.js";
import type { Pool } from "./pool.js";

const LABEL = "millrace-spill";

/** One file for each spilled buffer, in a private folder that is made when it is needed. */
export class DiskPool implements Pool<FileStore> {
  readonly cached = 0;
  readonly cacheCounts = false;
  readonly #parent: string;
  #folder: PrivateFolder | undefined;
  #created = 0;

  constructor(parent = defaultScratchFolder()) {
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
