// A process that does one large piece of work and ends. Its argument is a `FirstRun` as JSON.
import { createRuntime, type RuntimeOptions } from "@millrace/library";
import { Cholesky } from "../data/cholesky.js";
import { Product } from "../data/product.js";

export interface FirstRun {
  readonly work: "product" | "Cholesky";
  readonly side: number;
  readonly tile?: number;
  readonly options: RuntimeOptions;
}

export interface FirstRunTimes {
  readonly openMs: number;
  readonly runMs: number;
}

const { work, side, tile, options } = JSON.parse(process.argv[2]) as FirstRun;
// The data is made first, so that the runtime has no idle time in which to get ready.
const problem = work === "product" ? new Product(side, tile) : new Cholesky(side, tile);
const start = performance.now();
const runtime = await createRuntime({ ...options, costs: false });
const opened = performance.now();
const trial = problem.on(runtime);
await trial.run();
const times: FirstRunTimes = { openMs: opened - start, runMs: performance.now() - opened };
await runtime.close();
await trial.check();
process.stdout.write(`\n${JSON.stringify(times)}\n`);
