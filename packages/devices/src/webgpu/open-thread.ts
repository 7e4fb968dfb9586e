import { startGpuWorker } from "../gpu/gpu-worker.js";
import { ThreadClient, type ThreadOptions } from "../gpu/thread-client.js";
import type { AdapterInfo } from "../adapters/adapter-info.js";
import { oneAtATime } from "./adapters/lifecycle-lock.js";
import type { Capabilities } from "./traits.js";

export interface WebGpuThreadOptions extends ThreadOptions {
  readonly adapter: AdapterInfo;
}

/** Starts a thread, which opens the adapter through WebGPU. */
export function openWebGpuThread(
  adapter: AdapterInfo,
  common: ThreadOptions,
): Promise<{ thread: ThreadClient; capabilities: Capabilities }> {
  return oneAtATime(async () => {
    const options: WebGpuThreadOptions = { ...common, adapter };
    const worker = startGpuWorker(new URL("./gpu-thread.js", import.meta.url));
    const thread = new ThreadClient<Capabilities>(worker, options, 1);
    return { thread, capabilities: await thread.opened(adapter.name) };
  });
}
