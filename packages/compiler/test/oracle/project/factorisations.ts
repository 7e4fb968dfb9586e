import type { Float } from "../../../../kernels/src/block.js";
import { factorPanel, finishFactor, keepDiagonal } from "../../../../kernels/src/cholesky/leaves.js";
import { checkPivots, judgePivots, swapRows, tracePivots, transposePanel } from "../../../../kernels/src/lu/leaves.js";
import { PANELS } from "../../../../kernels/src/lu/panels.js";
import { substitute, substituteWithin } from "../../../../kernels/src/triangular/leaves.js";
import type { DefinedKernel } from "../../../../runtime/src/kernel/defined-kernel.js";

/** More than a strip of systems, and than two blocks of unknowns. */
const SIDE = 72;

/** A large diagonal makes the matrix positive definite, and keeps rounding errors small. */
const dominant = (random: number, index: number) => (index % (SIDE + 1) === 0 ? 400 : random - 4);

function samplesOf(type: Float) {
  const sample = (kernel: unknown, params: Record<string, number>, shapes = {}, value = dominant) => {
    const defined = kernel as DefinedKernel;
    const { program } = defined.instanceFor(
      defined.slots.map(({ types }) => ({ type: types.includes(type) ? type : types[0] })),
    );
    return { name: `${program.name} of ${type}`, program, params, shapes: { all: [SIDE, SIDE], ...shapes }, value };
  };
  const system = { triangleStart: 0, triangleDown: SIDE, triangleAcross: 1, xDown: SIDE, xAcross: 1, unit: 0 };
  const subpanel = { rows: SIDE - 2, columns: 11, firstRow: 1, firstColumn: 0, firstPivot: 1 };
  return [
    sample(substitute, { ...system, size: 38, systems: 5, xStart: 0, upper: 1 }),
    sample(substituteWithin, { ...system, size: 35, systems: 5, xStart: 40, upper: 0 }),
    sample(keepDiagonal, {}, { diagonal: [SIDE] }),
    sample(factorPanel(type), { first: 1, size: 38 }),
    sample(finishFactor(type), { firstPivot: 1 }, { diagonal: [SIDE] }),
    sample(PANELS.small.factor(type), { ...subpanel, steps: 6 }, { panel: [12, SIDE], pivots: [8] }),
    sample(
      PANELS.small.update,
      { ...subpanel, firstColumn: 4, steps: 6 },
      { panel: [12, SIDE], pivots: [8] },
      (random) => random,
    ),
    sample(swapRows, { firstRow: 2, firstPivot: 1, count: 6 }, { x: [9, 20], pivots: [8] }, (random) => random),
    sample(transposePanel, { rows: 20, columns: 9, sourceStart: 3, intoStart: 5 }),
    sample(tracePivots(type), { lFirst: 0, uFirst: 0 }, { traces: [20, 4] }),
    sample(judgePivots(type), { firstPivot: 1 }, { traces: [20, 4] }, (random) => random % 4),
    ...(type === "f32" ? [sample(checkPivots, { first: 0, rows: 6 }, { pivots: [20] })] : []),
  ];
}

/** The leaves of Cholesky, LU and their solvers. */
export const factorisations = () => [...samplesOf("f32"), ...samplesOf("f64")];
