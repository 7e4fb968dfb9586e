import type { GpuApi } from "@millrace/library";
import { max, mean } from "d3-array";
import { randomAt } from "../data/random.js";
import { type ProductShape, ResidentProduct } from "../data/resident-product.js";
import { APIS, COLUMNS, ratioOf, reportRatios, timeOf } from "../harness/against-pytorch.js";
import type { Bench } from "../harness/bench.js";
import { withGpuApi } from "../harness/gpu-apis.js";
import { perTask } from "../harness/trial.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

/** Matrix times vector, a layer of a neural network, a middling square, and a long inner axis. */
const EVERYDAY: readonly ProductShape[] = [
  { rows: 8192, inner: 8192, columns: 1 },
  { rows: 128, inner: 768, columns: 3072 },
  { rows: 1024, inner: 1024, columns: 1024 },
  { rows: 64, inner: 2 ** 20, columns: 64 },
];

const MEAN = "geometric mean";
const WORST = "worst";
const SAMPLES = 32;

function nameOf({ rows, inner, columns, transposeA, transposeB }: ProductShape): string {
  return `${rows}×${inner}×${columns}${transposeA ? " Aᵀ" : ""}${transposeB ? " Bᵀ" : ""}`;
}

/** Distinct shapes with extents log-uniform from 1 to `largest`, each operand transposed half of the time. */
export function drawShapes(seed: number, count: number, largest: number): ProductShape[] {
  let key = randomAt(~seed) * 2 ** 31;
  const fraction = (): number => (randomAt((key = (key + 0x9e3779b9) | 0)) + 1) / 2;
  const extent = (): number => Math.round(largest ** fraction());
  const shapes = new Map<string, ProductShape>();
  while (shapes.size < count) {
    const [rows, inner, columns] = [extent(), extent(), extent()];
    const shape = { rows, inner, columns, transposeA: fraction() < 0.5, transposeB: fraction() < 0.5 };
    shapes.set(nameOf(shape), shape);
  }
  return [...shapes.values()];
}

/** Enough calls to keep a large GPU busy for about 5 ms, so that the wait after them counts for little. */
function callsFor({ rows, inner, columns }: ProductShape): number {
  const ms = (2 * rows * inner * columns) / 50e9 + (4 * (rows * inner + inner * columns + rows * columns)) / 3e9;
  return Math.min(100, Math.max(2, Math.round(5 / ms)));
}

function reportSummary(bench: Bench, api: GpuApi, names: readonly string[]): void {
  const ratios = reportRatios(bench, api, names);
  if (!ratios) return;
  bench.value(ratioOf(api, MEAN), "×", Math.exp(mean(ratios, Math.log) ?? Number.NaN));
  bench.value(ratioOf(api, WORST), "×", max(ratios) ?? Number.NaN);
}

export const shapes: Workload = {
  name: "shapes",
  summary: "resident f32 products of many shapes, through each GPU API",
  needsGpu: true,
  columns: COLUMNS,
  targets: linearAlgebra(
    { claim: "time against PyTorch, geometric mean", of: ratioOf("cuda", MEAN), atMost: 1.25, api: "cuda" },
    { claim: "time against PyTorch, worst shape", of: ratioOf("cuda", WORST), atMost: 3, api: "cuda" },
    { claim: "time through WebGPU against PyTorch, geometric mean", of: ratioOf("webgpu", MEAN), atMost: 4 },
  ),
  async run(bench) {
    const { seed } = bench.settings;
    const isFull = bench.gpuSize(1, 0) === 1;
    const chosen = isFull ? [...EVERYDAY, ...drawShapes(seed, 40, 16_384)] : drawShapes(seed, 3, 40);
    const cases = chosen.map((shape) => ({ ...shape, name: nameOf(shape), calls: isFull ? callsFor(shape) : 2 }));
    const problems = chosen.map((shape) => new ResidentProduct(shape, "f32", SAMPLES));
    bench.note(`Rows × inner × columns, drawn from seed ${seed}. A time is that of one call among up to 100 in a row.`);
    await runPyTorch(bench, "shapes", cases, { scale: perTask(1), everyFigure: true });
    for (const api of APIS.filter((each) => bench.wants(ratioOf(each, MEAN), ratioOf(each, WORST)))) {
      await withGpuApi(bench, api, {}, async (runtime) => {
        for (const [index, { name, calls }] of cases.entries()) {
          const figure = timeOf(api, name);
          const trial = problems[index].on(runtime, calls);
          await bench.part(figure, () => bench.time(figure, trial, { scale: perTask(calls) }));
          trial.dispose();
        }
      });
      reportSummary(bench, api, chosen.map(nameOf));
    }
  },
};
