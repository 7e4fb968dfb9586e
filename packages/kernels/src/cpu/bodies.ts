// The CPU bodies of the leaf kernels, which are defined and described in ../leaves. Workers load this module.
import { PRODUCT_FORMS, type PRODUCT_PARAMS, slotOf, type ProductForm, type Role } from "../conventions.js";
import { multiply } from "./product.js";
import { View } from "./view.js";

type Body<Slot extends string, Param extends string> = (
  arrays: Record<Slot, Float32Array>,
  params: Record<Param, number>,
  context: { shapes: Record<Slot, readonly number[]> },
) => void;

function product(form: ProductForm): Body<string, keyof typeof PRODUCT_PARAMS> {
  return (arrays, params, { shapes }) => {
    const block = (role: Role, height: number, width: number): View => {
      const slot = slotOf(form, role);
      const [pitch, start] = [shapes[slot][1] ?? 1, params[`${role}Start`]];
      return role === form.transposed
        ? View.block(arrays[slot], pitch, start, width, height).transposed()
        : View.block(arrays[slot], pitch, start, height, width);
    };
    const { rows, columns, inner, lower } = params;
    const options = { alpha: form.assign === "-=" ? -1 : 1, beta: form.assign === "=" ? 0 : 1, lower: lower !== 0 };
    multiply(block("c", rows, columns), block("a", rows, inner), block("b", inner, columns), options);
  };
}

export const setProduct = product(PRODUCT_FORMS.setProduct);
export const addProduct = product(PRODUCT_FORMS.addProduct);
export const subtractProduct = product(PRODUCT_FORMS.subtractProduct);
export const subtractTransposedA = product(PRODUCT_FORMS.subtractTransposedA);
export const subtractTransposedB = product(PRODUCT_FORMS.subtractTransposedB);
export const updateForward = product(PRODUCT_FORMS.updateForward);
export const updateBackward = product(PRODUCT_FORMS.updateBackward);
export const updateRows = product(PRODUCT_FORMS.updateRows);
export const updateFactor = product(PRODUCT_FORMS.updateFactor);
