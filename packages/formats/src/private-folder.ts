import { existsSync, lstatSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

/** A folder with this file in it holds something that a user wants, and is never swept. */
const KEEP = ".keep";
/** What follows the label in a name: a host, a process id and a random part. */
const OWNER = /^-\w*-\d+-\w+$/;
const openFolders = new Set<string>();

/** The name includes the host's, because hosts may share the parent folder and a process id holds on only one. */
function prefixOf(label: string): string {
  return `${label}-${hostname().replaceAll(/\W/g, "_")}-`;
}

function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  } catch {
    // The folder stays until a later process calls `sweep`.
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

/** A folder with this process's id may be an earlier process's, because a restarted container reuses the id. */
function predatesThisProcess(folder: string): boolean {
  return !openFolders.has(folder) && isIdleFor(folder, 1000 * process.uptime());
}

function hasEnded(pid: number, folder: string): boolean {
  return pid === process.pid ? predatesThisProcess(folder) : !isRunning(pid);
}

function isIdleFor(folder: string, ms: number): boolean {
  return lstatSync(folder).mtimeMs < Date.now() - ms;
}

function isOurFolder(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && stats.isDirectory() && stats.uid === (process.getuid?.() ?? 0);
}

/**
 * A folder for one process's working files, which only its user can read. It is removed at exit at the latest. Its name
 * says whose it is, so that `sweep` can remove it if that process is killed.
 */
export class PrivateFolder {
  readonly path: string;

  /**
   * Removes this user's folders with this label whose process is gone. With `foreignMs`, those of other hosts go too, if
   * they have not changed for that long.
   */
  static sweep(parent: string, label: string, foreignMs?: number): void {
    const prefix = prefixOf(label);
    try {
      for (const name of readdirSync(parent)) {
        const pid = name.startsWith(prefix) ? /^(\d+)-\w+$/.exec(name.slice(prefix.length))?.[1] : undefined;
        const folder = join(parent, name);
        const isForeign = foreignMs !== undefined && name.startsWith(label) && OWNER.test(name.slice(label.length));
        if (!(pid || isForeign) || !isOurFolder(folder) || existsSync(join(folder, KEEP))) continue;
        if (pid ? hasEnded(Number(pid), folder) : isIdleFor(folder, foreignMs as number)) removeFolder(folder);
      }
    } catch {
      // A missing or unreadable parent holds nothing of ours, and making a folder in it reports what is wrong.
    }
  }

  constructor(parent: string, label: string) {
    this.path = mkdtempSync(join(parent, `${prefixOf(label)}${process.pid}-`));
    // This listener must run first, because the one that abandons a busy GPU ends the process at once.
    if (openFolders.size === 0) process.prependListener("exit", removeOpenFolders);
    openFolders.add(this.path);
  }

  /** False once something else, such as a cleaner of temporary files, has removed it. */
  get exists(): boolean {
    return isOurFolder(this.path);
  }

  remove(): void {
    if (this.#disown()) removeFolder(this.path);
  }

  /** Leaves the folder to the user for good. */
  keep(): void {
    this.#disown();
    try {
      writeFileSync(join(this.path, KEEP), "");
    } catch {
      // Without the marker the folder still lasts until the next sweep, and the caller's error tells the user where it is.
    }
  }

  #disown(): boolean {
    const wasOpen = openFolders.delete(this.path);
    if (openFolders.size === 0) process.off("exit", removeOpenFolders);
    return wasOpen;
  }
}
