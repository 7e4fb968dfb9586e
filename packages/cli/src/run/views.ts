import { basename } from "node:path";
import type { Recording } from "@millrace/library";
import { prepareTextFile } from "./drafts.js";

export interface ViewFlags {
  readonly trace?: string;
  readonly report?: string;
}

/** Prepares the files of `--trace` and `--report`, and returns what writes them; undefined if neither is asked for. */
export function prepareViews(
  file: string,
  { trace, report }: ViewFlags,
): ((recording: Recording) => Promise<void>) | undefined {
  if (trace === undefined && report === undefined) return undefined;
  const [writeTrace, writeReport] = [trace, report].map((path) => (path === undefined ? path : prepareTextFile(path)));
  return async (recording) => {
    await writeTrace?.(recording.trace());
    await writeReport?.(recording.report({ title: basename(file) }));
  };
}
