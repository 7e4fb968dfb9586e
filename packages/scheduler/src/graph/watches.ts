import { type BoxEntry, BoxIndex } from "@millrace/base";
import type { DataHandle } from "@millrace/memory";

/** Tells whether a handle's elements may have changed, as of the last submitted task. */
export interface Watch {
  /** False once a task that writes any of them has been submitted, or the watch has been ended. */
  readonly isIntact: boolean;
  end(): void;
}

/** The intact watches on one root and its tiles, indexed by where they lie. The first write to a watch ends it. */
export class Watches {
  readonly #index = new BoxIndex<{ readonly handle: DataHandle; readonly watch: Watch }>();

  constructor(private readonly onEmpty: () => void) {}

  add(handle: DataHandle): Watch {
    const watch = {
      isIntact: true,
      end: (): void => {
        if (!watch.isIntact) return;
        watch.isIntact = false;
        this.#index.delete(entry);
        if (this.#index.isEmpty) this.onEmpty();
      },
    };
    const entry: BoxEntry<{ handle: DataHandle; watch: Watch }> = this.#index.add(handle.box, { handle, watch });
    return watch;
  }

  noteWrite(written: DataHandle): void {
    for (const { value } of this.#index.overlapping(written.box)) if (written.meets(value.handle)) value.watch.end();
  }
}
