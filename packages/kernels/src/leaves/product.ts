import { type ArgumentsOf, defineKernel, type ExpandScope, type Kernel } from "@millrace/runtime";
import {
  PRODUCT_FORMS,
  PRODUCT_PARAMS,
  type ProductForm,
  type ProductName,
  type Role,
  slotOf,
} from "../conventions.js";
import { isHardwareGpu } from "../device-summary.js";
import { columnsOf, type Matrix } from "../shapes.js";
import type { Blocking } from "../wgsl/blocking.js";
import { productShader } from "../wgsl/product.js";
import { cpuBody } from "./cpu-body.js";

export const WIDE = { side: 128, depth: 8, threadRows: 16, threadColumns: 8 };

const BLOCKINGS = {
  aligned: { ...WIDE, vector: true },
  ragged: { ...WIDE, vector: false },
  /** More workgroups for a small tile, and a short shader, which software adapters compile sooner. */
  compact: { side: 64, depth: 16, threadRows: 4, threadColumns: 4, vector: false },
} satisfies Record<string, Blocking>;

export type Variant = keyof typeof BLOCKINGS;

/** A result with fewer entries than this has too few wide blocks to occupy a large GPU. */
export const SMALLEST_WIDE_RESULT = 1024 * 1024;

/** The most multiply-adds in one task. That is a second's work for a weak GPU, which the system may reset after two. */
export const MOST_TERMS = 2 ** 37;

/** The parameters that say which blocks of its tiles a product works on. */
export type Blocks = ArgumentsOf<typeof PRODUCT_PARAMS>;

/** A product's tiles, by the name of their slot. */
type Tiles = Readonly<Record<string, Matrix>>;

type ProductKernel = Kernel<
  Record<string, { access: "read" | "write" | "readwrite"; type: "f32" }>,
  typeof PRODUCT_PARAMS
>;

function defineProduct(name: ProductName, variant: Variant): ProductKernel {
  const form: ProductForm = PRODUCT_FORMS[name];
  const blocking = BLOCKINGS[variant];
  const slot = { type: "f32", ...(blocking.vector && ({ vector: 4 } as const)) } as const;
  return defineKernel({
    name: `linalg.${name}.${variant}`,
    buffers: {
      [slotOf(form, "a")]: { ...slot, access: "read" },
      [slotOf(form, "b")]: { ...slot, access: "read" },
      [slotOf(form, "c")]: { ...slot, access: form.assign === "=" ? "write" : "readwrite" },
    },
    params: PRODUCT_PARAMS,
    cost: "(2 - params.lower) * params.rows * params.columns * params.inner",
    cpu: cpuBody(name),
    gpu: {
      wgsl: productShader(form, blocking),
      workgroups: [`ceil(params.columns / ${blocking.side})`, `ceil(params.rows / ${blocking.side})`],
    },
  });
}

const defined = new Map<string, ProductKernel>();

export function productKernel(name: ProductName, variant: Variant): ProductKernel {
  const key = `${name}.${variant}`;
  const kernel = defined.get(key) ?? defineProduct(name, variant);
  defined.set(key, kernel);
  return kernel;
}

export function chooseVariant(devices: ExpandScope["devices"], tiles: Tiles, blocks: Blocks): Variant {
  const { rows, columns, inner, aStart = 0, bStart = 0, cStart = 0 } = blocks;
  const isLarge = rows * columns >= SMALLEST_WIDE_RESULT && Math.min(rows, columns) >= WIDE.side;
  if (!isLarge || !devices.some(isHardwareGpu)) return "compact";
  const alongRows = [...Object.values(tiles).map(columnsOf), columns, aStart, bStart, cStart];
  return inner % WIDE.depth === 0 && alongRows.every((entries) => entries % 4 === 0) ? "aligned" : "ragged";
}

/** Submits a product of blocks, as the variant that suits their shapes and the devices. */
export function submitBlockProduct(scope: ExpandScope, name: ProductName, tiles: Tiles, blocks: Blocks): void {
  scope.submit(productKernel(name, chooseVariant(scope.devices, tiles, blocks)), tiles, blocks);
}

/** Splits a product of whole tiles along the inner dimension, into products that each sum at most `depth` terms. */
export function slices(name: ProductName, { a, b, c }: Record<Role, Matrix>, depth: number): [ProductName, Blocks][] {
  const { transposed }: ProductForm = PRODUCT_FORMS[name];
  const inner = a.shape[transposed === "a" ? 0 : 1];
  return Array.from({ length: Math.ceil(inner / depth) }, (_, slice) => {
    const k = slice * depth;
    const blocks = {
      rows: c.shape[0],
      columns: columnsOf(c),
      inner: Math.min(depth, inner - k),
      aStart: transposed === "a" ? k * columnsOf(a) : k,
      bStart: transposed === "b" ? k : k * columnsOf(b),
    };
    return [name === "setProduct" && k > 0 ? "addProduct" : name, blocks];
  });
}

/** Submits a product of whole tiles. With `lower` it may leave out entries above the diagonal. */
export function submitProduct(scope: ExpandScope, name: ProductName, tiles: Record<Role, Matrix>, lower = false): void {
  const depth = Math.ceil(MOST_TERMS / tiles.c.length / WIDE.side) * WIDE.side;
  for (const [sliceName, blocks] of slices(name, tiles, depth)) {
    submitBlockProduct(scope, sliceName, tiles, { ...blocks, lower: Number(lower) });
  }
}
