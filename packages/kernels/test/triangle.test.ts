import { defineKernel } from "@millrace/runtime";
import { expect, test } from "vitest";
import { Block } from "../src/block.js";
import { SOLVE_PANEL, solveTriangle } from "../src/triangular/solve.js";
import { STRIP } from "../src/triangular/strip-shader.js";
import { firstDifference, integers, matrix, onEachDevice, product, transpose } from "./support.js";

/** The buffer has a border of one entry, and then the triangle beside the unknowns. Or it has the transpose of all that. */
const solveInside = defineKernel({
  name: "solve-inside",
  buffers: { both: { access: "readwrite", type: "f32" } },
  params: { form: "json" },
  expand(scope, { both }, { form }) {
    const whole = form.isTransposed ? Block.of(both).transposed() : Block.of(both);
    const size = whole.rows - 1;
    solveTriangle(scope, whole.part(1, 1, size, size), whole.part(1, 1 + size), form);
  },
});

onEachDevice((opened) => {
  test.each([
    [35, STRIP + 3, { upper: false, unit: true, isTransposed: false }],
    [35, STRIP + 3, { upper: true, unit: false, isTransposed: false }],
    [70, 5, { upper: false, unit: false, isTransposed: true }],
    [SOLVE_PANEL + 7, 2, { upper: true, unit: true, isTransposed: true }],
  ])("solves %i unknowns of %i systems for %j, and touches nothing else", async (size, systems, form) => {
    const isRead = (i, j) => (i === j ? !form.unit : j > i === form.upper);
    const entries = integers(size, size).data;
    const t = matrix(size, size, (i, j) => (i === j ? (form.unit ? 1 : 3) : isRead(i, j) ? entries[i * size + j] : 0));
    const x = integers(size, systems);
    const beside = ({ data }) => {
      const whole = matrix(1 + size, 1 + size + systems, (row, column) => {
        const [i, j] = [row - 1, column - 1];
        if (i < 0 || j < 0) return NaN;
        return j >= size ? data[i * systems + j - size] : isRead(i, j) ? t.data[i * size + j] : NaN;
      });
      return form.isTransposed ? transpose(whole) : whole;
    };
    const both = opened.runtime.buffer(beside(product(t, x)));
    opened.runtime.submit(solveInside, { both }, { form });
    const marked = (data) => data.map((value) => (Number.isNaN(value) ? Infinity : value));
    expect(firstDifference(marked(await opened.runtime.read(both)), marked(beside(x).data))).toBe(-1);
  });
});
