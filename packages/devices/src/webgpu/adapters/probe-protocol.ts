import type { Survey } from "./survey.js";

export type ProbeReport = { readonly survey: Survey; readonly koffiProblem?: string } | { readonly loadError: string };

/** The report is one line of the probe's standard error, so it arrives after all that the drivers had to say. */
const MARK = "\nmillrace-adapters ";

export function formatReport(report: ProbeReport): string {
  return `${MARK}${JSON.stringify(report)}\n`;
}

/** The report and the drivers' messages before it, once `output` holds all of it. */
export function parseReport(output: string): { report: ProbeReport; driverOutput: string } | undefined {
  const start = output.indexOf(MARK);
  const end = start < 0 ? -1 : output.indexOf("\n", start + MARK.length);
  if (end < 0) return undefined;
  return {
    report: JSON.parse(output.slice(start + MARK.length, end)) as ProbeReport,
    driverOutput: output.slice(0, start),
  };
}
