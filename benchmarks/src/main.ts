import { runBenchmarks } from "./index.js";

process.exitCode = await runBenchmarks(process.argv.slice(2));
