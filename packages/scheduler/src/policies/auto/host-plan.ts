import type { PolicyBuffer, PolicyMachine, PolicyTask } from "../policy.js";
import { type HostLayout, layoutsOver } from "./host-layout.js";
import type { GpuHost } from "./hosts.js";
import { TiledWork } from "./tiled-work.js";

/** A layout is replaced only by one that promises to take at most this share of its time. */
const WORTH_CHANGING = 0.95;

export interface HostPlan {
  readonly layout: HostLayout;
  /** The tiles that pending tasks write, and that are costly to move because their tasks share many inputs. */
  readonly tiles: WeakSet<PolicyBuffer>;
}

/**
 * Chooses the hosts that should share the pending work on tiles, and the pattern. A layout's time is taken to be that of
 * its kernels plus that of its network, because a GPU fetches only one task ahead and so hides little of the second.
 * Its longest chain of tasks counts instead if that takes longer.
 */
export function planHosts(
  tasks: readonly PolicyTask[],
  hosts: readonly GpuHost[],
  present: HostLayout,
  machine: PolicyMachine,
): HostPlan {
  const work = new TiledWork(tasks, hosts, machine);
  const estimate = (layout: HostLayout): { layout: HostLayout; ms: number } => ({
    layout,
    ms: Math.max(work.computeMs(layout) + work.networkMs(layout), work.pathMs(layout)),
  });
  const fastestFirst = hosts.toSorted((a, b) => work.evenSpeedOf(b) - work.evenSpeedOf(a));
  const best = layoutsOver(fastestFirst)
    .map(estimate)
    .reduce((a, b) => (b.ms < a.ms ? b : a));
  return {
    layout: best.ms < WORTH_CHANGING * estimate(present).ms ? best.layout : present,
    tiles: new WeakSet(work.interdependent()),
  };
}
