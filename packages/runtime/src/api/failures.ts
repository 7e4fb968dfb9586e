import { ChurnSet, MillraceError } from "@millrace/base";

const FAILURES_LISTED = 5;

/** One error for one or more failures, with the first one's code and fields. */
export function combined(errors: readonly MillraceError[]): MillraceError {
  const [first] = errors;
  if (errors.length === 1) return first;
  const listed = errors.slice(0, FAILURES_LISTED).map(({ message }) => `\n  ${message}`);
  const more = errors.length > FAILURES_LISTED ? `\n  and ${errors.length - FAILURES_LISTED} more` : "";
  const details = { ...first, cause: first.cause, errors };
  return new MillraceError(first.code, `${errors.length} tasks failed:${listed.join("")}${more}`, details);
}

/** The failures of tasks that no promise has yet brought to the program. */
export class UnobservedFailures {
  readonly #errors = new ChurnSet<MillraceError>();
  /** A task's promise may report a failure before its scope adds it here, so reported ones are remembered. */
  readonly #observed = new WeakSet<MillraceError>();

  add(error: MillraceError): void {
    if (!this.#observed.has(error)) this.#errors.add(error);
  }

  observe(error: MillraceError): void {
    this.#observed.add(error);
    this.#errors.delete(error);
  }

  /** A warning about those that are among `candidates`, if any are. They then count as observed. */
  takeWarning(candidates: Iterable<MillraceError> = this.#errors): { message: string; cause: Error } | undefined {
    const errors = [...candidates].filter((error) => this.#errors.delete(error));
    if (errors.length === 0) return undefined;
    const cause = combined(errors);
    return {
      message: `${cause.message}\nNothing awaited wait() or the task's done, which would have rejected.`,
      cause,
    };
  }
}

const watched = new Set<UnobservedFailures>();

function warnAtExit(): void {
  for (const failures of watched) {
    const warning = failures.takeWarning();
    // `emitWarning` waits for the next tick, which never comes once the process is exiting.
    if (warning) process.emit("warning", Object.assign(new Error(warning.message), { name: "MillraceWarning" }));
  }
}

/** Warns of them if the process exits before the returned function is called. */
export function watchUntilExit(failures: UnobservedFailures): () => void {
  // This listener must run first, because the exit hook that gives up on a busy GPU ends the process at once.
  if (watched.size === 0) process.prependListener("exit", warnAtExit);
  watched.add(failures);
  return () => {
    watched.delete(failures);
    if (watched.size === 0) process.off("exit", warnAtExit);
  };
}
