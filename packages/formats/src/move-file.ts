// On Windows a virus scanner or an indexer opens each new file for a moment, and meanwhile it cannot be renamed or replaced.
import { renameSync } from "node:fs";
import { rename } from "node:fs/promises";
import { retryifyAsync, retryifySync } from "stubborn-utils";

const PATIENCE_MS = 5000;
/** Shorter, because the thread does nothing else meanwhile. */
const BLOCKING_PATIENCE_MS = 500;

/** On other systems these codes mean a refusal that will not pass. */
function isRetriable(error: unknown): boolean {
  const { code = "" } = error as NodeJS.ErrnoException;
  return process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(code);
}

/** `rename`, which waits for another program to let go of either file. */
export function moveFile(from: string, to: string): Promise<void> {
  return retryifyAsync(() => rename(from, to), { isRetriable })({ timeout: PATIENCE_MS })();
}

export function moveFileSync(from: string, to: string): void {
  retryifySync(() => renameSync(from, to), { isRetriable })({ timeout: BLOCKING_PATIENCE_MS })();
}
