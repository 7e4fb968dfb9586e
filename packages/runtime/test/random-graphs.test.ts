import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytesOf } from "@millrace/base";
import { npyHeader } from "@millrace/formats";
import { createRuntime } from "@millrace/library";
import { afterAll, describe, expect, test } from "vitest";
import { allGpus, describeGpu, fastGpu } from "../../../test/support/gpu.js";
import { checkAgainstInterpreter } from "./schedules/interpreter.js";
import { Player } from "./schedules/player.js";
import { Random } from "./schedules/random.js";
import { randomGraph } from "./schedules/random-graph.js";
import { listen } from "./support.js";

/** More graphs for each set-up, as in `GRAPHS=200 npx vitest run random-graphs`. */
const GRAPHS = Number(process.env.GRAPHS ?? 8);
const folder = mkdtempSync(join(tmpdir(), "millrace-graphs-"));
afterAll(() => rmSync(folder, { recursive: true }));

function graphsFor(places, firstSeed) {
  return Array.from({ length: GRAPHS }, (_, at) => {
    // One in eight is large enough for staging buffers and the copy threads.
    const isLarge = at % 8 === 7;
    const options = { operations: isLarge ? 25 : 80, extents: isLarge ? [90_000, 400, 50] : [3000, 50, 14], places };
    return { seed: firstSeed + at, ...randomGraph(new Random(firstSeed + at), { ...options, failures: at % 3 === 2 }) };
  });
}

function filesFor({ seed }) {
  const pathOf = (file) => join(folder, `${seed}-${file}.npy`);
  return {
    pathOf,
    write(file, shape, values) {
      writeFileSync(join(folder, "new"), Buffer.concat([npyHeader("u32", shape), bytesOf(values)]));
      renameSync(join(folder, "new"), pathOf(file));
    },
    read(file) {
      const bytes = readFileSync(pathOf(file));
      return new Uint32Array(new Uint8Array(bytes.subarray(bytes.indexOf("\n", 10) + 1)).buffer);
    },
  };
}

async function check(runtime, graph) {
  // Closing a scope warns of its failures, which the interpreter looks at only afterwards.
  const warnings = listen(runtime, "warning");
  const player = new Player(() => runtime.scope(), filesFor(graph));
  for (const [position, operation] of graph.operations.entries()) {
    player.play(operation);
    if (position % 20 === 19) await new Promise((resolve) => setTimeout(resolve, graph.seed % 3));
  }
  await player.close();
  await expect(checkAgainstInterpreter(graph, player), `seed ${graph.seed}`).resolves.toBeUndefined();
  expect(warnings.filter(({ cause }) => !cause?.task)).toEqual([]);
}

function testsOn(name, devices, places) {
  const variants = { "as it comes": {}, "coalesced, in a wider window": { coalesce: true, window: 4 } };
  const timeout = 60_000 + 2000 * GRAPHS;

  test.for(Object.keys(variants).slice(0, devices.gpus === "none" ? 1 : 2))(
    `${name}, %s`,
    { timeout },
    async (variant) => {
      const runtime = await createRuntime({ ...devices, ...variants[variant], costs: false });
      for (const graph of graphsFor(places, 1000 * variant.length)) await check(runtime, graph);
      await runtime.close();
      const used = runtime
        .stats()
        .devices.filter(({ tasks }) => tasks > 0)
        .map(({ id }) => id);
      expect(used).toEqual(expect.arrayContaining(places));
    },
  );

  test(`${name}, with every budget at exactly one task's needs`, { timeout }, async () => {
    let evictions = 0;
    for (const graph of graphsFor(places, 0).filter((_, at) => at % 4 === 3)) {
      const budget = graph.largestTask;
      const runtime = await createRuntime({
        ...devices,
        gpuMemory: budget,
        hostMemory: budget,
        spill: { dir: folder },
        costs: false,
      });
      await check(runtime, graph);
      for (const { memory } of runtime.stats().devices) {
        expect(memory.peak).toBeLessThanOrEqual(budget);
        evictions += memory.evictions;
      }
      await runtime.close();
    }
    expect(evictions).toBeGreaterThan(0);
  });
}

describe("random graphs give the sequential result", () => {
  testsOn("on CPU workers", { gpus: "none", workers: 3 }, ["cpu"]);
});

describeGpu("random graphs give the sequential result with GPUs", () => {
  testsOn("on one GPU", { gpus: [fastGpu], workers: 0 }, ["gpu0"]);
  // Two different adapters where the machine has them, and otherwise one opened twice.
  const other = allGpus.find((index) => index !== fastGpu) ?? fastGpu;
  testsOn("on two GPUs and CPU workers", { gpus: [fastGpu, other], workers: 2 }, ["gpu0", "gpu1", "cpu"]);
});
