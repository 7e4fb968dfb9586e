import { type Recording, record as recordWith, type RecordOptions, type RecordSource } from "@millrace/report";
import { advise } from "@millrace/simulator/advice";

/** Starts recording. Call it before submitting the work to be shown. */
export function record(source: RecordSource, options?: RecordOptions): Recording {
  return recordWith(source, options, advise);
}
