import type { ElementType } from "@millrace/memory";
import type { CpuFunction, KernelDefinition } from "../types/kernel.js";

const COMBINERS: Readonly<Record<"sum" | "min" | "max", { cpu: CpuFunction; wgsl: string }>> = {
  sum: {
    cpu: ({ total, part }) => {
      for (let i = 0; i < total.length; i++) total[i] += part[i];
    },
    wgsl: "total[i] += part[i];",
  },
  min: {
    cpu: ({ total, part }) => {
      for (let i = 0; i < total.length; i++) if (part[i] < total[i] || Number.isNaN(part[i])) total[i] = part[i];
    },
    wgsl: "if (part[i] < total[i]) { total[i] = part[i]; }",
  },
  max: {
    cpu: ({ total, part }) => {
      for (let i = 0; i < total.length; i++) if (part[i] > total[i] || Number.isNaN(part[i])) total[i] = part[i];
    },
    wgsl: "if (part[i] > total[i]) { total[i] = part[i]; }",
  },
};

/** The kernel that merges one partial into another. */
export function combineDefinition(operation: keyof typeof COMBINERS, type: ElementType): KernelDefinition {
  const { cpu, wgsl } = COMBINERS[operation];
  return {
    name: `merge-${operation}`,
    buffers: { total: { access: "readwrite", type }, part: { access: "read", type } },
    cpu,
    gpu: type === "u8" || type === "f64" ? undefined : { each: "total", wgsl },
  };
}
