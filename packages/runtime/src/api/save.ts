import { messageOf, MillraceError } from "@millrace/base";
import { SMALLEST_MAPPED_BYTES } from "@millrace/devices";
import type { Store } from "@millrace/memory";
import { DETACH, exportTasks, loanOf, type Operand, type Work } from "@millrace/scheduler";
import type { Draft } from "./file-system.js";
import type { FileUses, Reader } from "./file-uses.js";

/** Runs a step as part of the saving scope's work. */
export type RunStep = (work: Work, operand: Operand) => Promise<void>;

/** Like `Promise.all`, but it rejects only when none is left running. */
export async function allOver(work: readonly (Promise<unknown> | undefined)[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}

/** A system error's message without the draft's path at its end, which would mean nothing to the caller. */
export function reasonOf(cause: unknown): string {
  return messageOf(cause).replace(/, \w+ '.*\.millrace-.*$/s, "");
}

/**
 * Writes a draft, has the old file's buffers let go of it, and only then replaces it. If any of that fails, the file
 * and its buffers are as they were. The value takes its place in the submission order before this returns.
 */
export function save(
  files: FileUses,
  operand: Operand,
  path: string,
  run: RunStep,
  subject = `cannot save "${operand.name}" as ${path}`,
): Promise<void> {
  const unwritable = (cause: unknown, more = ""): MillraceError =>
    new MillraceError("IO_FAILED", `${subject}: ${reasonOf(cause)}${more}`, { cause });

  let draft: Draft | undefined;
  function begin(): Store | MillraceError {
    try {
      return (draft ??= files.system.draft(path, operand.type, operand.shape)).store;
    } catch (cause) {
      return unwritable(cause);
    }
  }

  async function write(): Promise<void> {
    // A large draft's room is allocated while its value is computed. Saves that queue up must not all take theirs at once.
    if (operand.bytes >= SMALLEST_MAPPED_BYTES && !files.isSaving) begin();
    try {
      await allOver(exportTasks("save", operand, begin).map((part) => run(part.work, part.operand)));
    } catch (error) {
      throw error instanceof MillraceError && error.code === "SPILL_FAILED" ? unwritable(error.cause ?? error) : error;
    }
  }

  /**
   * A disposed buffer that is still in the file needs no room for a copy: it is enough to let its last tasks finish.
   */
  async function detachReader({ operand: reader, returned }: Reader): Promise<void> {
    if (reader.disposed && reader.origin === loanOf(reader)?.file) return returned;
    await run(DETACH, reader).catch((cause: MillraceError) => {
      if (cause.code === "CANCELLED") throw cause;
      // A buffer that cannot be read has no value to lose.
      if (cause.code === "FILE_INVALID") return;
      const message = `${subject}: "${reader.name}" was loaded from it, is not disposed, and cannot take its value out`;
      throw new MillraceError(cause.code, `${message}: ${cause.message.replace(/^task \S+ failed: /, "")}`, { cause });
    });
  }

  return files.replace(path, async (earlier) => {
    try {
      await allOver([earlier, write()]);
      await allOver(files.readersOf(path).map(detachReader));
      const failure = await draft?.publish();
      if (failure)
        throw unwritable(failure.cause, failure.keptAs && `. The finished file is kept as ${failure.keptAs}`);
    } finally {
      draft?.remove();
    }
  });
}
