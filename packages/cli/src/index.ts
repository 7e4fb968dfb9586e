import { MillraceError } from "@millrace/base";
import { CommanderError } from "commander";
import { EXIT } from "./exit-status.js";
import { InputError } from "./input-error.js";
import { createProgram } from "./program.js";
import { complain, showInputError } from "./terminal/messages.js";

async function bench(argv: string[]): Promise<number> {
  const { runBenchmarks } = await import("@millrace/benchmarks");
  return runBenchmarks(argv);
}

/** Runs the `millrace` command with the arguments after its name, and resolves with the exit status. */
export async function main(argv: string[]): Promise<number> {
  // A reader that has gone, as after `2>&1 | head`, must not end the run.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  try {
    if (argv[0] === "bench") return await bench(argv.slice(1));
    if (argv[0] === "help" && argv[1] === "bench") return await bench(["--help"]);
    let status: number = EXIT.ok;
    await createProgram((result) => (status = result)).parseAsync(argv, { from: "user" });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    if (error instanceof InputError) showInputError(error);
    else if (error instanceof MillraceError) complain(error.message);
    else throw error;
    return EXIT.badInput;
  }
}
