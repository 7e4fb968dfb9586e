import { MillraceError } from "@millrace/library";
import { CommanderError } from "commander";
import { type Invocation, parseCommand } from "./command.js";
import { probeSystem, type Results, runWorkload } from "./harness/suite.js";
import { jsonOf, saveResults } from "./output/files.js";
import { headingOf, sectionOf, targetsOf } from "./output/tables.js";

async function runAll({ workloads, settings, json }: Invocation, command: string): Promise<number> {
  const progress = json ? process.stderr : process.stdout;
  const machine = await probeSystem(settings);
  const results: Results = { date: new Date().toISOString(), command, machine, settings, workloads: [] };
  await saveResults(results);
  progress.write(`${headingOf(results)}\n\n`);
  for (const workload of workloads) {
    const result = await runWorkload(workload, settings, machine);
    results.workloads.push(result);
    progress.write(`${sectionOf(result)}\n\n`);
    await saveResults(results);
  }
  progress.write(`${targetsOf(results)}\n`);
  if (json) process.stdout.write(jsonOf(results));
  return results.workloads.some(({ failures }) => failures.length > 0) ? 1 : 0;
}

/** `millrace bench`, given the arguments after its name and the command's script. Resolves with the exit status. */
export async function runBenchmarks(argv: string[], millrace = process.argv[1]): Promise<number> {
  try {
    return await runAll(parseCommand(argv, millrace), ["millrace bench", ...argv].join(" "));
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (!(error instanceof MillraceError)) throw error;
    process.stderr.write(`error: ${error.message}\n`);
    return 2;
  }
}
