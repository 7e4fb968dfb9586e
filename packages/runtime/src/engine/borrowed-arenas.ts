import { type Arena, newArena } from "@millrace/memory";

/**
 * Callers' shared memory that threads have been told of. Each SharedArrayBuffer is one arena, however often it is lent.
 */
export class BorrowedArenas {
  readonly #borrowed = new Map<SharedArrayBuffer, { readonly arena: Arena; count: number }>();

  constructor(private readonly forget: (arena: Arena) => void) {}

  borrow(buffer: SharedArrayBuffer): { arena: Arena; release(): void } {
    const entry = this.#borrowed.get(buffer) ?? { arena: newArena(buffer), count: 0 };
    this.#borrowed.set(buffer, entry);
    entry.count++;
    return {
      arena: entry.arena,
      release: () => {
        if (--entry.count > 0) return;
        this.#borrowed.delete(buffer);
        this.forget(entry.arena);
      },
    };
  }
}
