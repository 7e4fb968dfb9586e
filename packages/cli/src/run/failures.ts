import { failureReason, kernelFrames, messageOf } from "@millrace/base";
import { type ErrorCode, MillraceError, type Runtime } from "@millrace/library";
import { EXIT } from "../exit-status.js";
import { plural } from "../graph/wording.js";
import { InputError } from "../input-error.js";
import { complain, note, showInputError } from "../terminal/messages.js";

const MAX_SHOWN = 10;
const MAX_FRAMES = 4;
/** Errors with these codes follow from another error or from Ctrl-C, so they are not reported themselves. */
const CONSEQUENCES: readonly ErrorCode[] = ["POISONED", "SKIPPED", "CANCELLED"];

export interface FailureReport {
  readonly code: ErrorCode;
  readonly message: string;
  readonly task?: string;
  readonly kernel?: string;
  readonly device?: string;
}

export interface SkipReport {
  readonly task: string;
  readonly kernel: string;
  /** The failure that it was skipped for, as an index into the errors. Absent if what it needed was cancelled. */
  readonly error?: number;
}

function causesOf(error: unknown): unknown[] {
  return error instanceof MillraceError && "cause" in error ? [error, ...causesOf(error.cause)] : [error];
}

function hasCode(error: unknown, codes: readonly ErrorCode[]): error is MillraceError {
  return error instanceof MillraceError && codes.includes(error.code);
}

/** The error to report for this one, if there is any but Ctrl-C behind it. */
function rootOf(error: unknown): unknown {
  const causes = causesOf(error);
  return (
    causes.findLast((cause) => hasCode(cause, ["FILE_INVALID"])) ??
    causes.find((cause) => !hasCode(cause, CONSEQUENCES))
  );
}

/** Every task that needs a bad file fails with the same message after its own name, so the key omits the name. */
function keyOf(root: Error): string {
  return hasCode(root, ["FILE_INVALID"]) ? root.message.replace(/^.*?(?=cannot read )/, "") : root.message;
}

/** What went wrong in a run, each root cause once. */
export class Failures {
  readonly #errors = new Map<string, MillraceError | InputError>();
  readonly #skipped: { task: string; kernel: string; cause: MillraceError | undefined }[] = [];
  #shown = 0;

  add(error: unknown): void {
    if (error instanceof MillraceError && error.errors) {
      for (const each of error.errors) this.add(each);
      return;
    }
    const root = rootOf(error);
    if (!(root instanceof MillraceError || root instanceof InputError)) {
      if (root === error) throw error;
      return;
    }
    if (!this.#errors.has(keyOf(root))) this.#errors.set(keyOf(root), root);
  }

  /** Starts to note the tasks that are skipped. Task events would slow every task, so it asks the scheduler itself. */
  async watchSkips(runtime: Runtime): Promise<void> {
    const { engineOf } = await import("@millrace/runtime/engine");
    engineOf(runtime)!.core.observers.skipped = ({ id, work, error }) =>
      void this.#skipped.push({ task: id, kernel: work.name, cause: error });
  }

  /** The tasks that were skipped since `watchSkips`, in that order. */
  get skipped(): SkipReport[] {
    const keys = [...this.#errors.keys()];
    const byKey = new Map(keys.map((key, index) => [key, index]));
    const byReason = new Map(keys.map((key, index) => [failureReason(key), index]));
    return this.#skipped.map(({ task, kernel, cause }) => {
      const root = rootOf(cause);
      const error = root instanceof Error ? (byKey.get(keyOf(root)) ?? byReason.get(root.message)) : undefined;
      return { task, kernel, error };
    });
  }

  get exitStatus(): number {
    const isBadInput = (error: unknown): boolean => error instanceof InputError || hasCode(error, ["FILE_INVALID"]);
    if ([...this.#errors.values()].some(isBadInput)) return EXIT.badInput;
    return this.#errors.size > 0 ? EXIT.taskFailed : EXIT.ok;
  }

  toJSON(): FailureReport[] {
    return [...this.#errors.values()].map((error) => {
      if (error instanceof InputError) {
        return { code: "INVALID_ARGUMENT", message: messageOf(error.problems[0]?.message ?? error) };
      }
      const { code, message, task, kernel, device } = error;
      return { code, message, task, kernel, device };
    });
  }

  /** Prints the errors that have been added since the last call. */
  show(): void {
    const errors = [...this.#errors.values()].slice(this.#shown);
    this.#shown = this.#errors.size;
    for (const error of errors.slice(0, MAX_SHOWN)) {
      if (error instanceof InputError) showInputError(error);
      else complain([error.message, ...kernelFrames(error).slice(0, MAX_FRAMES)].join("\n"));
    }
    if (errors.length > MAX_SHOWN) note(`... and ${plural(errors.length - MAX_SHOWN, "more error")}; --json lists all`);
  }
}
