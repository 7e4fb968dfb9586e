import { defineKernel, type ExpandScope, type Kernel } from "@millrace/scheduler";
import { PRODUCT_FORMS, type ProductForm, type ProductName } from "../conventions.js";
import { isHardwareGpu } from "../machine.js";
import { columnsOf, type Matrix } from "../shapes.js";
import { productShader, type Blocking } from "../wgsl/product.js";
import { cpuBody } from "./cpu-body.js";

const WIDE = { side: 128, depth: 8, threadRows: 16, threadColumns: 8 };

const BLOCKINGS = {
  aligned: { ...WIDE, vector: true },
  ragged: { ...WIDE, vector: false },
  /** More workgroups for a small tile, and a short shader, which software adapters compile sooner. */
  compact: { side: 64, depth: 16, threadRows: 4, threadColumns: 4, vector: false },
} satisfies Record<string, Blocking>;

export type Variant = keyof typeof BLOCKINGS;

/** A smaller result has too few wide blocks to occupy a large GPU. */
const SMALLEST_WIDE_RESULT = 1024 * 1024;

export type Operands = Readonly<Record<"a" | "b" | "c", Matrix>>;

type ProductKernel = Kernel<
  Record<keyof Operands, { access: "read" | "write" | "readwrite"; type: "f32" }>,
  { lower: "u32" }
>;

function defineProduct(name: ProductName, variant: Variant): ProductKernel {
  const form: ProductForm = PRODUCT_FORMS[name];
  const blocking = BLOCKINGS[variant];
  const slot = { type: "f32", ...(blocking.vector && ({ vector: 4 } as const)) } as const;
  return defineKernel({
    name: `linalg.${name}.${variant}`,
    buffers: {
      a: { ...slot, access: "read" },
      b: { ...slot, access: "read" },
      c: { ...slot, access: form.assign === "=" ? "write" : "readwrite" },
    },
    params: { lower: "u32" },
    cost: `(2 - params.lower) * c.length * a.shape[${form.transposed === "a" ? 0 : 1}]`,
    cpu: cpuBody(name),
    gpu: {
      wgsl: productShader(form, blocking),
      workgroups: [`ceil(c.length / c.shape[0] / ${blocking.side})`, `ceil(c.shape[0] / ${blocking.side})`],
    },
  });
}

const defined = new Map<string, ProductKernel>();

/** With `lower: 1` the kernel may leave out entries above the diagonal. */
export function productKernel(name: ProductName, variant: Variant): ProductKernel {
  const key = `${name}.${variant}`;
  const kernel = defined.get(key) ?? defineProduct(name, variant);
  defined.set(key, kernel);
  return kernel;
}

export function chooseVariant(devices: ExpandScope["devices"], name: ProductName, { a, b, c }: Operands): Variant {
  const isLarge = c.length >= SMALLEST_WIDE_RESULT && Math.min(c.shape[0], columnsOf(c)) >= WIDE.side;
  if (!isLarge || !devices.some(isHardwareGpu)) return "compact";
  const { transposed }: ProductForm = PRODUCT_FORMS[name];
  const inner = a.shape[transposed === "a" ? 0 : 1];
  return inner % WIDE.depth === 0 && [a, b, c].every((tile) => columnsOf(tile) % 4 === 0) ? "aligned" : "ragged";
}

/** Submits one tile product, as the variant that suits its shapes and the machine. */
export function submitProduct(scope: ExpandScope, name: ProductName, operands: Operands, lower = false): void {
  scope.submit(productKernel(name, chooseVariant(scope.devices, name, operands)), operands, { lower: Number(lower) });
}
