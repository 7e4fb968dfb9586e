import { invalid, show } from "@millrace/base";
import { hostOf, type Space } from "@millrace/memory";
import type { Runtime } from "@millrace/runtime";
import { engineOf } from "@millrace/runtime/engine";
import type { Core, Device, MeasuredCosts } from "@millrace/scheduler";
import { completeMachine } from "./machine-description.js";
import type { ComputerDescription, GpuDescription, MachineDescription, ProcessorDescription } from "./types.js";

function gigabytesPerSecond(bytesPerMs: number | undefined): number | undefined {
  return bytesPerMs ? Number((bytesPerMs / 1e6).toPrecision(4)) : undefined;
}

function cardOf({ label: { computeCapability, multiprocessors } }: Device, launchMs: number): GpuDescription {
  return { api: "cuda", launchMs, computeCapability, multiprocessors };
}

/** The machine of a core that measures its costs. `fastestUploadOf` gives a GPU's staging speed, in bytes a millisecond. */
export function describeCore(core: Core, fastestUploadOf: (gpu: Device) => number | undefined): MachineDescription {
  const { devices } = core;
  const { topology } = core.residency;
  const costs = core.costs as MeasuredCosts;
  const { gflops, memoryGBps } = completeMachine().cpu;
  // Each host has one CPU device, and the program's comes first.
  const cpus = devices.filter(({ kind, lost, label }) => kind === "cpu" && (!lost || label.agent === undefined));
  const [local, ...remote] = cpus;
  const roundTripMsTo = (cpu: Device): number => Math.max(0, cpu.traits.launchMs - local.traits.launchMs);
  const speedOf = (from: Space, to: Space | undefined): number | undefined => {
    const cost = to && costs.costOf(topology.route(from, to)[0]);
    return cost?.isMeasured ? gigabytesPerSecond(cost.bytesPerMs) : undefined;
  };
  const processorOf = (device: Device): ProcessorDescription => ({
    name: device.label.name,
    kernels: costs.timesOn(device),
    ...(!device.traits.isAccelerator && { gflops, memoryGBps }),
  });
  const gpuOf = (device: Device, cpu: Device): GpuDescription => ({
    ...processorOf(device),
    // A simulation adds the network's round trip itself.
    ...(device.label.api === "cuda" && cardOf(device, Math.max(0, device.traits.launchMs - roundTripMsTo(cpu)))),
    workgroupBytes: device.label.workgroupBytes,
    workgroupThreads: device.label.workgroupThreads,
    integrated: device.label.integrated,
    memory: device.budget,
    uploadGBps: speedOf(cpu.space, device.space),
    downloadGBps: speedOf(device.space, cpu.space),
    stagingUpGBps: cpu === local ? gigabytesPerSecond(fastestUploadOf(device)) : undefined,
  });
  const gpus = devices.filter(({ kind, lost, label }) => kind === "gpu" && !lost && !label.lastResort);
  const computerOf = (cpu: Device): ComputerDescription => ({
    gpus: gpus.filter(({ space }) => hostOf(space, topology) === cpu.space).map((gpu) => gpuOf(gpu, cpu)),
    cpu: { ...processorOf(cpu), workers: cpu.workers },
    host: { memory: cpu.budget, diskGBps: speedOf(cpu.space, topology.spillTargets(cpu.space).at(0)) },
  });
  // A link that shared its hosts' interfaces with others seemed slower than the network is, so the fastest one counts.
  const speeds = cpus.flatMap((from) =>
    cpus.flatMap((to) => (from === to ? [] : (speedOf(from.space, to.space) ?? []))),
  );
  return completeMachine({
    version: 1,
    ...computerOf(local),
    ...(remote.length > 0 && {
      agents: remote.map((cpu) => ({ name: cpu.label.agent, ...computerOf(cpu) })),
      network: {
        GBps: speeds.length > 0 ? Math.max(...speeds) : undefined,
        latencyMs: remote.reduce((sum, cpu) => sum + roundTripMsTo(cpu), 0) / remote.length,
      },
    }),
  });
}

/**
 * The runtime's machine, with the times that it has measured for its links and for the kernels that it has been given.
 */
export function describeMachine(runtime: Runtime): MachineDescription {
  const engine = engineOf(runtime);
  if (!engine) throw invalid(`describeMachine takes a runtime, not ${show(runtime)}`);
  return describeCore(engine.core, (gpu) => engine.stagingOf(gpu)?.fastestUpload);
}
