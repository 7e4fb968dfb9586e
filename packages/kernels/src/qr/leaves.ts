import { defineKernel, type Kernel } from "@millrace/runtime";
import type { Float } from "../block.js";
import { bodiesIn } from "../cpu/module.js";
import { forEachFloat } from "../precision.js";
import type * as bodies from "./bodies.js";
import { CHECK_PARAMS, CHUNK_ROWS, COPY_PARAMS, FACTOR_PARAMS, PANEL_PARAMS, rankDeficient } from "./conventions.js";
import { checkShader, combineShader, COPY_SHADER, COPY_THREADS, factorShader, LANES } from "./shaders.js";

/** A task that sets all of a buffer declares it as `write`, so that the buffer is not cleared or fetched first. */
type Output = "write" | "readwrite";

const cpuBody = bodiesIn<typeof bodies>(new URL("./bodies.js", import.meta.url));

function defineCopy(name: string, type: Float, access: Output): Kernel {
  return defineKernel({
    name: `linalg.${name}`,
    buffers: { source: { access: "read", type }, into: { access, type } },
    params: COPY_PARAMS,
    cost: "params.rows * params.columns",
    cpu: cpuBody("copyBlock"),
    gpu: { wgsl: COPY_SHADER, workgroups: [`ceil(params.rows * params.columns / ${COPY_THREADS})`] },
  });
}

function defineFactor(name: string, type: Float, access: Output): Kernel {
  return defineKernel({
    name: `linalg.${name}`,
    buffers: { a: { access: "readwrite", type }, r: { access, type } },
    params: FACTOR_PARAMS,
    cost: "4 * a.shape[0] * params.width * params.width",
    cpu: cpuBody("factorChunks"),
    gpu: { wgsl: factorShader(type), workgroups: [`ceil(a.shape[0] / ${CHUNK_ROWS})`] },
  });
}

function defineCombine(type: Float): Kernel {
  return defineKernel({
    name: "linalg.combineChunks",
    buffers: { a: { access: "readwrite", type }, q: { access: "read", type } },
    params: PANEL_PARAMS,
    cost: "2 * a.shape[0] * params.width * params.width",
    cpu: cpuBody("combineChunks"),
    gpu: { wgsl: combineShader(type), workgroups: [`ceil(a.shape[0] / ${LANES})`] },
  });
}

/** It changes nothing, but declares `r` as `readwrite` so that a failure poisons the solution. */
function defineCheck(name: "checkColumns" | "checkRows", type: Float, line: string): Kernel {
  return defineKernel({
    name: `linalg.${name}`,
    buffers: { r: { access: "readwrite", type } },
    params: CHECK_PARAMS,
    cost: "r.length",
    canFail: true,
    failMessage: rankDeficient(line),
    cpu: cpuBody(name),
    gpu: { wgsl: checkShader(type), workgroups: ["r.shape[1]"] },
  });
}

export interface Leaves {
  /** Copies a block, which may be transposed, over all of a buffer. */
  readonly copyWhole: Kernel;
  readonly copyPart: Kernel;
  /** Factors each chunk of a panel by itself. The chunk becomes its Q, and `r` the stack of their triangles. */
  readonly factorChunks: Kernel;
  /** The same for a panel of one chunk, whose triangle is a part of `r`. */
  readonly factorChunk: Kernel;
  /** Multiplies each chunk by its rows of `q`, the Q of the stacked triangles. That makes the Q of the whole panel. */
  readonly combineChunks: Kernel;
  /** Fails at the first column of a strip of R that depends on the earlier ones. */
  readonly checkColumns: Kernel;
  /** The same, where the matrix was factored transposed. */
  readonly checkRows: Kernel;
}

// The shaders look at the bits of values, so each type has kernels of its own.
function defineLeaves(type: Float): Leaves {
  return {
    copyWhole: defineCopy("copyWhole", type, "write"),
    copyPart: defineCopy("copyPart", type, "readwrite"),
    factorChunks: defineFactor("factorChunks", type, "write"),
    factorChunk: defineFactor("factorChunk", type, "readwrite"),
    combineChunks: defineCombine(type),
    checkColumns: defineCheck("checkColumns", type, "column"),
    checkRows: defineCheck("checkRows", type, "row"),
  };
}

export const leavesFor = forEachFloat(defineLeaves);
