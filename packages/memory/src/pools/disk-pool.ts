import { mkdirSync, mkdtempSync, readdirSync, rm, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import type { FileStore } from "../region.js";
import type { Pool } from "./pool.js";

// A process id means something only on its own host, and the folder may be shared.
const PREFIX = `millrace-spill-${hostname().replaceAll(/\W/g, "_")}-`;
const openFolders = new Set<string>();

function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  } catch {
    // The next start sweeps it up.
  }
}

function removeOpenFolders(): void {
  openFolders.forEach(removeFolder);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Removes this user's spill folders whose process is gone. */
function sweep(parent: string): void {
  try {
    for (const name of readdirSync(parent)) {
      const pid = name.startsWith(PREFIX) ? /^(\d+)-\w+$/.exec(name.slice(PREFIX.length))?.[1] : undefined;
      if (!pid || isRunning(Number(pid))) continue;
      const folder = join(parent, name);
      if (statSync(folder, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0)) removeFolder(folder);
    }
  } catch {
    // A missing or unreadable parent holds nothing of ours; the first spill reports what is wrong with it.
  }
}

/** One file for each spilled buffer, in a private folder that is made on first use and removed at exit. */
export class DiskPool implements Pool<FileStore> {
  readonly cached = 0;
  readonly cacheCounts = false;
  readonly #parent: string;
  #folder: string | undefined;
  #created = 0;

  constructor(parent: string) {
    this.#parent = resolve(parent);
    sweep(this.#parent);
  }

  sizeFor(bytes: number): number {
    return bytes;
  }

  reuse(): undefined {}

  create(): FileStore {
    this.#folder ??= this.#makeFolder();
    return { kind: "file", path: join(this.#folder, String(this.#created++)), offset: 0 };
  }

  free(block: FileStore): void {
    // A file that cannot be removed now goes with its folder.
    rm(block.path, { force: true }, () => {});
  }

  trim(): void {}

  close(): void {
    if (this.#folder === undefined) return;
    removeFolder(this.#folder);
    openFolders.delete(this.#folder);
    if (openFolders.size === 0) process.off("exit", removeOpenFolders);
  }

  #makeFolder(): string {
    mkdirSync(this.#parent, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(this.#parent, `${PREFIX}${process.pid}-`));
    // First, because a hook that gives up on a busy GPU ends the process on the spot.
    if (openFolders.size === 0) process.prependListener("exit", removeOpenFolders);
    openFolders.add(folder);
    return folder;
  }
}
