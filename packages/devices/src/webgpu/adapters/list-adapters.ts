import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { messageOf } from "@millrace/base";
import type { AdapterInfo, AdapterList } from "./adapter-info.js";
import { parseReport, type ProbeReport } from "./probe-protocol.js";
import { explainLoadError, explainProbeFailure, explainSurvey } from "./problems.js";

type Adapters = AdapterList<AdapterInfo>;

/** The probe's time limit. It is long because waking eight cards that have no persistence daemon is slow. */
const TIME_LIMIT_MS = 60_000;

function noAdapters(problem: string): Adapters {
  return { adapters: [], problems: [problem] };
}

function interpret(report: ProbeReport, driverOutput: string): Adapters {
  if ("loadError" in report) return noAdapters(explainLoadError(report.loadError));
  const { survey, koffiProblem } = report;
  const driverOverride = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].find((name) => process.env[name]);
  const problems = explainSurvey(survey, { platform: process.platform, driverOutput, koffiProblem, driverOverride });
  return { adapters: survey.adapters, problems };
}

/**
 * Runs the probe as a process, not a thread. Looking for adapters runs the code of every installed driver, and this way
 * one that crashes, hangs or prints cannot touch the caller, who may also exit at any moment.
 */
export function runProbe(script: URL, timeLimitMs: number): Promise<Adapters> {
  return new Promise<Adapters>((resolve) => {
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
      resolve(noAdapters(explainProbeFailure(what, output)));
    }

    process.on("exit", stop);
    probe.on("error", (error) => fail(`could not start (${error.message})`));
    probe.on("close", (status, signal) => fail(`crashed with ${signal ?? `status ${status}`}`));
    probe.stderr?.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      const parsed = parseReport(output);
      if (!parsed) return;
      stop();
      resolve(interpret(parsed.report, parsed.driverOutput));
    });
  }).catch((error: unknown) => noAdapters(explainProbeFailure(`could not start (${messageOf(error)})`, "")));
}

let listing: Promise<Adapters> | undefined;

/** Every adapter that can be opened, found once for the process. It never rejects: `problems` says what went wrong. */
export function listAdapters(): Promise<Adapters> {
  return (listing ??= runProbe(new URL("./probe.js", import.meta.url), TIME_LIMIT_MS));
}
