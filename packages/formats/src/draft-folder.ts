import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join, parse } from "node:path";
import { moveFile } from "./move-file.js";
import { PrivateFolder } from "./private-folder.js";

const LABEL = ".millrace";

export interface PublishFailure {
  readonly cause: unknown;
  /** Where the finished file is now, unless something else has removed it. */
  readonly keptAs: string | undefined;
}

/** A hidden folder where files are written before they move into the folder around it, each whole or not at all. */
export class DraftFolder {
  readonly #hidden: PrivateFolder;

  /** Removes the drafts that killed processes have left in `parent`. */
  static sweep(parent: string): void {
    PrivateFolder.sweep(parent, LABEL);
  }

  constructor(readonly parent: string) {
    this.#hidden = new PrivateFolder(parent, LABEL);
  }

  pathOf(name: string): string {
    return join(this.#hidden.path, name);
  }

  /** Moves a file into place, replacing a link of that name rather than following it. If it cannot, the file is kept. */
  async publish(name: string): Promise<PublishFailure | undefined> {
    try {
      await moveFile(this.pathOf(name), join(this.parent, name));
      return undefined;
    } catch (cause) {
      return { cause, keptAs: existsSync(this.pathOf(name)) ? await this.#keep(name) : undefined };
    }
  }

  /** Deletes whatever has been neither published nor kept. It happens at exit too. */
  remove(): void {
    this.#hidden.remove();
  }

  async #keep(file: string): Promise<string> {
    const { name, ext } = parse(file);
    const beside = join(this.parent, `${name.slice(0, 64)}.kept-${randomUUID().slice(0, 8)}${ext}`);
    try {
      await moveFile(this.pathOf(file), beside);
      return beside;
    } catch {
      this.#hidden.keep();
      return this.pathOf(file);
    }
  }
}
