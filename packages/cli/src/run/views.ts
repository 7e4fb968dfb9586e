import { basename } from "node:path";
import type { Recording, ReportOptions } from "@millrace/library";
import { prepareTextFile } from "./drafts.js";

export interface ViewFlags {
  readonly trace?: string;
  readonly report?: string;
}

/** Each does nothing unless its flag was given. */
export interface Views {
  writeTrace(recording: Recording): Promise<void>;
  writeReport(recording: Recording, outcome?: Omit<ReportOptions, "title">): Promise<void>;
}

/** Prepares the files of `--trace` and `--report`, and returns what writes them; undefined if neither is asked for. */
export function prepareViews(file: string, { trace, report }: ViewFlags): Views | undefined {
  if (trace === undefined && report === undefined) return undefined;
  const [toTrace, toReport] = [trace, report].map((path) => (path === undefined ? path : prepareTextFile(path)));
  return {
    writeTrace: async (recording) => toTrace?.(recording.trace()),
    writeReport: async (recording, outcome) => toReport?.(recording.report({ title: basename(file), ...outcome })),
  };
}
