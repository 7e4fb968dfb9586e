import { defineKernel } from "@millrace/runtime";
import { bodiesIn } from "../cpu/module.js";
import { forEachFloat, realDeclarations } from "../precision.js";
import { FLOATS } from "../shapes.js";
import type * as bodies from "./bodies.js";
import { panelShader } from "./panel-shader.js";
import { LOST_PIVOT, NOT_POSITIVE_DEFINITE } from "./pivot-rule.js";

const cpuBody = bodiesIn<typeof bodies>(new URL("./bodies.js", import.meta.url));

/** Copies a tile's diagonal before anything changes it, for `finishFactor` to judge the pivots by. */
export const keepDiagonal = defineKernel({
  name: "linalg.keepDiagonal",
  buffers: { a: { access: "read", type: FLOATS }, diagonal: { access: "write", type: FLOATS } },
  // A task that looked tiny would be tried on a CPU worker, which must fetch the whole tile while the GPU waits.
  cost: "a.length",
  cpu: cpuBody("keepDiagonal"),
  gpu: { each: "diagonal", wgsl: "diagonal[i] = a[i * (shapes.a.x + 1u)];" },
});

/**
 * Factors a block on a tile's diagonal. At a bad pivot it does not fail, but stores a zero for `finishFactor` to find. A
 * task that can fail makes its successor wait for a read-back, which is too slow to do for every panel.
 */
export const factorPanel = forEachFloat((type) =>
  defineKernel({
    name: "linalg.factorPanel",
    buffers: { a: { access: "readwrite", type } },
    params: { first: "u32", size: "u32" },
    cost: "params.size * params.size * params.size / 3",
    cpu: cpuBody("factorPanel"),
    gpu: { wgsl: panelShader(type), workgroups: [1] },
  }),
);

/** Clears a factored tile above its diagonal, and reports its first bad pivot. */
export const finishFactor = forEachFloat((type) =>
  defineKernel({
    name: "linalg.finishFactor",
    buffers: { a: { access: "readwrite", type }, diagonal: { access: "read", type } },
    params: { firstPivot: "u32" },
    cost: "a.length",
    canFail: true,
    failMessage: NOT_POSITIVE_DEFINITE,
    cpu: cpuBody("finishFactor"),
    gpu: {
      each: "a",
      header: realDeclarations(type),
      wgsl: `
        let row = i / shapes.a.x;
        let column = i % shapes.a.x;
        if (column > row) { a[i] = 0; }
        if (column == row && (a[i] == 0 || a[i] * a[i] <= ${LOST_PIVOT} * ROUNDOFF * diagonal[row])) {
          fail(params.firstPivot + row);
        }`,
    },
  }),
);
