import { fileURLToPath } from "node:url";
import { runBenchmarks } from "./index.js";

const millrace = fileURLToPath(new URL("../../packages/cli/bin/millrace.js", import.meta.url));
process.exitCode = await runBenchmarks(process.argv.slice(2), millrace);
