import { type Arena, newArena } from "@millrace/memory";

/** Callers' shared memory that threads have been told of. Each SharedArrayBuffer is one arena, however often it is lent. */
export class BorrowedArenas {
  readonly #loans = new Map<SharedArrayBuffer, { readonly arena: Arena; count: number }>();

  constructor(private readonly forget: (arena: Arena) => void) {}

  borrow(buffer: SharedArrayBuffer): { arena: Arena; release(): void } {
    const loan = this.#loans.get(buffer) ?? { arena: newArena(buffer), count: 0 };
    this.#loans.set(buffer, loan);
    loan.count++;
    return {
      arena: loan.arena,
      release: () => {
        if (--loan.count > 0) return;
        this.#loans.delete(buffer);
        this.forget(loan.arena);
      },
    };
  }
}
