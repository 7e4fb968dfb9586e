import { invalid, show } from "@millrace/base";
import type { Space } from "@millrace/memory";
import type { Runtime } from "@millrace/runtime";
import { engineOf } from "@millrace/runtime/engine";
import type { Device, MeasuredCosts } from "@millrace/scheduler";
import { completeMachine } from "./machine-description.js";
import type { GpuDescription, MachineDescription, ProcessorDescription } from "./types.js";

function gigabytesPerSecond(bytesPerMs: number | undefined): number | undefined {
  return bytesPerMs ? Number((bytesPerMs / 1e6).toPrecision(4)) : undefined;
}

function cardOf({ label: { computeCapability, multiprocessors }, traits: { launchMs } }: Device): GpuDescription {
  return { api: "cuda", launchMs, computeCapability, multiprocessors };
}

/**
 * The runtime's machine, with the times that it has measured for its links and for the kernels that it has been given.
 */
export function describeMachine(runtime: Runtime): MachineDescription {
  const engine = engineOf(runtime);
  if (!engine) throw invalid(`describeMachine takes a runtime, not ${show(runtime)}`);
  const { devices, residency } = engine.core;
  const { memory, disk } = residency.programHost;
  const costs = engine.core.costs as MeasuredCosts;
  const { gflops, memoryGBps } = completeMachine().cpu;
  const speedOf = (from: Space, to: Space): number | undefined => {
    const { isMeasured, bytesPerMs } = costs.costOf(residency.topology.route(from, to)[0]);
    return isMeasured ? gigabytesPerSecond(bytesPerMs) : undefined;
  };
  const processorOf = (device: Device): ProcessorDescription => ({
    name: device.label.name,
    kernels: costs.timesOn(device),
    ...(!device.traits.isAccelerator && { gflops, memoryGBps }),
  });
  const gpuOf = (device: Device): GpuDescription => ({
    ...processorOf(device),
    ...(device.label.api === "cuda" && cardOf(device)),
    workgroupBytes: device.label.workgroupBytes,
    workgroupThreads: device.label.workgroupThreads,
    integrated: device.label.integrated,
    memory: device.budget,
    uploadGBps: speedOf(memory, device.space),
    downloadGBps: speedOf(device.space, memory),
    stagingUpGBps: gigabytesPerSecond(engine.stagingOf(device)?.fastestUpload),
  });
  const cpu = devices.at(-1) as Device;
  return completeMachine({
    version: 1,
    gpus: devices.filter(({ kind, lost, label }) => kind === "gpu" && !lost && !label.lastResort).map(gpuOf),
    cpu: { ...processorOf(cpu), workers: cpu.workers },
    host: { memory: memory.budget, diskGBps: speedOf(memory, disk) },
  });
}
