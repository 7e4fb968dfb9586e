// What the CPU and GPU bodies must agree on. Workers load this module, so it imports nothing.

export type Role = "a" | "b" | "c";

/** How a product combines with `c`, which operand it reads transposed, and where the operands are. */
export interface ProductForm {
  readonly assign: "=" | "+=" | "-=";
  readonly transposed?: "a" | "b";
  /** The slot that holds each operand, where it is not the slot of that name. */
  readonly slots?: Readonly<Partial<Record<Role, string>>>;
}

/** Each name is also the export that holds the CPU body. */
export const PRODUCT_FORMS = {
  setProduct: { assign: "=" },
  addProduct: { assign: "+=" },
  subtractProduct: { assign: "-=" },
  subtractTransposedA: { assign: "-=", transposed: "a" },
  subtractTransposedB: { assign: "-=", transposed: "b" },
  // These subtract a finished panel's contribution from the rest of the same tile.
  updateForward: { assign: "-=", slots: { a: "l", c: "b" } },
  updateBackward: { assign: "-=", transposed: "a", slots: { a: "l", c: "b" } },
  updateRows: { assign: "-=", transposed: "b", slots: { a: "b", b: "l", c: "b" } },
  updateFactor: { assign: "-=", transposed: "b", slots: { b: "a", c: "a" } },
} as const satisfies Record<string, ProductForm>;

export type ProductName = keyof typeof PRODUCT_FORMS;

export function slotOf({ slots }: ProductForm, role: Role): string {
  return slots?.[role] ?? role;
}

/** A product works on blocks of its tiles: these are their extents, and the index of each one's first entry. */
export const PRODUCT_PARAMS = {
  rows: "u32",
  columns: "u32",
  inner: "u32",
  aStart: { type: "u32", default: 0 },
  bStart: { type: "u32", default: 0 },
  cStart: { type: "u32", default: 0 },
  /** If this is 1, the product need not compute the entries above the diagonal. */
  lower: { type: "u32", default: 0 },
} as const;
