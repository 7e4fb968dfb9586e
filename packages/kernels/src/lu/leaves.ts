import { defineKernel, type Kernel } from "@millrace/runtime";
import type { Float } from "../block.js";
import { bodiesIn } from "../cpu/module.js";
import { forEachFloat, realDeclarations } from "../precision.js";
import { FLOATS } from "../shapes.js";
import type * as bodies from "./bodies.js";
import { SQUARE, SWAP_SHADER, SWAPPED_COLUMNS, TRANSPOSE_SHADER } from "./moving-shaders.js";
import { PIVOT_OUT_OF_RANGE, SINGULAR } from "./pivot-rule.js";
import { type PanelShape, subpanelShader } from "./subpanel-shader.js";
import { JUDGE_STATEMENTS, TRACE_THREADS, traceShader } from "./trace-shader.js";
import { updateShader } from "./update-shader.js";

const cpuBody = bodiesIn<typeof bodies>(new URL("./bodies.js", import.meta.url));

/** Copies a block of `source`, transposed, into a block of `into`. */
export const transposePanel = defineKernel({
  name: "linalg.transposePanel",
  buffers: { source: { access: "read", type: FLOATS }, into: { access: "readwrite", type: FLOATS } },
  params: { rows: "u32", columns: "u32", sourceStart: "u32", intoStart: "u32" },
  cost: "params.rows * params.columns",
  cpu: cpuBody("transposePanel"),
  gpu: {
    wgsl: TRANSPOSE_SHADER,
    workgroups: [`ceil(params.columns / ${SQUARE})`, `ceil(params.rows / ${SQUARE})`],
  },
});

/**
 * A subpanel is `steps` columns of a transposed panel of `rows` by `columns`. Its first pivot belongs at `firstRow` and
 * `firstColumn`, and is noted at `firstPivot`.
 */
const SUBPANEL = {
  rows: "u32",
  columns: "u32",
  firstRow: "u32",
  firstColumn: "u32",
  firstPivot: "u32",
  steps: "u32",
} as const;

/** Factors a subpanel. A bad pivot does not fail the task, but is left for `judgePivots`. */
export const factorSubpanel = (shape: PanelShape): ((type: Float) => Kernel) =>
  forEachFloat((type) =>
    defineKernel({
      name: "linalg.factorSubpanel",
      buffers: { panel: { access: "readwrite", type, vector: 4 }, pivots: { access: "readwrite", type: "i32" } },
      params: SUBPANEL,
      cost: "(params.rows - params.firstRow) * params.steps * params.steps",
      cpu: cpuBody("factorSubpanel"),
      gpu: { wgsl: subpanelShader(type, shape), workgroups: [1] },
    }),
  );

/** Applies a factored subpanel to the other columns of its panel. */
export const updatePanel = (shape: PanelShape): Kernel =>
  defineKernel({
    name: "linalg.updatePanel",
    buffers: { panel: { access: "readwrite", type: FLOATS }, pivots: { access: "read", type: "i32" } },
    params: SUBPANEL,
    cost: "2 * (params.rows - params.firstRow) * (params.columns - params.firstColumn) * params.steps",
    cpu: cpuBody("updatePanel"),
    gpu: { wgsl: updateShader(shape), workgroups: ["ceil(params.columns / 4)"] },
  });

/** Interchanges `count` rows of `x` in turn, from `firstRow` on, with those that `pivots` names from `firstPivot` on. */
export const swapRows = defineKernel({
  name: "linalg.swapRows",
  buffers: { pivots: { access: "read", type: "i32" }, x: { access: "readwrite", type: FLOATS } },
  params: { firstRow: "u32", firstPivot: "u32", count: "u32" },
  cost: "params.count * x.length / x.shape[0]",
  cpu: cpuBody("swapRows"),
  gpu: { wgsl: SWAP_SHADER, workgroups: [`ceil(x.length / x.shape[0] / ${SWAPPED_COLUMNS})`] },
});

/**
 * Traces the pivots of the tile `u` back through the terms of the tile `l`. The tiles begin at the columns `uFirst` and
 * `lFirst`. A trace starts with its own tile, and goes on leftwards.
 */
export const tracePivots = forEachFloat((type) =>
  defineKernel({
    name: "linalg.tracePivots",
    buffers: {
      l: { access: "read", type },
      u: { access: "read", type },
      traces: { access: "readwrite", type, vector: 4 },
    },
    params: { lFirst: "u32", uFirst: "u32" },
    cost: "traces.length * l.shape[1]",
    cpu: cpuBody("tracePivots"),
    gpu: { wgsl: traceShader(type), workgroups: [`ceil(traces.shape[0] / ${TRACE_THREADS})`] },
  }),
);

/** Reports the first lost pivot of a tile. It takes `a` and `pivots` only so that its failure poisons them. */
export const judgePivots = forEachFloat((type) =>
  defineKernel({
    name: "linalg.judgePivots",
    buffers: {
      traces: { access: "read", type, vector: 4 },
      a: { access: "readwrite", type },
      pivots: { access: "readwrite", type: "i32" },
    },
    params: { firstPivot: "u32" },
    cost: "traces.length",
    canFail: true,
    failMessage: SINGULAR,
    cpu: cpuBody("judgePivots"),
    gpu: { each: "traces", header: realDeclarations(type), wgsl: JUDGE_STATEMENTS },
  }),
);

/** Reports the first entry of a tile of pivots that is not below `rows`. */
export const checkPivots = defineKernel({
  name: "linalg.checkPivots",
  buffers: { pivots: { access: "read", type: "i32" } },
  params: { first: "u32", rows: "u32" },
  cost: "pivots.length",
  canFail: true,
  failMessage: PIVOT_OUT_OF_RANGE,
  cpu: cpuBody("checkPivots"),
  gpu: { each: "pivots", wgsl: "if (u32(pivots[i]) >= params.rows) { fail(params.first + i); }" },
});
