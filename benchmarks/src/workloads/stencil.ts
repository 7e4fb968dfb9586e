import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { randomFloats, sharedFloats } from "../data/random.js";
import { Samples } from "../data/samples.js";
import { againstDawn, ON_GPU, timeThroughEachApi } from "../harness/gpu-apis.js";
import { rate, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const BANDS = 8;
const BORROWED = "borrowed arrays";

const band = { access: "read", type: "f32" } as const;

/** Averages each point with its four neighbours. The grid wraps round both ways. */
const relax = defineKernel({
  name: "relax",
  buffers: { above: band, middle: band, below: band, next: { access: "write", type: "f32" } },
  cpu: ({ above, middle, below, next }, _params, { shapes }) => {
    const width = shapes.next[1];
    const lastRow = next.length - width;
    for (let i = 0; i < next.length; i++) {
      const column = i % width;
      const up = i < width ? above[lastRow + i] : middle[i - width];
      const down = i >= lastRow ? below[column] : middle[i + width];
      const left = middle[column === 0 ? i + width - 1 : i - 1];
      const right = middle[column === width - 1 ? i - column : i + 1];
      next[i] = 0.2 * (middle[i] + up + down + left + right);
    }
  },
  gpu: {
    each: "next",
    wgsl: `
      let width = shapes.next[1];
      let lastRow = arrayLength(&next) - width;
      let column = i % width;
      var sum = middle[i] + middle[i - column + (column + 1u) % width] + middle[i - column + (column + width - 1u) % width];
      if (i < width) { sum += above[lastRow + i]; } else { sum += middle[i - width]; }
      if (i >= lastRow) { sum += below[column]; } else { sum += middle[i + width]; }
      next[i] = 0.2 * sum;`,
  },
});

/** One point after `steps` steps, from the square of points that can reach it. */
function relaxedAt(grid: Float32Array, side: number, steps: number, index: number): number {
  const width = 2 * steps + 1;
  const wrap = (centre: number, offset: number): number => (centre + offset - steps + side * steps) % side;
  let square = Float64Array.from({ length: width * width }, (_, i) => {
    return grid[wrap(Math.floor(index / side), Math.floor(i / width)) * side + wrap(index % side, i % width)];
  });
  for (let step = 0; step < steps; step++) {
    const next = new Float64Array(square.length);
    for (let i = width; i < square.length - width; i++) {
      next[i] = 0.2 * (square[i] + square[i - 1] + square[i + 1] + square[i - width] + square[i + width]);
    }
    square = next;
  }
  return square[steps * width + steps];
}

async function relaxGrid(
  runtime: Runtime,
  arrays: [Float32Array, Float32Array],
  side: number,
  steps: number,
): Promise<void> {
  const shape = [side / BANDS, side];
  const [grid, result] = arrays.map((data) => runtime.buffer({ data, shape: [side, side], borrow: true }));
  const bandsOf = (whole: TaskBuffer<"f32">): TaskBuffer<"f32">[] => {
    const tiles = whole.tiles(shape);
    return Array.from({ length: BANDS }, (_, place) => tiles.at(place, 0));
  };
  let bands = bandsOf(grid);
  for (let step = 1; step <= steps; step++) {
    const nextBands = step === steps ? bandsOf(result) : bands.map(() => runtime.buffer({ type: "f32", shape }));
    for (const [place, next] of nextBands.entries()) {
      const [above, below] = [bands[(place + BANDS - 1) % BANDS], bands[(place + 1) % BANDS]];
      runtime.submit(relax, { above, middle: bands[place], below, next });
    }
    if (step > 1) for (const used of bands) used.dispose();
    bands = nextBands;
  }
  await runtime.read(result, { into: arrays[1] });
  grid.dispose();
  result.dispose();
}

/** The whole grid is one band, and its own neighbour, so that a step's kernel far outlasts its launch. */
function residentSteps(
  runtime: Runtime,
  data: Float32Array,
  steps: number,
  check: (grid: TaskBuffer<"f32">) => unknown,
): Trial {
  const side = Math.sqrt(data.length);
  const grid = runtime.buffer({ data, shape: [side, side], borrow: true });
  const [result, spare] = [0, 1].map(() => runtime.buffer({ type: "f32", shape: grid.shape }));
  const takeSteps = (count: number): Promise<void> => {
    let middle = grid;
    for (let left = count; left > 0; left--) {
      const next = left % 2 === 1 ? result : spare;
      runtime.submit(relax, { above: middle, middle, below: middle, next }, {}, ON_GPU);
      middle = next;
    }
    return runtime.wait();
  };
  // One step spoils the last run's result, and leaves it on the GPU.
  return { prepare: () => takeSteps(1), run: () => takeSteps(steps), check: () => check(result) };
}

export const stencil: Workload = {
  name: "stencil",
  summary: "many steps of a five-point stencil, in bands",
  targets: [againstDawn("stencil")],
  async run(bench) {
    const [side, steps] = [bench.gpuSize(8192, 128), bench.gpuSize(64, 6)];
    const length = side * side;
    const [grid, result] = [randomFloats(length, 1), sharedFloats(length).fill(Number.NaN)];
    const samples = new Samples(
      "the grid",
      { length, count: 32 },
      (index) => relaxedAt(grid, side, steps, index),
      1e-5,
    );
    bench.note(`${steps} steps on ${side}² f32 in ${BANDS} bands, from a host array back to a host array.`);
    const trialOn = (runtime: Runtime): Trial => ({
      prepare: () => samples.invalidate(result),
      run: () => relaxGrid(runtime, [grid, result], side, steps),
      check: () => samples.check(result),
    });
    if (bench.wants(BORROWED)) await bench.timeOn(BORROWED, {}, trialOn);
    await bench.sweep(BORROWED, trialOn);

    bench.note("The resident steps take the grid whole. Their rate counts one read and one write of each point.");
    const residentOn = (runtime: Runtime): Trial =>
      residentSteps(runtime, grid, steps, async (last) => samples.check(await runtime.read(last, { into: result })));
    await timeThroughEachApi(bench, residentOn, { scale: rate(2 * steps * grid.byteLength, "GB/s") });
  },
};
