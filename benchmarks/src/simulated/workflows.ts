import { randomAt } from "../data/random.js";

type Random = () => number;
type Edge = [from: number, to: number];

/** Each gives the edges among `count` tasks, always from a lower number to a higher. */
const SHAPES: Readonly<Record<string, (count: number, random: Random) => Edge[]>> = {
  layers(count, random) {
    const width = Math.ceil(Math.sqrt(count) * (0.5 + 1.5 * random()));
    return range(count - width).flatMap((at) => {
      const layerAbove = Math.floor(at / width) * width;
      return range(1 + Math.floor(3 * random())).map((): Edge => [
        layerAbove + Math.floor(width * random()),
        at + width,
      ]);
    });
  },
  randomDag: (count, random) =>
    range(count - 1).flatMap((at) =>
      range(Math.floor(4 * random())).map((): Edge => [Math.floor((at + 1) * random()), at + 1]),
    ),
  forkJoin(count, random) {
    const stride = 4 + Math.floor(12 * random());
    return range(count).flatMap((task): Edge[] => {
      const fork = task - (task % stride);
      if (task === fork) return [];
      return fork + stride < count
        ? [
            [fork, task],
            [task, fork + stride],
          ]
        : [[fork, task]];
    });
  },
  tree: (count) => range(count - 1).map((at): Edge => [at, count - 1 - Math.floor((count - 2 - at) / 2)]),
  wavefront(count) {
    const side = Math.ceil(Math.sqrt(count));
    const edges = range(count).flatMap((task): Edge[] => [
      [task - side, task],
      [task % side ? task - 1 : -1, task],
    ]);
    return edges.filter(([from]) => from >= 0);
  },
};

function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

/**
 * A cost table with 30 to 200 tasks on 2 to 8 processors. The seed picks its shape, whether an edge takes about 0.1,
 * 0.5, 1 or 2 times as long as a task, and whether processors are alike, differ in speed, or differ from task to task.
 */
export function generatedWorkflow(seed: number): object {
  let draws = 0;
  const random = (): number => (randomAt(Math.imul(seed + 1, 1_000_003) + draws++) + 1) / 2;
  const shapes = Object.values(SHAPES);
  const count = 30 + Math.floor(171 * random());
  const heterogeneity = ["alike", "speeds", "tasks"][seed % 3];
  const edgeCost = [0.1, 0.5, 1, 2][seed % 4];
  const slowness = range(2 + Math.floor(7 * random())).map(() =>
    heterogeneity === "speeds" ? 0.4 + 1.2 * random() : 1,
  );
  const costs = (work: number): number[] =>
    slowness.map((factor) => work * factor * (heterogeneity === "tasks" ? 0.5 + random() : 1));
  return {
    processors: slowness.map((_, index) => `p${index}`),
    tasks: range(count).map((task) => ({ id: `t${task}`, cost: costs(0.1 + 1.8 * random()) })),
    edges: shapes[seed % shapes.length](count, random).map(([from, to]) => ({
      from: `t${from}`,
      to: `t${to}`,
      comm: 2 * edgeCost * random(),
    })),
  };
}
