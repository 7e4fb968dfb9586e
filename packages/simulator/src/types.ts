import type { ByteSize, ElementType, Shape } from "@millrace/base";
import type { ExpandScope, Runtime, RuntimeOptions, TaskBuffer } from "@millrace/runtime";

// Bandwidths are in GB/s. What a description leaves out gets a default: one GPU roughly like an H100, and 14 workers.

export interface ProcessorDescription {
  readonly name?: string;
  /** Billions of a cost hint's operations in a second. For the CPU, of one worker. */
  readonly gflops?: number;
  /** How fast a kernel gets through its buffers. It is all that times a kernel without a cost hint. */
  readonly memoryGBps?: number;
  /**
   * By kernel name, times that replace those two: `[size, milliseconds]`, where size is the cost hint or else bytes.
   */
  readonly kernels?: Readonly<Record<string, readonly (readonly [size: number, ms: number])[]>>;
  /** For WfFormat workflows: how many times faster it is than the machine that they were recorded on. */
  readonly speed?: number;
}

export interface GpuDescription extends ProcessorDescription {
  /** How many of this kind there are. */
  readonly count?: number;
  /** With `"cuda"`, transfers overlap kernels wholly, and the staging rates do not apply. Default `"webgpu"`. */
  readonly api?: "webgpu" | "cuda";
  /** As in `DeviceInfo`. It changes no speed, but kernels may choose their tiles by it. */
  readonly integrated?: boolean;
  /** As in `DeviceInfo`, for kernels to choose their leaves by. The defaults are an H100's. The last two need CUDA. */
  readonly workgroupBytes?: number;
  readonly workgroupThreads?: number;
  readonly computeCapability?: number;
  readonly multiprocessors?: number;
  /** The budget for buffers. */
  readonly memory?: ByteSize;
  /** The host's copy into and out of staging memory, which overlaps kernels. */
  readonly uploadGBps?: number;
  readonly downloadGBps?: number;
  /** The copy between staging and the GPU's memory, which does not. */
  readonly stagingGBps?: number;
  /** The same towards the GPU, where that differs, as it does when staging memory is on the card. */
  readonly stagingUpGBps?: number;
  /** The round trip of an empty launch. */
  readonly launchMs?: number;
}

export interface CpuDescription extends ProcessorDescription {
  readonly workers?: number;
}

/** The program's host, or an agent. */
export interface ComputerDescription {
  readonly gpus?: readonly GpuDescription[];
  readonly cpu?: CpuDescription;
  readonly host?: {
    /** The budget for buffers. */
    readonly memory?: ByteSize;
    /** Copies and fills within the host. */
    readonly copyGBps?: number;
    /** What all the GPUs' transfers share. Without it, each GPU has a link of its own. */
    readonly sharedGBps?: number;
    readonly diskGBps?: number;
  };
}

export interface AgentDescription extends ComputerDescription {
  /** With a `count` above 1, a number from 0 is added to it. By default agents are `agent0`, `agent1`, … */
  readonly name?: string;
  /** How many of this kind there are. */
  readonly count?: number;
}

export interface MachineDescription extends ComputerDescription {
  readonly version: 1;
  readonly description?: string;
  /** The other hosts. */
  readonly agents?: readonly AgentDescription[];
  readonly network?: {
    /** What each host can send, and at the same time receive. 100 Gbit/s is 12.5. */
    readonly GBps?: number;
    /** A round trip between two hosts. */
    readonly latencyMs?: number;
  };
}

export interface SimulationOptions extends Pick<
  RuntimeOptions,
  "policy" | "window" | "workers" | "gpuMemory" | "hostMemory" | "eviction" | "coalesce" | "deterministic"
> {
  readonly machine?: MachineDescription;
  /** With `false`, the policy starts without costs and learns them, as on a machine's first run. */
  readonly calibrated?: boolean;
}

export interface SimulatedDevice {
  readonly id: string;
  readonly name: string;
  readonly workers: number;
  readonly tasks: number;
  /** The share of the makespan that its workers spent in kernels. */
  readonly utilisation: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
  readonly peakMemory: number;
  readonly evictions: number;
}

export interface SimulationResult {
  readonly simulated: true;
  /** In seconds. */
  readonly makespan: number;
  /** No schedule takes fewer seconds, even with free transfers. */
  readonly lowerBound: number;
  readonly tasks: number;
  /** To and from GPUs and between hosts, or between a workflow's processors. */
  readonly bytesMoved: number;
  /** The part of `bytesMoved` that went between hosts. Only a simulation with agents has it, and no workflow does. */
  readonly networkBytes?: number;
  readonly devices: readonly SimulatedDevice[];
}

/** The scheduler on virtual devices. It runs no kernel, and its buffers take no memory. */
export interface Simulation extends ExpandScope, Pick<Runtime, "on" | "off" | "stats"> {
  /** A buffer that stands for an array that the program has on the host, as a borrowed one would. */
  hostArray<T extends ElementType>(source: { type: T; shape: Shape; name?: string }): TaskBuffer<T>;
  /** Says that the buffer's value at this point of the submission order is wanted on the host. */
  output(buffer: TaskBuffer): void;
  /** Plays all that has been submitted, and throws if a task cannot run. Figures add up over several calls. */
  run(): SimulationResult;
}

export interface WorkflowOptions extends Pick<SimulationOptions, "policy" | "window" | "machine"> {
  /** Called before the first task is submitted, which is the moment to `record`. */
  readonly observe?: (simulation: Pick<Simulation, "on" | "off" | "stats" | "devices">) => void;
}
