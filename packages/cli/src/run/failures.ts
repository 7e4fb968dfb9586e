import { messageOf } from "@millrace/base";
import { type ErrorCode, MillraceError } from "@millrace/library";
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

function causesOf(error: unknown): unknown[] {
  return error instanceof MillraceError && "cause" in error ? [error, ...causesOf(error.cause)] : [error];
}

function hasCode(error: unknown, codes: readonly ErrorCode[]): error is MillraceError {
  return error instanceof MillraceError && codes.includes(error.code);
}

/** The stack frames in the kernel's own code, without those of the worker that called it. */
function kernelFrames(error: MillraceError): string[] {
  const thrown = causesOf(error).at(-1);
  const lines = thrown instanceof Error && !(thrown instanceof MillraceError) ? (thrown.stack?.split("\n") ?? []) : [];
  const frames = lines.filter((line) => /^\s+at /.test(line)).map((line) => line.trim());
  const own = frames.findIndex((frame) => /node:internal|(?:packages|millrace)\/.*dist\/|millrace\/dist\//.test(frame));
  return frames.slice(0, Math.min(MAX_FRAMES, own < 0 ? Infinity : own));
}

/** What went wrong in a run, each root cause once. */
export class Failures {
  readonly #errors = new Map<string, MillraceError | InputError>();
  #shown = 0;

  add(error: unknown): void {
    if (error instanceof MillraceError && error.errors) {
      for (const each of error.errors) this.add(each);
      return;
    }
    const causes = causesOf(error);
    const root =
      causes.findLast((cause) => hasCode(cause, ["FILE_INVALID"])) ??
      causes.find((cause) => !hasCode(cause, CONSEQUENCES));
    if (!(root instanceof MillraceError || root instanceof InputError)) {
      if (root === error) throw error;
      return;
    }
    // Every task that needs a bad file fails with the same message after its own name, so the key omits the name.
    const key = hasCode(root, ["FILE_INVALID"]) ? root.message.replace(/^.*?(?=cannot read )/, "") : root.message;
    if (!this.#errors.has(key)) this.#errors.set(key, root);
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
      else complain([error.message, ...(error.code === "KERNEL_FAILED" ? kernelFrames(error) : [])].join("\n"));
    }
    if (errors.length > MAX_SHOWN) note(`... and ${plural(errors.length - MAX_SHOWN, "more error")}; --json lists all`);
  }
}
