import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { messageOf } from "@millrace/base";
import { parseReport, type Reported } from "./probe-protocol.js";

/** `failure` is a predicate, such as "crashed with SIGSEGV", followed by the last of what the probe printed. */
export type ProbeOutcome<Report> = Reported<Report> | { readonly failure: string };

function failureOf(what: string, output = ""): { failure: string } {
  const tail = output.trim().split("\n").slice(-3).join(" ").slice(-400);
  return { failure: tail ? `${what} (${tail})` : what };
}

/**
 * Runs a probe as a process, not a thread. Looking for adapters runs the code of every installed driver, and this way
 * one that crashes, hangs or prints cannot touch the caller, who may also exit at any moment. It never rejects.
 */
export function runProbe<Report>(script: URL, timeLimitMs: number): Promise<ProbeOutcome<Report>> {
  return new Promise<ProbeOutcome<Report>>((resolve) => {
    // A debugger's flags would make the probe wait for a client.
    const NODE_OPTIONS = process.env.NODE_OPTIONS?.replaceAll(/--inspect\S*/g, "");
    const probe = spawn(process.execPath, [fileURLToPath(script)], {
      env: { ...process.env, NODE_OPTIONS, ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["ignore", "ignore", "pipe"],
      windowsHide: true,
    });
    let output = "";
    const timer = setTimeout(() => fail(`did not end within ${timeLimitMs / 1000} s`), timeLimitMs);

    function stop(): void {
      clearTimeout(timer);
      process.off("exit", stop);
      probe.kill("SIGKILL");
      // A process that is stuck inside a driver can survive SIGKILL, and must not keep this process alive.
      probe.stderr?.destroy();
      probe.unref();
    }

    function fail(what: string): void {
      stop();
      resolve(failureOf(what, output));
    }

    process.on("exit", stop);
    probe.on("error", (error) => fail(`could not start (${error.message})`));
    probe.on("close", (status, signal) => fail(`crashed with ${signal ?? `status ${status}`}`));
    probe.stderr?.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      const parsed = parseReport<Report>(output);
      if (!parsed) return;
      stop();
      resolve(parsed);
    });
  }).catch((error: unknown) => failureOf(`could not start (${messageOf(error)})`));
}

/** Runs a probe whose driver is known to start, and will be needed in this process anyway. It never rejects. */
export function runProbeInThread<Report>(script: URL, timeLimitMs: number): Promise<ProbeOutcome<Report>> {
  let timer: NodeJS.Timeout;
  return new Promise<ProbeOutcome<Report>>((resolve, reject) => {
    timer = setTimeout(() => resolve(failureOf(`did not end within ${timeLimitMs / 1000} s`)), timeLimitMs);
    new Worker(script, { execArgv: [] })
      .on("message", (report: Report) => resolve({ report, driverOutput: "" }))
      .on("error", reject)
      .on("exit", (status) => resolve(failureOf(`crashed with status ${status}`)))
      .unref();
  })
    .catch((error: unknown) => failureOf(`crashed (${messageOf(error)})`))
    .finally(() => clearTimeout(timer));
}
