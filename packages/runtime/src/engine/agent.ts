import type { Agent, AgentOptions } from "@millrace/cluster";
import { abandonGpusAtExit } from "@millrace/devices";
import { settingsOf } from "../api/options.js";
import type { RuntimeOptions } from "../types/runtime.js";
import { Hardware } from "./hardware.js";

/** The options that say what a machine has to offer. All others are the driver's. */
export type HardwareOptions = Pick<
  RuntimeOptions,
  "gpus" | "gpuApi" | "workers" | "gpuMemory" | "hostMemory" | "spill"
>;

/** Starts an agent on this machine's real devices. */
export async function startAgent(
  options: Omit<AgentOptions, "openHardware">,
  hardware: HardwareOptions,
): Promise<Agent> {
  const { Agent } = await import("@millrace/cluster");
  return Agent.start({ ...options, openHardware: (lease) => Hardware.open(settingsOf({ ...hardware, ...lease })) });
}

/** Removes the agent's files and ends its process. An ordinary exit would wait for a kernel that is in a system call. */
export function killAgent(): void {
  abandonGpusAtExit();
  process.on("exit", () => process.kill(process.pid, "SIGKILL"));
  process.exit();
}
