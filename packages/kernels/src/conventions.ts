// What the CPU and GPU bodies must agree on. Workers load this module, so it imports nothing.

/** How a tile product combines with `c`, and which operand it reads transposed. */
export interface ProductForm {
  readonly assign: "=" | "+=" | "-=";
  readonly transposed?: "a" | "b";
}

/** Each name is also the export that holds the CPU body. */
export const PRODUCT_FORMS = {
  setProduct: { assign: "=" },
  addProduct: { assign: "+=" },
  subtractProduct: { assign: "-=" },
  subtractTransposedA: { assign: "-=", transposed: "a" },
  subtractTransposedB: { assign: "-=", transposed: "b" },
} as const satisfies Record<string, ProductForm>;

export type ProductName = keyof typeof PRODUCT_FORMS;

/** A diagonal tile is factored this many columns at a time. */
export const PANEL = 64;

export const NOT_POSITIVE_DEFINITE =
  "the matrix is not positive definite: pivot {code} (counting from 1) is not a positive finite number";
