import type { Survey } from "./survey.js";

export type ProbeReport = { readonly survey: Survey; readonly koffiProblem?: string } | { readonly loadError: string };

/** Starts the report's line. The report goes to standard error, so that it arrives after all the drivers' messages. */
const MARK = "\nmillrace-adapters ";

export function formatReport(report: ProbeReport): string {
  return `${MARK}${JSON.stringify(report)}\n`;
}

/** Splits the probe's output into the drivers' messages and the report. Undefined until the report is complete. */
export function parseReport(output: string): { report: ProbeReport; driverOutput: string } | undefined {
  const start = output.indexOf(MARK);
  const end = start < 0 ? -1 : output.indexOf("\n", start + MARK.length);
  if (end < 0) return undefined;
  return {
    report: JSON.parse(output.slice(start + MARK.length, end)) as ProbeReport,
    driverOutput: output.slice(0, start),
  };
}
