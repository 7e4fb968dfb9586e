import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@millrace/base";
import { MillraceError } from "@millrace/library";
import { medianOf } from "../harness/findings.js";
import type { Results } from "../harness/suite.js";
import { plotsOf } from "./plots.js";
import { headingOf, sectionOf, targetsOf } from "./tables.js";

export function jsonOf(results: Results): string {
  const workloads = results.workloads.map((workload) => ({
    ...workload,
    measurements: workload.measurements.map((measurement) => ({ ...measurement, median: medianOf(measurement) })),
  }));
  return `${JSON.stringify({ ...results, workloads }, undefined, 2)}\n`;
}

/** Replaces the files in `--out`, each atomically, with the results so far. */
export async function saveResults(results: Results): Promise<void> {
  const folder = results.settings.out;
  if (folder === undefined) return;
  const files = {
    "results.json": jsonOf(results),
    "results.md": `${[headingOf(results), targetsOf(results), ...results.workloads.map(sectionOf)].join("\n\n")}\n`,
    "plots.svg": plotsOf(results),
  };
  try {
    await mkdir(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      const path = join(folder, name);
      await writeFile(`${path}.part`, text);
      await rename(`${path}.part`, path);
    }
  } catch (cause) {
    throw new MillraceError("IO_FAILED", `cannot write the results to ${folder}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
