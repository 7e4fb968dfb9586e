// Markdown, aligned so that it reads as well in a terminal.
import { formatBytes } from "@millrace/base";
import { group } from "d3-array";
import { markdownTable } from "markdown-table";
import { type Measurement, medianOf, type RecordedRun } from "../harness/findings.js";
import { API_NAMES, type SystemInfo } from "../harness/settings.js";
import type { Results, WorkloadResult } from "../harness/suite.js";
import { type JudgedTarget, titleOf } from "../harness/targets.js";
import { formatFigure, formatNumber } from "./numbers.js";

export function hardwareOf({ gpus, cpu, cores, memory, platform, node }: SystemInfo): string {
  const described = gpus.map(({ name, software, api }) =>
    [name, software && "(software)", api && `through ${API_NAMES[api]}`].filter(Boolean).join(" "),
  );
  const names = described.join(", ") || "no GPU";
  return `${names}; ${cpu}, ${cores} cores, ${formatBytes(memory)}; ${platform}, Node ${node}`;
}

export function headingOf({ command, date, machine }: Results): string {
  const facts = [`\`${command}\`, ${date}`, hardwareOf(machine), ...machine.warnings];
  return `# Millrace benchmarks\n\n${facts.map((fact) => `- ${fact}`).join("\n")}`;
}

function measurementTable(measurements: readonly Measurement[]): string {
  const rows = measurements.map((measurement) => {
    const { name, unit, samples, cold } = measurement;
    const range = `${formatNumber(Math.min(...samples))} to ${formatNumber(Math.max(...samples))}`;
    return [
      name,
      formatFigure(medianOf(measurement), unit),
      samples.length > 1 ? range : "",
      String(samples.length),
      cold === undefined ? "" : formatFigure(cold, unit),
    ];
  });
  return markdownTable([["", "median", "range", "runs", "cold"], ...rows], { align: ["l", "r", "r", "r", "r"] });
}

function gridTable(columns: readonly string[], measurements: readonly Measurement[]): string {
  const rows = group(measurements, ({ name }) => name.slice(name.indexOf(", ") + 2));
  const cells = Array.from(rows, ([row, found]) => [
    row,
    ...columns.map((column) => {
      const measurement = found.find(({ name }) => name === `${column}, ${row}`);
      return measurement === undefined ? "" : formatFigure(medianOf(measurement), measurement.unit);
    }),
  ]);
  return markdownTable([["", ...columns], ...cells], { align: ["l", ...columns.map(() => "r")] });
}

function figuresOf({ columns, measurements }: WorkloadResult): string {
  if (measurements.length === 0) return "";
  return columns === undefined ? measurementTable(measurements) : gridTable(columns, measurements);
}

function profileTable({ name, wallMs, profile }: RecordedRun): string {
  const rows: [string, number][] = [
    ["the whole run", wallMs],
    ["before the first transfer or kernel, and after the last", Math.max(0, wallMs - profile.spanMs)],
    ...profile.devices.flatMap(({ id, workers, tasks, kernelMs, headMs, gapsMs, tailMs }): [string, number][] => [
      [`${id}: in kernels (${tasks} tasks${workers > 1 ? `, mean of ${workers} workers` : ""})`, kernelMs],
      [`${id}: idle before its first kernel`, headMs],
      [`${id}: idle between kernels`, gapsMs],
      [`${id}: idle after its last kernel`, tailMs],
    ]),
    ...profile.links.flatMap(({ device, direction, bytes, busyMs, hiddenMs }): [string, number][] => [
      [`${device}: ${direction} (${formatBytes(bytes)}, ${formatFigure(bytes / busyMs / 1e6, "GB/s")})`, busyMs],
      [`${device}: ${direction} not hidden behind its kernels`, busyMs - hiddenMs],
    ]),
    ...profile.kernels.map(({ kernel, device, tasks, totalMs }): [string, number] => [
      `${kernel} on ${device} (${tasks} tasks)`,
      totalMs,
    ]),
    [`the critical path (${profile.criticalPath.tasks} tasks)`, profile.criticalPath.ms],
  ];
  const cells = rows.map(([what, ms]) => [what, ms.toFixed(1)]);
  const table = markdownTable([["", "ms"], ...cells], { align: ["l", "r"] });
  return `One recorded run (${name}): ${profile.limit.headline}.\n\n${table}`;
}

export function sectionOf(result: WorkloadResult): string {
  const remarks = [
    ...result.notes,
    ...result.absent.map((what) => `Absent: ${what}`),
    ...result.failures.map((failure) => `FAILED: ${failure.replaceAll("\n", "\n  ")}`),
  ];
  const parts = [
    `## ${result.name}: ${result.summary} (${result.seconds.toFixed(1)} s)`,
    figuresOf(result),
    ...result.recorded.map(profileTable),
    remarks.map((remark) => `- ${remark}`).join("\n"),
  ];
  return parts.filter((part) => part !== "").join("\n\n");
}

function boundOf(target: JudgedTarget): string {
  const { atMost, atLeast, below, above, within, over, unit = over ? "×" : undefined } = target;
  if (atMost !== undefined) return `at most ${formatFigure(atMost, unit)}`;
  if (atLeast !== undefined) return `at least ${formatFigure(atLeast, unit)}`;
  if (below !== undefined) return `below ${formatFigure(below, unit)}`;
  if (above !== undefined) return `above ${formatFigure(above, unit)}`;
  return within === undefined ? "" : `within ${formatFigure(within * 100, "%")}`;
}

export function targetsOf({ workloads }: Results): string {
  const rows = workloads.flatMap(({ name, targets }) =>
    targets.map((target) => [
      name,
      titleOf(target),
      boundOf(target),
      target.measured === undefined ? "" : formatFigure(target.measured, target.unit),
      target.verdict,
    ]),
  );
  const header = ["workload", "what", "target", "measured", "verdict"];
  const reasons = [...new Set(workloads.flatMap(({ offTarget }) => offTarget))];
  const failed = workloads.filter(({ failures }) => failures.length > 0).map(({ name }) => name);
  return [
    "## Targets",
    rows.length > 0
      ? markdownTable([header, ...rows], { align: ["l", "l", "r", "r", "l"] })
      : "These workloads have none.",
    ...(reasons.length > 0 ? [`Not judged because of ${reasons.join("; ")}.`] : []),
    ...(failed.length > 0 ? [`FAILED: ${failed.join(", ")}.`] : []),
  ].join("\n\n");
}
