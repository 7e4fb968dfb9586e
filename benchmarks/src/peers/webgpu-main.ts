// The entry of the plain WebGPU peer. Arguments: adapter name, work, size, repeats.
import { writeSync } from "node:fs";
import { messageOf } from "@millrace/base";
import { timeRuns } from "../harness/trial.js";
import type { PeerLine } from "./external.js";
import { PLAIN_TRIALS } from "./webgpu-trials.js";

const [adapterName, work, size, repeats] = process.argv.slice(2);

function print(line: PeerLine): void {
  writeSync(process.stdout.fd, `\n${JSON.stringify(line)}\n`);
}

/** A card that CUDA drives may be out of WebGPU's reach. */
function absent(reason: unknown): never {
  print({ absent: messageOf(reason).split("\n")[0] });
  process.exit(0);
}

const { create, globals } = await import("webgpu").catch(absent);
Object.assign(globalThis, globals);

/** The instance is exported to keep it alive, because Dawn crashes once it has been garbage-collected. */
export const instance = create([`adapter=${adapterName}`]);

const adapter = (await instance.requestAdapter().catch(absent)) ?? absent(`${adapterName} could not be opened`);
const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });

const bytesBound = work === "product" ? 4 * Number(size) ** 2 : 0;
if (bytesBound > maxStorageBufferBindingSize) {
  print({ absent: "a whole matrix is over the adapter's binding limit" });
} else {
  for (const [name, trial] of PLAIN_TRIALS[work](device, Number(size))) {
    print({ name, ms: await timeRuns(trial, Number(repeats)) });
  }
}
device.destroy();
