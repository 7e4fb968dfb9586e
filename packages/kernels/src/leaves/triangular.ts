import { defineKernel, type Kernel } from "@millrace/scheduler";
import { NOT_POSITIVE_DEFINITE, PANEL } from "../conventions.js";
import { FACTOR_SHADER, FINISH_STATEMENTS, STRIP, substitutionShader } from "../wgsl/triangular.js";
import { cpuBody, type BodyName } from "./cpu-body.js";

const SYSTEM = { l: { access: "read", type: "f32" }, b: { access: "readwrite", type: "f32" } } as const;
const IN_PLACE = { a: { access: "readwrite", type: "f32" } } as const;

function defineSubstitution(name: BodyName, entry: string, unknown: string, systems: string): Kernel<typeof SYSTEM> {
  const size = "shapes.l.x";
  return defineKernel({
    name: `linalg.${name}`,
    buffers: SYSTEM,
    cost: "b.length * l.shape[0]",
    cpu: cpuBody(name),
    gpu: {
      wgsl: substitutionShader({ size, entry, unknown, systems: ["0u", systems], unknowns: ["0u", size] }),
      workgroups: [`ceil(b.length / l.shape[0] / ${STRIP})`],
    },
  });
}

/** b becomes L⁻¹·b. */
export const solveForward = defineSubstitution(
  "solveForward",
  "l[i * n + j]",
  "b[i * shapes.b.y + system]",
  "shapes.b.y",
);

/** b becomes L⁻ᵀ·b: forward substitution with the unknowns numbered from the end. */
export const solveBackward = defineSubstitution(
  "solveBackward",
  "l[(n - 1u - j) * n + (n - 1u - i)]",
  "b[(n - 1u - i) * shapes.b.y + system]",
  "shapes.b.y",
);

/** b becomes b·L⁻ᵀ. */
export const solveRows = defineSubstitution("solveRows", "l[i * n + j]", "b[system * n + i]", "shapes.b.x");

/**
 * Finishes the diagonal block of the panel that begins at column `start`. A bad pivot only leaves a zero, for
 * `finishFactor` to find: a task that can fail makes its successor wait for a read-back, and there are many of these.
 */
export const factorPanelTop = defineKernel({
  name: "linalg.factorPanelTop",
  buffers: IN_PLACE,
  params: { start: "u32" },
  cost: `${PANEL * PANEL} * (2 * params.start + ${PANEL})`,
  cpu: cpuBody("factorPanelTop"),
  gpu: { wgsl: FACTOR_SHADER, workgroups: [1] },
});

const ROWS_BELOW = `(a.shape[0] - params.start - ${PANEL})`;

/** Finishes the rows of that panel below its diagonal block. */
export const solvePanelRest = defineKernel({
  name: "linalg.solvePanelRest",
  buffers: IN_PLACE,
  params: { start: "u32" },
  cost: `${ROWS_BELOW} * ${PANEL} * (2 * params.start + ${PANEL})`,
  cpu: cpuBody("solvePanelRest"),
  gpu: {
    wgsl: substitutionShader({
      size: "shapes.a.x",
      entry: "a[i * n + j]",
      unknown: "a[system * n + i]",
      systems: [`params.start + ${PANEL}u`, "shapes.a.x"],
      unknowns: ["params.start", `params.start + ${PANEL}u`],
    }),
    workgroups: [`ceil(${ROWS_BELOW} / ${STRIP})`],
  },
});

/** Clears a factored tile above its diagonal, and reports its first bad pivot. */
export const finishFactor = defineKernel({
  name: "linalg.finishFactor",
  buffers: IN_PLACE,
  params: { firstPivot: "u32" },
  cost: "a.length",
  canFail: true,
  failMessage: NOT_POSITIVE_DEFINITE,
  cpu: cpuBody("finishFactor"),
  gpu: { each: "a", wgsl: FINISH_STATEMENTS },
});
