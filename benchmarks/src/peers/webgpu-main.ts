// The entry of the plain WebGPU peer. Arguments: adapter name, work, size, repeats.
import { timeRuns } from "../harness/trial.js";
import type { PeerLine } from "./external.js";
import { PLAIN_TRIALS } from "./webgpu-trials.js";

const [adapterName, work, size, repeats] = process.argv.slice(2);
const { create, globals } = await import("webgpu");
Object.assign(globalThis, globals);

/** The instance is exported to keep it alive, because Dawn crashes once it has been garbage-collected. */
export const instance = create([`adapter=${adapterName}`]);

const adapter = await instance.requestAdapter();
if (adapter === null) throw new Error(`${adapterName} could not be opened`);
const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });

function print(line: PeerLine): void {
  process.stdout.write(`\n${JSON.stringify(line)}\n`);
}

const bytesBound = work === "product" ? 4 * Number(size) ** 2 : 0;
if (bytesBound > maxStorageBufferBindingSize) {
  print({ absent: "a whole matrix is over the adapter's binding limit" });
} else {
  for (const [name, trial] of PLAIN_TRIALS[work](device, Number(size))) {
    print({ name, ms: await timeRuns(trial, Number(repeats)) });
  }
}
device.destroy();
