/** Starts the report's line. The report goes to standard error, so that it arrives after all the drivers' messages. */
const MARK = "\nmillrace-adapters ";

export interface Reported<Report> {
  readonly report: Report;
  /** What the drivers printed meanwhile. */
  readonly driverOutput: string;
}

/** Ends the probe's process. It kills itself, because drivers are slow to shut down and it has nothing to clean up. */
export function sendReport(report: object): void {
  process.stderr.write(`${MARK}${JSON.stringify(report)}\n`, () => process.kill(process.pid, "SIGKILL"));
}

/** Splits the probe's output into the drivers' messages and the report. Undefined until the report is complete. */
export function parseReport<Report>(output: string): Reported<Report> | undefined {
  const start = output.indexOf(MARK);
  const end = start < 0 ? -1 : output.indexOf("\n", start + MARK.length);
  if (end < 0) return undefined;
  return { report: JSON.parse(output.slice(start + MARK.length, end)) as Report, driverOutput: output.slice(0, start) };
}
