import { accessSync, constants, statfsSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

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

/** Where large working files go by default. A temporary folder that is itself memory, as /tmp often is, would free nothing. */
export function defaultScratchFolder(): string {
  return [tmpdir(), "/var/tmp", join(homedir(), ".cache")].find(isOnDisk) ?? tmpdir();
}
