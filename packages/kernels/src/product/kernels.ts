import { defineKernel, type Kernel, type Slot } from "@millrace/runtime";
import type { Float } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import { type Form, paramsOf, type ProductParams } from "./form.js";
import type { Method } from "./methods.js";
import { lanesForSlices, SUM_THREADS, sumSlicesShader } from "./wgsl/sum-slices.js";

export type ProductKernel = Kernel<
  Record<string, Slot & { type: Float; access: "read" | "write" | "readwrite" }>,
  ProductParams
>;

const BODIES = new URL("cpu.js", import.meta.url);

/** A task that replaces all of its buffer `c` need not be sent it. */
function resultSlot(type: Float, replaces: boolean): ProductKernel["buffers"][string] {
  return { type, access: replaces ? "write" : "readwrite" };
}

function nameOf(replaces: boolean, method: string, type: Float): string {
  return `linalg.${replaces ? "set" : "add"}Product.${method}${type === "f64" ? ".f64" : ""}`;
}

function defineProduct(method: Method, form: Form, replaces: boolean, summary: DeviceSummary): ProductKernel {
  const { type, slots } = form;
  const binding = method.alignment === "required" && ({ vector: 4 } as const);
  const factors = [slots.a, slots.b].filter((slot) => slot !== "c");
  return defineKernel({
    name: nameOf(replaces, method.name, type),
    buffers: {
      ...Object.fromEntries(factors.map((slot) => [slot, { type, access: "read", ...binding } as const])),
      c: { ...resultSlot(type, replaces), ...binding },
    },
    params: paramsOf(type),
    cost: "(2 - params.lower) * params.count * params.rows * params.columns * params.inner",
    cpu: { module: BODIES, export: "product" },
    ...method.bodies(form, summary),
  });
}

function defineSumSlices(type: Float, replaces: boolean, lanes: number): ProductKernel {
  return defineKernel({
    name: nameOf(replaces, "slices", type),
    buffers: { parts: { type, access: "read" }, c: resultSlot(type, replaces) },
    params: paramsOf(type),
    cost: "parts.length",
    cpu: { module: BODIES, export: "sumSlices" },
    gpu: {
      wgsl: sumSlicesShader(type, lanes),
      workgroups: [`ceil(params.rows * params.columns / ${SUM_THREADS / lanes})`],
    },
  });
}

const products = new Map<Method, Map<number, ProductKernel>>();
const sums = new Map<string, ProductKernel>();

/** Kernels are defined when they are first needed, since there are hundreds. */
export function productKernel(method: Method, form: Form, replaces: boolean, summary: DeviceSummary): ProductKernel {
  const { isAlongInner, slots } = form;
  const layout = (isAlongInner.a ? 1 : 0) + (isAlongInner.b ? 2 : 0) + (form.isAligned ? 4 : 0);
  const access = (slots.a === "c" ? 1 : 0) + (slots.b === "c" ? 2 : 0) + (replaces ? 4 : 0);
  const key = 128 * summary.computeCapability + (form.type === "f64" ? 64 : 0) + 8 * access + layout;
  let byForm = products.get(method);
  if (!byForm) products.set(method, (byForm = new Map()));
  let kernel = byForm.get(key);
  if (!kernel) byForm.set(key, (kernel = defineProduct(method, form, replaces, summary)));
  return kernel;
}

export function sumSlicesKernel(type: Float, replaces: boolean, slices: number): ProductKernel {
  const lanes = lanesForSlices(slices);
  const key = `${type} ${replaces} ${lanes}`;
  let kernel = sums.get(key);
  if (!kernel) sums.set(key, (kernel = defineSumSlices(type, replaces, lanes)));
  return kernel;
}
