import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MillraceError } from "@millrace/library";
import { type Finding, type Findings, noFindings } from "./findings.js";
import { isolate } from "./isolate.js";
import type { SystemInfo, Settings } from "./settings.js";
import { judge, type JudgedTarget } from "./targets.js";
import type { Workload } from "./workload.js";

const PROBE_LIMIT_SECONDS = 60;

export interface WorkloadResult extends Findings {
  readonly name: string;
  readonly summary: string;
  readonly columns?: readonly string[];
  readonly seconds: number;
  readonly targets: readonly JudgedTarget[];
}

export interface Results {
  readonly date: string;
  readonly command: string;
  readonly machine: SystemInfo;
  readonly settings: Settings;
  readonly workloads: WorkloadResult[];
}

export async function probeSystem(settings: Settings): Promise<SystemInfo> {
  const answers: (SystemInfo | { refusal: string })[] = [];
  const problem = await isolate<SystemInfo>({ describe: settings.sweeps }, PROBE_LIMIT_SECONDS, (answer) =>
    answers.push(answer),
  );
  const [answer = { refusal: `a runtime could not be opened: ${problem}` }] = answers;
  if ("refusal" in answer) throw new MillraceError("NO_DEVICE", answer.refusal);
  return answer;
}

async function findingsOf(workload: Workload, settings: Settings, machine: SystemInfo): Promise<Findings> {
  const findings = noFindings();
  if (workload.needsGpu && machine.gpus.length === 0) {
    findings.absent.push("a GPU (--gpus all uses software adapters too)");
    return findings;
  }
  const scratch = await mkdtemp(join(tmpdir(), "millrace-bench-"));
  const deadline = Date.now() + settings.timeLimitSeconds * 1000;
  const figures = workload.targets.flatMap(({ of, over }) => (over === undefined ? [of] : [of, over]));
  const wanted = settings.targets === undefined ? undefined : figures;
  const run = { workload: workload.name, settings, machine, scratch, deadline, wanted };
  const problem = await isolate<Finding>({ run }, settings.timeLimitSeconds, ({ kind, value }) => {
    const list: unknown[] = findings[kind];
    if (!list.includes(value)) list.push(value);
  }).finally(() => rm(scratch, { recursive: true, force: true }));
  if (problem !== undefined) findings.failures.push(problem);
  return findings;
}

export async function runWorkload(
  workload: Workload,
  settings: Settings,
  machine: SystemInfo,
): Promise<WorkloadResult> {
  const start = performance.now();
  const findings = await findingsOf(workload, settings, machine);
  return {
    name: workload.name,
    summary: workload.summary,
    columns: workload.columns,
    seconds: (performance.now() - start) / 1000,
    targets: workload.targets.map((target) => judge(target, findings, machine.gpuApi)),
    ...findings,
  };
}
