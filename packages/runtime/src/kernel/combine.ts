import { type ElementType, isPacked } from "@millrace/base";
import { floatOrderKey, prefersF64 } from "@millrace/devices";
import type { CpuFunction, KernelDefinition } from "../types/kernel-definition.js";

type Operation = "sum" | "min" | "max";

const ON_CPU: Readonly<Record<Operation, CpuFunction>> = {
  sum: ({ total, part }) => {
    for (let i = 0; i < total.length; i++) total[i] += part[i];
  },
  min: ({ total, part }) => {
    for (let i = 0; i < total.length; i++) total[i] = Math.min(total[i], part[i]);
  },
  max: ({ total, part }) => {
    for (let i = 0; i < total.length; i++) total[i] = Math.max(total[i], part[i]);
  },
};

function inWgsl(operation: Operation, type: ElementType): string {
  if (operation === "sum") return "total[i] += part[i];";
  if (type === "f64") return `if ${prefersF64("part[i]", "total[i]", operation)} { total[i] = part[i]; }`;
  if (type !== "f32") return `total[i] = ${operation}(total[i], part[i]);`;
  const rank = (array: string): string => floatOrderKey(`bitcast<u32>(${array}[i])`, operation);
  return `if (${rank("part")} > ${rank("total")}) { total[i] = part[i]; }`;
}

/** The kernel that merges one partial into another. */
export function combineDefinition(operation: Operation, type: ElementType): KernelDefinition {
  return {
    name: `merge-${operation}`,
    buffers: { total: { access: "readwrite", type }, part: { access: "read", type } },
    cpu: ON_CPU[operation],
    gpu: isPacked(type) ? undefined : { each: "total", wgsl: inWgsl(operation, type) },
  };
}
