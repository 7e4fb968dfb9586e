import { SHARE_ENV, Worker } from "node:worker_threads";
import { messageOf } from "@millrace/base";

/** The objects of Dawn's binding survive minor collections, so a large young generation only makes those pauses long. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 12 };

/** A GPU's thread. It loads its code, and then waits to be told what to open, so it can be started before that is known. */
export interface GpuWorker {
  readonly thread: Worker;
  /** Resolves with the reason. */
  readonly ended: Promise<string>;
}

export function startGpuWorker(script: URL): GpuWorker {
  // Adapters are selected through the environment, which reaches native code only when it is shared.
  const thread = new Worker(script, { env: SHARE_ENV, execArgv: [], resourceLimits: HEAP_LIMITS });
  let reason = "its thread ended";
  thread.on("error", (error) => (reason = `its thread crashed: ${messageOf(error)}`));
  return { thread, ended: new Promise((resolve) => thread.once("exit", () => resolve(reason))) };
}
