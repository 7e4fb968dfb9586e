import { invalid } from "@millrace/base";
import { READ, WRITE } from "@millrace/memory";
import type { Operand, Work } from "@millrace/scheduler";
import type { DefinedKernel } from "../kernel/defined-kernel.js";
import type { TaskOptions } from "../types/task.js";
import { shareMemory } from "./overlap.js";
import type { Replay } from "./replay.js";
import { readOnlyError } from "./task-rules.js";

/** One call of a kernel's `expand`, as the scope that it is given sees it. */
export interface Expansion {
  readonly kernel: DefinedKernel;
  /** By slot, with a hole for each optional one that was left out. */
  readonly operands: readonly Operand[];
  /** The id that the program gave the recursive task. */
  readonly id: string | undefined;
  /** The call that submitted the recursive task. */
  readonly outer: Expansion | undefined;
  /** Set if the kernel has `replay`. */
  readonly replay: Replay | undefined;
  /** How many children have been named by a number. */
  numbered: number;
  hasReturned: boolean;
}

/** The children of a named task carry its name in front of theirs, so that an error leads back to it. */
export function namedAsChild(expansion: Expansion, options: TaskOptions | undefined): TaskOptions {
  return { ...options, id: `${expansion.id}/${options?.id ?? expansion.numbered++}` };
}

/** Throws if a task would change a read-only buffer, or what one of its ancestors declares that it only reads. */
export function checkWritable(
  parent: Expansion | undefined,
  { name, modes }: Work,
  operands: readonly Operand[],
): void {
  for (let slot = 0; slot < operands.length; slot++) {
    if (!(modes[slot] & WRITE) || !operands[slot]) continue;
    if (operands[slot].isReadOnly) throw readOnlyError(name, operands[slot]);
    if (parent !== undefined && isReadOnly(parent, operands[slot])) {
      throw invalid(`${name} would change "${operands[slot].name}", which its parent task declares as read`);
    }
  }
}

function isReadOnly({ kernel: { modes }, operands, outer }: Expansion, operand: Operand): boolean {
  for (let slot = 0; slot < operands.length; slot++) {
    if (modes[slot] === READ && operands[slot] && shareMemory(operand, operands[slot])) return true;
  }
  return outer !== undefined && isReadOnly(outer, operand);
}
