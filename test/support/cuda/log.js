// How the model is heard from another thread or process: through files, a line for each call or broken rule.
import { appendFileSync, existsSync, readFileSync, writeSync } from "node:fs";

export class BrokenRule extends Error {
  name = "BrokenRule";
}

/**
 * Reports a mistake that the real driver might let pass. The caller could swallow the error, so it also goes to standard
 * error, and to the file in MILLRACE_CUDA_BROKEN_RULES, which fails the whole run of the tests.
 */
export function breakRule(rule, { expectsBrokenRules }) {
  const line = `A rule of the CUDA driver was broken: ${rule}.`;
  if (!expectsBrokenRules) {
    writeSync(2, `${line}\n`);
    if (process.env.MILLRACE_CUDA_BROKEN_RULES) appendFileSync(process.env.MILLRACE_CUDA_BROKEN_RULES, `${line}\n`);
  }
  throw new BrokenRule(line);
}

export function logCall(file, call, bytes = 0) {
  if (file) appendFileSync(file, `${call} ${bytes}\n`);
}

/** Totals the log so far, as `counts.free.calls` and `counts.copyPeer.bytes`. What was never called counts zero. */
export function readCounts(file) {
  const counts = new Proxy({}, { get: (totals, call) => totals[call] ?? { calls: 0, bytes: 0 } });
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  for (const [call, bytes] of lines.map((line) => line.split(" "))) {
    counts[call] = { calls: counts[call].calls + 1, bytes: counts[call].bytes + Number(bytes) };
  }
  return counts;
}
