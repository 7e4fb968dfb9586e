import { leavesFor } from "../../../../kernels/src/qr/leaves.js";
import type { DefinedKernel } from "../../../../runtime/src/kernel/defined-kernel.js";

const COPY = { rows: 7, columns: 9, sourceStart: 2, sourceDown: 1, sourceAcross: 15, intoDown: 15, intoAcross: 1 };

/** The leaves of `lstsq`. */
export const leastSquares = () =>
  (["f32", "f64"] as const).flatMap((type) => {
    const sample = (kernel: unknown, params: Record<string, number>, shapes = {}) => {
      const { program } = kernel as DefinedKernel;
      return {
        name: `${program.name} of ${type}`,
        program,
        params,
        shapes,
        value: (random: number) => (random - 4) / 4,
      };
    };
    const { copyPart, factorChunk, combineChunks, checkColumns } = leavesFor(type);
    return [
      sample(copyPart, COPY),
      sample(factorChunk, { start: 1, width: 6 }, { a: [70, 8] }),
      sample(combineChunks, { start: 1, width: 6 }),
      sample(checkColumns, { tolerance: 0.5 }, { r: [80, 3] }),
    ];
  });
