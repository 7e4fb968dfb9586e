import { defineKernel, type Kernel } from "@millrace/runtime";
import { NOT_POSITIVE_DEFINITE } from "../conventions.js";
import { FACTOR_SHADER, FINISH_STATEMENTS } from "../wgsl/factor.js";
import { STRIP, substitutionShader } from "../wgsl/substitution.js";
import { type BodyName, cpuBody } from "./cpu-body.js";

const READ = { access: "read", type: "f32" } as const;
const UPDATE = { access: "readwrite", type: "f32" } as const;
const SYSTEM = { l: READ, b: UPDATE };

/** The triangle's columns that a task works on, end excluded. Earlier columns' updates must have been applied. */
const PANEL = { start: "u32", end: "u32" } as const;
const WIDTH = "(params.end - params.start)";

type Substitution = Kernel<typeof SYSTEM, typeof PANEL>;

function defineSubstitution(name: BodyName, entry: string, unknown: string, systems: string): Substitution {
  return defineKernel({
    name: `linalg.${name}`,
    buffers: SYSTEM,
    params: PANEL,
    cost: `b.length / l.shape[0] * ${WIDTH} * ${WIDTH}`,
    cpu: cpuBody(name),
    gpu: {
      wgsl: substitutionShader({ size: "shapes.l.x", entry, unknown, systems: ["0u", systems] }),
      workgroups: [`ceil(b.length / l.shape[0] / ${STRIP})`],
    },
  });
}

export const solveForwardPanel = defineSubstitution(
  "solveForwardPanel",
  "l[i * n + j]",
  "b[i * shapes.b.y + system]",
  "shapes.b.y",
);

/** Forward substitution with the unknowns numbered from the end. */
export const solveBackwardPanel = defineSubstitution(
  "solveBackwardPanel",
  "l[(n - 1u - j) * n + (n - 1u - i)]",
  "b[(n - 1u - i) * shapes.b.y + system]",
  "shapes.b.y",
);

export const solveRowsPanel = defineSubstitution("solveRowsPanel", "l[i * n + j]", "b[system * n + i]", "shapes.b.x");

/**
 * Factors the panel's diagonal block. At a bad pivot it does not fail, but stores a zero for `finishFactor` to find. A
 * task that can fail makes its successor wait for a read-back, which is too slow to do for every panel.
 */
export const factorPanel = defineKernel({
  name: "linalg.factorPanel",
  buffers: { a: UPDATE },
  params: PANEL,
  cost: `${WIDTH} * ${WIDTH} * ${WIDTH} / 3`,
  cpu: cpuBody("factorPanel"),
  gpu: { wgsl: FACTOR_SHADER, workgroups: [1] },
});

const ROWS_BELOW = "(a.shape[0] - params.end)";

/** Finishes the rows of the panel below its diagonal block. */
export const solveBelowPanel = defineKernel({
  name: "linalg.solveBelowPanel",
  buffers: { a: UPDATE },
  params: PANEL,
  cost: `${ROWS_BELOW} * ${WIDTH} * ${WIDTH}`,
  cpu: cpuBody("solveBelowPanel"),
  gpu: {
    wgsl: substitutionShader({
      size: "shapes.a.x",
      entry: "a[i * n + j]",
      unknown: "a[system * n + i]",
      systems: ["params.end", "shapes.a.x"],
    }),
    workgroups: [`ceil(${ROWS_BELOW} / ${STRIP})`],
  },
});

/** Copies a tile's diagonal before anything changes it, for `finishFactor` to judge the pivots by. */
export const keepDiagonal = defineKernel({
  name: "linalg.keepDiagonal",
  buffers: { a: READ, diagonal: { access: "write", type: "f32" } },
  cost: "diagonal.length",
  cpu: cpuBody("keepDiagonal"),
  gpu: { each: "diagonal", wgsl: "diagonal[i] = a[i * (shapes.a.x + 1u)];" },
});

/** Clears a factored tile above its diagonal, and reports its first bad pivot. */
export const finishFactor = defineKernel({
  name: "linalg.finishFactor",
  buffers: { a: UPDATE, diagonal: READ },
  params: { firstPivot: "u32" },
  cost: "a.length",
  canFail: true,
  failMessage: NOT_POSITIVE_DEFINITE,
  cpu: cpuBody("finishFactor"),
  gpu: { each: "a", wgsl: FINISH_STATEMENTS },
});
