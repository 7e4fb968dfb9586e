import { cpus, totalmem } from "node:os";
import { usableCores } from "@millrace/devices";
import { createRuntime, MillraceError } from "@millrace/library";
import { configurationsOf, type SystemInfo, type Sweeps } from "./settings.js";

/** Describes this computer and its GPUs, or says why the runtime refuses the first configuration. */
export async function describeSystem(sweeps: Sweeps): Promise<SystemInfo | { refusal: string }> {
  try {
    const runtime = await createRuntime({ ...configurationsOf(sweeps)[0].options, costs: false });
    const gpus = runtime.devices.filter((device) => device.kind === "gpu" && !device.lastResort);
    const machine = {
      cpu: cpus()[0]?.model.trim() ?? "unknown",
      cores: usableCores(),
      memory: totalmem(),
      platform: `${process.platform} ${process.arch}`,
      node: process.version,
      gpus,
      gpuApi: gpus[0]?.api,
      warnings: [...runtime.warnings],
    };
    await runtime.close();
    return machine;
  } catch (error) {
    if (error instanceof MillraceError) return { refusal: error.message };
    throw error;
  }
}
