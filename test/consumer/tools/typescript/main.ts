import { report } from "./report.ts";

void report(process.argv.slice(2));
