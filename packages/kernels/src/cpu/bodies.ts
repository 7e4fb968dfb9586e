// The CPU bodies of the leaf kernels, which say what each does. This is the module that workers load.
import { NOT_POSITIVE_DEFINITE, PANEL, PRODUCT_FORMS, type ProductForm } from "../conventions.js";
import { multiply } from "./product.js";
import { factor, substitute } from "./triangular.js";
import { View } from "./view.js";

type Body<Slot extends string, Param extends string> = (
  arrays: Record<Slot, Float32Array>,
  params: Record<Param, number>,
  context: { shapes: Record<Slot, readonly number[]> },
) => void;

function product({ assign, transposed }: ProductForm): Body<"a" | "b" | "c", "lower"> {
  return (arrays, { lower }, { shapes }) => {
    const [a, b, c] = (["a", "b", "c"] as const).map((slot) => {
      const view = View.of(arrays[slot], shapes[slot]);
      return slot === transposed ? view.transposed() : view;
    });
    multiply(c, assign, a, b, lower !== 0);
  };
}

export const setProduct = product(PRODUCT_FORMS.setProduct);
export const addProduct = product(PRODUCT_FORMS.addProduct);
export const subtractProduct = product(PRODUCT_FORMS.subtractProduct);
export const subtractTransposedA = product(PRODUCT_FORMS.subtractTransposedA);
export const subtractTransposedB = product(PRODUCT_FORMS.subtractTransposedB);

function substitution(orient: (l: View, b: View) => [View, View]): Body<"l" | "b", never> {
  return ({ l, b }, _, { shapes }) => substitute(...orient(View.of(l, shapes.l), View.of(b, shapes.b)));
}

export const solveForward = substitution((l, b) => [l, b]);
export const solveBackward = substitution((l, b) => [l.transposed().reversed(), b.reversed()]);
export const solveRows = substitution((l, b) => [l, b.transposed()]);

/** Takes the finished columns' share out of `rows` rows of the panel that begins at column `start`, and returns them. */
function updatePanel(tile: View, start: number, firstRow: number, rows: number): View {
  const panel = tile.part(firstRow, start, rows, PANEL);
  multiply(panel, "-=", tile.part(firstRow, 0, rows, start), tile.part(start, 0, PANEL, start).transposed());
  return panel;
}

export const factorPanelTop: Body<"a", "start"> = ({ a }, { start }, { shapes }) => {
  factor(updatePanel(View.of(a, shapes.a), start, start, PANEL));
};

export const solvePanelRest: Body<"a", "start"> = ({ a }, { start }, { shapes }) => {
  const tile = View.of(a, shapes.a);
  substitute(tile.part(start, start, PANEL, PANEL), updatePanel(tile, start, start + PANEL, tile.rows).transposed());
};

export const finishFactor: Body<"a", "firstPivot"> = ({ a }, { firstPivot }, { shapes }) => {
  const [size] = shapes.a;
  for (let row = 0; row < size; row++) {
    if (a[row * size + row] === 0) throw new Error(NOT_POSITIVE_DEFINITE.replace("{code}", String(firstPivot + row)));
    a.fill(0, row * size + row + 1, (row + 1) * size);
  }
};
