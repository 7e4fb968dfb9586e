import { formatBytes } from "@millrace/base";
import { map, matmul, topk } from "@millrace/kernels";
import type { Runtime, TaskBuffer } from "@millrace/library";
import { range } from "d3-array";
import { randomFloats, samplePlaces, sharedFloats } from "../data/random.js";
import { expectEqual, timeOnce, type Trial } from "../harness/trial.js";
import { standardKernels, type Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const SEARCH = "the search";
const LINK = "PyTorch, the same bytes from pinned memory";
const FOUND = 10;
/** The vectors are cut into pieces of this share of the budget. */
const PIECE_SHARE = 1 / 8;

interface Problem {
  readonly vectors: Float32Array;
  readonly query: Float32Array;
  /** The rows that are nearest to the query, in order. */
  readonly nearest: readonly number[];
}

/** Random vectors, among which some are the query with more and more of its signs changed. */
export function problemOf(rows: number, width: number): Problem {
  const [vectors, query] = [sharedFloats(rows * width), randomFloats(width, 1).map(Math.sign)];
  const random = randomFloats(Math.min(vectors.length, 2 ** 22 + 1), 2);
  for (let at = 0; at < vectors.length; at += random.length) vectors.set(random.subarray(0, vectors.length - at), at);
  const nearest = [...new Set(samplePlaces(rows, 2 * FOUND))].slice(0, FOUND);
  for (const [rank, row] of nearest.entries())
    vectors.set(
      query.map((value, k) => (k < rank ? -value : value)),
      row * width,
    );
  return { vectors, query, nearest };
}

export function trialOf(runtime: Runtime, problem: Problem, pieceRows: number): Trial {
  const width = problem.query.length;
  const rows = problem.vectors.length / width;
  let found: ArrayLike<number> = [];
  const run = async (): Promise<void> => {
    const scope = runtime.scope();
    // As a batch of 1 × width matrices, each vector's product with itself is its squared length.
    const vectors = scope.buffer({ data: problem.vectors, shape: [rows, 1, width], borrow: true });
    const query = scope.buffer({ data: problem.query, shape: [1, width] });
    const [dots, squares] = range(2).map(() => scope.buffer({ type: "f32", shape: [rows, 1, 1] }));
    const [dotTiles, squareTiles] = [dots, squares].map((buffer) => buffer.tiles([pieceRows, 1, 1]));
    const pieces = vectors.tiles([pieceRows, 1, width]);
    for (let at = 0; at < pieces.grid[0]; at++) {
      const a = pieces.at(at, 0, 0);
      scope.submit(matmul, { a, b: query, c: dotTiles.at(at, 0, 0) }, { transposeB: 1 });
      scope.submit(matmul, { a, b: a, c: squareTiles.at(at, 0, 0) }, { transposeB: 1 });
    }
    const cosines = scope.submit(map, { a: dots, b: squares }, { formula: "a / sqrt(b * p)", p: width }).outputs.y;
    const scores = cosines.reshape([rows]) as TaskBuffer<"f32">;
    found = await scope.read(scope.submit(topk, { x: scores }, { k: FOUND }).outputs.indices);
    await scope.close();
  };
  return {
    prepare: () => (found = []),
    run,
    check: () =>
      range(FOUND).forEach((rank) => expectEqual(found[rank], problem.nearest[rank], `the row of rank ${rank}`)),
  };
}

export const search: Workload = {
  name: "search",
  summary: "the ten nearest by cosine, among host vectors that are eight times the GPU's budget",
  needsGpu: true,
  targets: standardKernels({
    claim: "time of a search, against the link's for its bytes",
    of: SEARCH,
    over: LINK,
    atMost: 1.25,
    api: "cuda",
  }),
  async run(bench) {
    const [gpuMemory, width] = [bench.gpuSize(2 ** 30, 2 ** 17), bench.gpuSize(768, 128)];
    const problem = problemOf(Math.floor((8 * gpuMemory) / (4 * width)), width);
    const bytes = problem.vectors.byteLength;
    bench.note(
      `${formatBytes(bytes)} of borrowed vectors of ${width} values, and a GPU budget of ${formatBytes(gpuMemory)}.`,
    );
    await bench.withRuntime(SEARCH, { gpuMemory }, async (runtime) => {
      const trial = trialOf(runtime, problem, Math.floor((PIECE_SHARE * gpuMemory) / (4 * width)));
      // Under CUDA an array is staged on its first pass, and registered during its second.
      bench.value(`${SEARCH}, first pass`, "ms", await timeOnce(trial));
      await bench.time(SEARCH, trial);
    });
    await runPyTorch(bench, "link", bytes);
  },
};
