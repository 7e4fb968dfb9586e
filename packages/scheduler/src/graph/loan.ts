import type { Store } from "@millrace/memory";
import type { Operand } from "./operand.js";

/**
 * A user's array or file that a buffer lives in. The runtime may touch it from the buffer's creation until the loan is
 * returned, by a step that disposing the buffer submits. That step belongs to the buffer's scope, and waits for all
 * that could still touch it: tasks, gathers, transfers, and recomputations, which it wakes.
 */
export interface Loan {
  /** The borrowed array. Other buffers may borrow the same one. */
  readonly array?: ArrayBufferView;
  /** The file that the buffer was loaded from, which was its first origin. */
  readonly file?: Store;
  /** Called when the loan is returned. It must not call back into the core. */
  onReturned(): void;
}

const loans = new WeakMap<Operand, Loan>();

export function setLoan(root: Operand, loan: Loan): void {
  loans.set(root, loan);
}

/** The loan that the operand lives in. A tile lives in its root's. */
export function loanOf(operand: Operand): Loan | undefined {
  return loans.get(operand.root ?? operand);
}
