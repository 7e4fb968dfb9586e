// Shows that a change alters no decision of the scheduler. It simulates the same seeded programs and workflows with this
// checkout and with another, both built, and lists every result that differs at all.
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { readManifest, ROOT } from "./workspace.mjs";

/** @typedef {typeof import("millrace")} Library */
/** @typedef {{ between(least: number, most: number): number, pick<T>(items: readonly T[]): T }} Random */

const POLICIES = /** @type {const} */ (["auto", "auto", "auto", "eager", "steal", "data-aware", "locality", "heft"]);
const ACCESSES = /** @type {const} */ (["write", "readwrite", "readwrite", "commute", "accumulate"]);

/** @param {number} seed @returns {Random} */
function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  /** @type {Random["between"]} */
  const between = (least, most) => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return least + Math.floor(((state >>> 0) / 2 ** 32) * (most - least + 1));
  };
  return { between, pick: (items) => items[between(0, items.length - 1)] };
}

/** Tasks, copies and hints on matrices and their tiles, on a machine that may be short of memory. @param {Library} library @param {Random} random */
function simulateProgram({ createSimulation, defineKernel }, { between, pick }) {
  const side = pick([64, 1024, 4096]);
  const memory = () => pick([3, 4, 8, 100]) * 4 * side ** 2;
  const gpus = Array.from({ length: between(0, 4) }, () => ({
    gflops: pick([9e3, 37e3]),
    uploadGBps: pick([6, 24]),
    memory: memory(),
  }));
  const simulation = createSimulation({
    machine: {
      version: 1,
      gpus,
      cpu: { workers: pick([1, 2, 14]) },
      host: { memory: memory(), sharedGBps: pick([undefined, 30]) },
    },
    policy: pick(POLICIES),
    window: pick([1, 2, 2, 3]),
    calibrated: pick([true, true, false]),
    coalesce: pick([true, false]),
  });
  const kernels = ACCESSES.map((access, index) =>
    defineKernel({
      name: `kernel${index}`,
      buffers: { a: { access: "read", type: "f32" }, y: { access, type: "f32" } },
      cost: `y.length * ${pick([1, 100, 4000])}`,
      recompute: access === "write" && pick([true, false]),
      cpu: () => {},
      gpu: pick([undefined, ...Array(3).fill({ each: "y", wgsl: "" })]),
    }),
  );
  const source = /** @type {const} */ ({ type: "f32", shape: [side, side] });
  const matrices = Array.from({ length: between(2, 8) }, () =>
    between(0, 1) ? simulation.hostArray(source) : simulation.buffer(source),
  );
  /** @param {number} index */
  const partOf = (index) => {
    const count = pick([1, 2, 2, 4]);
    return matrices[index].tiles([side / count, side / count]).at(between(0, count - 1), between(0, count - 1));
  };
  for (let left = between(10, 150); left > 0; left--) {
    const from = between(0, matrices.length - 1);
    const [a, y] = [partOf(from), partOf((from + between(1, matrices.length - 1)) % matrices.length)];
    const roll = between(0, 19);
    if (roll === 0) simulation.copy(a, y, { shape: [side / 4, side / 4] });
    else if (roll === 1) simulation.stage(a);
    else if (roll === 2) simulation.output(a);
    else simulation.submit(pick(kernels), { a, y }, {}, { priority: pick([0, 0, 0, 1]) });
  }
  for (const matrix of matrices) simulation.output(matrix);
  return simulation.run();
}

/** @param {Library} library @param {Random} random */
function simulateCostTable({ simulateWorkflow }, { between, pick }) {
  const processors = Array.from({ length: between(1, 6) }, (_, index) => `P${index}`);
  const tasks = Array.from({ length: between(2, 60) }, (_, index) => ({
    id: `T${index}`,
    cost: processors.map(() => between(1, 40)),
  }));
  const edges = tasks.flatMap(({ id }, index) =>
    tasks
      .slice(0, index)
      .filter(() => between(0, index) < 2)
      .map((parent) => ({ from: parent.id, to: id, comm: between(0, 30) })),
  );
  return simulateWorkflow({ processors, tasks, edges }, { policy: pick(POLICIES), window: pick([1, 1, 2]) });
}

const [other, count = "1000"] = process.argv.slice(2);
if (other === undefined) {
  console.error("usage: compare-simulations.mjs OTHER_CHECKOUT [SEEDS]");
  process.exit(2);
}
/** @type {Library[]} */
const libraries = await Promise.all(
  [resolve(other), ROOT].map((root) => import(pathToFileURL(join(root, readManifest(root).exports["."])).href)),
);
for (const simulate of [simulateProgram, simulateCostTable]) {
  let same = 0;
  for (let seed = 0; seed < Number(count); seed++) {
    const [theirs, ours] = libraries.map((library) => simulate(library, seeded(seed)));
    if (isDeepStrictEqual(theirs, ours)) same++;
    else
      console.log(
        `${simulate.name}, seed ${seed}: a makespan of ${theirs.makespan} s there, and ${ours.makespan} s here`,
      );
  }
  console.log(`${simulate.name}: ${same} of ${count} results are identical`);
  if (same < Number(count)) process.exitCode = 1;
}
