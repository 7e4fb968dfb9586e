import { invalid, show } from "@millrace/base";
import type { Space } from "@millrace/memory";
import type { Runtime } from "@millrace/runtime";
import { type Device, isAccelerator, type MeasuredCosts, type RealDriver, TaskScope } from "@millrace/runtime/engine";
import { completeMachine } from "./machine-description.js";
import type { GpuDescription, MachineDescription, ProcessorDescription } from "./types.js";

function gigabytesPerSecond(bytesPerMs: number | undefined): number | undefined {
  return bytesPerMs ? Number((bytesPerMs / 1e6).toPrecision(4)) : undefined;
}

/** The runtime's machine, with the times that it has measured for its links and for the kernels that it has been given. */
export function describeMachine(runtime: Runtime): MachineDescription {
  if (!(runtime instanceof TaskScope)) throw invalid(`describeMachine takes a runtime, not ${show(runtime)}`);
  const { core, driver } = runtime["context"];
  const { devices, residency, costs: model } = core;
  const costs = model as MeasuredCosts;
  const { gflops, memoryGBps } = completeMachine().cpu;
  const speedOf = (space: Space, direction: "up" | "down"): number | undefined => {
    const link = costs.linkOf(space, direction);
    return link?.isMeasured ? gigabytesPerSecond(link.bytesPerMs) : undefined;
  };
  const processorOf = (device: Device): ProcessorDescription => ({
    name: device.spec.name,
    kernels: costs.timesOn(device),
    ...(!isAccelerator(device) && { gflops, memoryGBps }),
  });
  const gpuOf = (device: Device): GpuDescription => ({
    ...processorOf(device),
    integrated: device.spec.integrated,
    memory: device.budget,
    uploadGBps: speedOf(device.space, "up"),
    downloadGBps: speedOf(device.space, "down"),
    stagingUpGBps: gigabytesPerSecond((driver as RealDriver).staging(device)?.fastestUpload),
  });
  const cpu = devices.at(-1) as Device;
  return completeMachine({
    version: 1,
    gpus: devices.filter(({ kind, lost, spec }) => kind === "gpu" && !lost && !spec.lastResort).map(gpuOf),
    cpu: { ...processorOf(cpu), workers: cpu.workers },
    host: { memory: residency.host.budget, diskGBps: speedOf(residency.disk, "up") },
  });
}
