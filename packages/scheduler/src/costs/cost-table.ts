import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import type { LinkSpeed } from "@millrace/memory";
import type { KernelPlan } from "../graph/kernel-plan.js";
import { Curve } from "./curve.js";
import { LinkCost } from "./link-cost.js";
import { COSTS_VERSION, type Entry, NO_COSTS, type StoredCosts } from "./stored-costs.js";

/** Beyond this many, the entries that were measured longest ago are dropped. */
export const MAX_ENTRIES = 1000;

/** Everything that has been measured, under names that mean the same in the next process. */
export class CostTable {
  readonly #curves = new Map<string, Curve>();
  readonly #links = new Map<string, LinkCost>();

  constructor(private readonly stored = NO_COSTS) {}

  get isChanged(): boolean {
    return [...this.#curves.values(), ...this.#links.values()].some(({ isChanged }) => isChanged);
  }

  /** Devices of one name share their curves. */
  curve(kernel: string, deviceName: string): Curve {
    const key = `${kernel} on ${deviceName}`;
    const curve = this.#curves.get(key) ?? new Curve(this.stored.curves.find((each) => each.key === key)?.points);
    this.#curves.delete(key);
    this.#curves.set(key, curve);
    // A program may go on defining new kernels for as long as it runs.
    if (this.#curves.size > MAX_ENTRIES) this.#curves.delete(this.#curves.keys().next().value as string);
    return curve;
  }

  /** The curves that this process has asked for, with their kernels' names. */
  curvesOn(deviceName: string): [kernel: string, curve: Curve][] {
    const ending = ` on ${deviceName}`;
    const curves = [...this.#curves].filter(([key]) => key.endsWith(ending));
    return curves.map(([key, curve]) => [key.slice(0, key.lastIndexOf("#", key.length - ending.length)), curve]);
  }

  link(key: string, nominal: LinkSpeed): LinkCost {
    const link = this.#links.get(key) ?? new LinkCost(this.stored.links.find((each) => each.key === key) ?? nominal);
    this.#links.set(key, link);
    return link;
  }

  /** What this process has measured, on top of what others have stored meanwhile. */
  mergedInto(latest: StoredCosts, savedAt: number): StoredCosts {
    const curves = changed(this.#curves).map(([key, curve]) => {
      const theirs = latest.curves.find((each) => each.key === key)?.points ?? [];
      return { key, savedAt, points: new Curve([...curve.toStored(), ...theirs]).toStored() };
    });
    const links = changed(this.#links).map(([key, { latencyMs, bytesPerMs }]) => ({
      key,
      savedAt,
      latencyMs,
      bytesPerMs,
    }));
    return { version: COSTS_VERSION, curves: newest(curves, latest.curves), links: newest(links, latest.links) };
  }
}

/** The kernel's name and a hash of its code, so that an edited kernel is measured afresh. */
export function kernelKey({ costName, program, hasCostHint }: KernelPlan): string {
  const hash = createHash("sha256");
  for (const { slots, cpu, gpu, cuda } of program.passes ?? [program]) {
    const edition = cpu && "url" in cpu ? editionOf(cpu.url) : undefined;
    hash.update(JSON.stringify([slots, cpu, gpu, hasCostHint, edition, ...(cuda ? [cuda] : [])]));
  }
  return `${costName.slice(0, 200)}#${hash.digest("hex").slice(0, 16)}`;
}

function editionOf(url: string): number[] | undefined {
  try {
    const { size, mtimeMs } = statSync(new URL(url));
    return [size, mtimeMs];
  } catch {
    return undefined;
  }
}

function changed<T extends { isChanged: boolean }>(entries: Map<string, T>): [string, T][] {
  return [...entries].filter(([, { isChanged }]) => isChanged);
}

function newest<T extends Entry>(ours: T[], theirs: readonly T[]): T[] {
  const keys = new Set(ours.map(({ key }) => key));
  const others = theirs.filter(({ key }) => !keys.has(key)).toSorted((a, b) => b.savedAt - a.savedAt);
  return [...ours, ...others].slice(0, MAX_ENTRIES);
}
