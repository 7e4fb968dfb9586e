import { checkKeys, checkOptional } from "@millrace/base";
import { settingsOf } from "@millrace/runtime/engine";
import { DescribedMachine } from "./described-machine.js";
import { completeMachine } from "./machine-description.js";
import type { Simulation, SimulationOptions } from "./types.js";
import { VirtualRuntime } from "./virtual-runtime.js";

const KEYS: readonly (keyof SimulationOptions)[] = [
  "machine",
  "calibrated",
  "policy",
  "window",
  "workers",
  "gpuMemory",
  "hostMemory",
  "eviction",
  "coalesce",
  "deterministic",
];

/** The runtime's own scheduler on a described machine. Submit tasks to it as to a runtime, and then `run` it. */
export function createSimulation(options: SimulationOptions = {}): Simulation {
  checkKeys(options, KEYS, "the options of createSimulation");
  const { machine: description, calibrated = true, ...rest } = options;
  checkOptional(calibrated, "boolean", "calibrated");
  const settings = settingsOf(rest);
  const machine = completeMachine(description);
  machine.cpu.workers = settings.workers ?? machine.cpu.workers;
  for (const gpu of machine.gpus) gpu.memory = settings.gpuMemory ?? gpu.memory;
  if (rest.hostMemory !== undefined) machine.host.memory = settings.hostMemory;
  return new VirtualRuntime(new DescribedMachine(machine), settings, calibrated);
}
