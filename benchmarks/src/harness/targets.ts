import type { GpuApi } from "@millrace/library";
import { type Findings, type Measurement, medianOf, type Unit } from "./findings.js";
import { API_NAMES } from "./settings.js";
import type { Target } from "./workload.js";

export type Verdict = "met" | "missed" | "reported" | "not judged" | "not measured";

export interface JudgedTarget extends Target {
  readonly measured?: number;
  /** `×` for a ratio. */
  readonly unit?: Unit;
  readonly verdict: Verdict;
}

/** How the table of targets words it. */
export function titleOf({ claim, api }: Target): string {
  return api === undefined ? claim : `${API_NAMES[api]}: ${claim}`;
}

function isMet({ atMost, atLeast, below, above, within }: Target, measured: number): boolean | undefined {
  if (atMost !== undefined) return measured <= atMost;
  if (atLeast !== undefined) return measured >= atLeast;
  if (below !== undefined) return measured < below;
  if (above !== undefined) return measured > above;
  if (within !== undefined) return Math.abs(measured - 1) <= within;
  return undefined;
}

export function judge(
  target: Target,
  findings: Pick<Findings, "measurements" | "offTarget">,
  api?: GpuApi,
): JudgedTarget {
  const named = (name?: string): Measurement | undefined => findings.measurements.find((found) => found.name === name);
  const [of, over] = [named(target.of), named(target.over)];
  if (of === undefined || (over === undefined && target.over !== undefined)) {
    return { ...target, verdict: "not measured" };
  }
  const measured = over === undefined ? medianOf(of) : medianOf(of) / medianOf(over);
  const met = isMet(target, measured);
  const applies = findings.offTarget.length === 0 && (target.api === undefined || target.api === api);
  const judgement = !applies ? "not judged" : met ? "met" : "missed";
  return { ...target, measured, unit: over ? "×" : of.unit, verdict: met === undefined ? "reported" : judgement };
}
