import { failureReason, kernelFrames, type MillraceError } from "@millrace/base";
import type { TaskEvent } from "@millrace/runtime";
import { formatCount } from "./page/format.js";
import { type Run, wasInterrupted } from "./run.js";

/** What the program knows of how its run ended, and no event tells. */
export interface Ending {
  readonly interrupted?: boolean;
  readonly errors?: readonly { readonly message: string }[];
}

export interface Problem {
  /** An `"error"` belongs to no task. */
  readonly kind: "error" | "failure" | "cancellation" | "warning";
  readonly message: string;
  /** The task that failed. */
  readonly task?: TaskEvent;
  /** Where it was thrown, a line for each stack frame. */
  readonly place?: string;
  /** The tasks that were skipped or cancelled because of it. */
  readonly stopped: TaskEvent[];
}

export interface Verdict {
  readonly headline: string;
  readonly detail: string;
}

const KIND_ORDER: readonly Problem["kind"][] = ["error", "failure", "cancellation", "warning"];
const MOST_QUOTED = 300;

function placeOf(error: MillraceError): string {
  // A shader has no stack, but the code that it gave tells its calls of `fail` apart.
  const isFromShader = error.failCode !== undefined && error.cause === undefined;
  return isFromShader
    ? `at fail(${error.failCode}) in the shader of kernel "${error.kernel}"`
    : kernelFrames(error).join("\n");
}

/** Everything that went wrong, each thing once: the worst kind first, and then in the order of events. */
export function problemsOf(run: Run, { errors = [] }: Ending): Problem[] {
  const problems: Problem[] = [];
  const byError = new Map<unknown, Problem>();
  const byMessage = new Map<string, Problem>();
  for (const task of run.tasks.filter(({ status }) => status === "failed")) {
    const { id, error } = task;
    const message = error?.message ?? `${id} failed`;
    const problem: Problem = { kind: "failure", message, task, place: error && placeOf(error), stopped: [] };
    problems.push(problem);
    if (error) byError.set(error, problem);
    byMessage.set(message, problem).set(failureReason(message), problem);
  }
  const findOrAdd = (kind: Problem["kind"], message: string): Problem => {
    const known = byMessage.get(message);
    if (known) return known;
    const problem = { kind, message, stopped: [] };
    problems.push(problem);
    byMessage.set(message, problem);
    return problem;
  };
  for (const { message } of errors) findOrAdd("error", message);
  for (const task of run.tasks.filter(({ status }) => status === "skipped" || status === "cancelled")) {
    const { status, cause } = task;
    const kind = status === "cancelled" || cause?.code === "CANCELLED" ? "cancellation" : "error";
    (
      byError.get(cause) ?? findOrAdd(kind, cause?.message ?? `tasks were ${status} for a reason that was not recorded`)
    ).stopped.push(task);
  }
  for (const message of run.warnings) findOrAdd("warning", message);
  return KIND_ORDER.flatMap((kind) => problems.filter((problem) => problem.kind === kind));
}

/** What a run that failed or was interrupted opens with. Undefined for a run that succeeded. */
export function setbackOf(problems: readonly Problem[], { interrupted }: Ending): Verdict | undefined {
  const failures = problems.filter(({ kind }) => kind === "error" || kind === "failure");
  if (failures.length === 0) {
    const wasStopped = interrupted || problems.some(({ stopped }) => stopped.some(wasInterrupted));
    const detail = "It was stopped before its work was over, so this page shows only the part that ran.";
    return wasStopped ? { headline: "was interrupted", detail } : undefined;
  }
  const [{ message }] = failures;
  const quote = message.length > MOST_QUOTED ? `${message.slice(0, MOST_QUOTED)}…` : message;
  const others = failures.length > 1 ? `\nAnd ${formatCount(failures.length - 1, "other failure")}.` : "";
  return { headline: interrupted ? "failed and was interrupted" : "failed", detail: quote + others };
}
