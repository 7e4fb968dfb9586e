import type { Pool, SpaceSpec, Store, Topology } from "@millrace/memory";
import type { CostModel, DeviceLabel, Executor } from "@millrace/scheduler";
import type { FullGpu } from "./machine-description.js";
import type { Timeline } from "./timeline.js";

export const UNLIMITED = Number.MAX_SAFE_INTEGER;

/** An empty store that stands for every block of host memory in a simulation, which holds no real data. */
export const NOWHERE: Store = { kind: "memory", arena: { id: -1, buffer: new SharedArrayBuffer(0) }, offset: 0 };

/** Virtual devices and links on one clock. */
export interface VirtualMachine {
  readonly timeline: Timeline;
  readonly topology: Topology;
  readonly executors: readonly Executor[];
  /** The times that things really take, which the policy may or may not be told. */
  readonly trueCosts: CostModel;
  /** The bytes that have been moved to and from its devices so far. */
  readonly bytesMoved: number;
  /** The part of them that went between hosts, if it has several. */
  readonly networkBytes?: number;
}

/** A space whose blocks take no memory. */
export function virtualSpace(id: string, budget: number, block = NOWHERE): SpaceSpec {
  const pool: Pool = {
    cached: 0,
    cacheCounts: false,
    sizeFor: (bytes) => bytes,
    reuse: () => undefined,
    create: () => block,
    free(): void {},
    trim(): void {},
  };
  return { id, pool, budget };
}

export function virtualDisk(id = "disk"): SpaceSpec {
  return virtualSpace(id, UNLIMITED, { kind: "file", path: "", offset: 0 });
}

export function virtualLabel(id: string, kind: DeviceLabel["kind"], name: string): DeviceLabel {
  return { id, kind, name, integrated: false, software: false, lastResort: false, maxBufferBytes: Number.MAX_VALUE };
}

/** What the description leaves out is as on an H100. */
export function describedLabel(identity: Pick<DeviceLabel, "id" | "agent">, gpu: FullGpu): DeviceLabel {
  const { name, api, integrated, workgroupBytes = 48 * 1024, workgroupThreads = 1024 } = gpu;
  const { computeCapability = 90, multiprocessors = 132 } = gpu;
  const card = api === "cuda" && { api, computeCapability, multiprocessors };
  return {
    ...virtualLabel(identity.id, "gpu", name),
    ...identity,
    integrated,
    workgroupBytes,
    workgroupThreads,
    ...card,
  };
}
