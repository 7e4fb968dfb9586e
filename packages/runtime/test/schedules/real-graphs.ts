// Seeded graphs for real devices, and how to hold a runtime to their sequential results.
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytesOf } from "@millrace/base";
import { npyHeader } from "@millrace/formats";
import { afterAll, expect } from "vitest";
import { listen } from "../support.js";
import { checkAgainstInterpreter } from "./interpreter.js";
import { Player } from "./player.js";
import { Random } from "./random.js";
import { randomGraph } from "./random-graph.js";

/** More graphs for each set-up, as in `GRAPHS=200 npx vitest run random-graphs`. */
export const GRAPHS = Number(process.env.GRAPHS ?? 8);
export const folder = mkdtempSync(join(tmpdir(), "millrace-graphs-"));
afterAll(() => rmSync(folder, { recursive: true }));

export function graphsFor(places, firstSeed) {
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

export async function check(runtime, graph) {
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
