// Starting NVIDIA's driver takes a tenth of a second in each process. Trying it in a child first would double that, so the
// trial is left out while a note on disk says that this same driver started last time. The note is taken away before
// the driver starts, and put back afterwards, so a driver that has gone bad can end only one process.
import { mkdirSync, readFileSync, unlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { cacheFolder } from "../cache-folder.js";

function notePath(): string {
  return join(cacheFolder(), "proven-driver");
}

/** Throws where there is no telling one driver from another. */
function describeDriver(): string {
  const { MILLRACE_CUDA_DRIVER, LD_LIBRARY_PATH } = process.env;
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8");
  const driver = MILLRACE_CUDA_DRIVER || readFileSync("/proc/driver/nvidia/version", "utf8");
  return JSON.stringify([hostname(), boot, driver, LD_LIBRARY_PATH]);
}

/** True if this driver has started on this machine since it booted, and nothing has failed to start it since. */
export function takeProof(): boolean {
  try {
    if (readFileSync(notePath(), "utf8") !== describeDriver()) return false;
    unlinkSync(notePath());
    return true;
  } catch {
    return false;
  }
}

export function leaveProof(): void {
  try {
    const description = describeDriver();
    mkdirSync(dirname(notePath()), { recursive: true });
    writeFileSync(notePath(), description);
  } catch {
    // The next process tries the driver in a child.
  }
}
