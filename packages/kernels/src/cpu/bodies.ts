// The CPU bodies of the leaf kernels, which are defined and described in ../leaves. Workers load this module.
import {
  NOT_POSITIVE_DEFINITE,
  PRODUCT_FORMS,
  type PRODUCT_PARAMS,
  slotOf,
  SMALLEST_PIVOT_SHARE,
  type ProductForm,
  type Role,
} from "../conventions.js";
import { multiply } from "./product.js";
import { factor, substitute } from "./triangular.js";
import { View } from "./view.js";

type Body<Slot extends string, Param extends string> = (
  arrays: Record<Slot, Float32Array>,
  params: Record<Param, number>,
  context: { shapes: Record<Slot, readonly number[]> },
) => void;

type Panel = "start" | "end";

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

function diagonalBlock(triangle: View, { start, end }: Record<Panel, number>): View {
  return triangle.part(start, start, end - start, end - start);
}

function substitutePanel(l: View, x: View, panel: Record<Panel, number>): void {
  substitute(diagonalBlock(l, panel), x.part(panel.start, 0, panel.end - panel.start));
}

function substitution(orient: (l: View, b: View) => [View, View]): Body<"l" | "b", Panel> {
  return ({ l, b }, panel, { shapes }) => substitutePanel(...orient(View.of(l, shapes.l), View.of(b, shapes.b)), panel);
}

export const solveForwardPanel = substitution((l, b) => [l, b]);
export const solveBackwardPanel = substitution((l, b) => [l.transposed().reversed(), b.reversed()]);
export const solveRowsPanel = substitution((l, b) => [l, b.transposed()]);

export const factorPanel: Body<"a", Panel> = ({ a }, panel, { shapes }) => {
  factor(diagonalBlock(View.of(a, shapes.a), panel));
};

export const solveBelowPanel: Body<"a", Panel> = ({ a }, panel, { shapes }) => {
  const tile = View.of(a, shapes.a);
  substitutePanel(tile, tile.part(panel.end, 0).transposed(), panel);
};

export const keepDiagonal: Body<"a" | "diagonal", never> = ({ a, diagonal }) => {
  for (let row = 0; row < diagonal.length; row++) diagonal[row] = a[row * (diagonal.length + 1)];
};

export const finishFactor: Body<"a" | "diagonal", "firstPivot"> = ({ a, diagonal }, { firstPivot }) => {
  const size = diagonal.length;
  for (let row = 0; row < size; row++) {
    const root = a[row * size + row];
    if (root === 0 || root * root <= SMALLEST_PIVOT_SHARE * diagonal[row]) {
      const failCode = firstPivot + row;
      throw Object.assign(new Error(NOT_POSITIVE_DEFINITE.replace("{code}", String(failCode))), { failCode });
    }
    a.fill(0, row * size + row + 1, (row + 1) * size);
  }
};
