import type { MillraceError } from "@millrace/base";
import {
  type Arena,
  DiskPool,
  HostPool,
  type HostSpec,
  type Span,
  type SpaceSpec,
  type Transfer,
} from "@millrace/memory";
import type { Clock } from "../clock.js";
import type { Doorbell } from "../doorbell.js";
import type { CopyThreads } from "./copy-threads.js";
import { HostCopier } from "./host-copier.js";
import { advise, canAdvise } from "./libc.js";

const ARENA_BYTES = { least: 2 ** 16, most: 2 ** 26 };
const SMALLEST_PAGE_BYTES = 4096;

export interface LocalHostOptions {
  readonly memoryBudget: number;
  readonly spill: { readonly dir?: string; readonly limit: number };
  readonly copyThreads: CopyThreads;
  readonly doorbell: Doorbell;
  readonly now: Clock;
  /** An arena has been given back, so every thread that has seen it should forget it. */
  onArenaReleased(arena: Arena): void;
  /** Whether an arena's pages may be given back to the system now. If not, `later` is called once they may. */
  mayDiscard(arena: Arena, later: () => void): boolean;
}

/** This process's memory and its spill folder, and the transfers that stay within them. */
export class LocalHost implements HostSpec {
  readonly memory: SpaceSpec;
  readonly disk: SpaceSpec;
  readonly copier: HostCopier;
  readonly #diskPool: DiskPool;
  /** Reports of finished transfers, which wait for `poll`. */
  #reports: (() => void)[] = [];

  constructor(private readonly options: LocalHostOptions) {
    const { memoryBudget, spill } = options;
    const pool: HostPool = new HostPool(Math.min(ARENA_BYTES.most, Math.max(ARENA_BYTES.least, memoryBudget)), {
      created: ({ buffer }) => advise(buffer, "huge"),
      released(arena): void {
        const discard = (): void => advise(arena.buffer, "discard");
        if (options.mayDiscard(arena, discard)) discard();
        options.onArenaReleased(arena);
      },
      discard: canAdvise() ? discardIfAllowed : undefined,
    });
    function discardIfAllowed(hole: Span): boolean {
      const { cached } = hole;
      // The hole may be in use again by the time that its arena allows this, so the pool then chooses afresh.
      const isAllowed = options.mayDiscard(hole.arena, () => pool.trim(Math.max(0, pool.cached - cached)));
      if (isAllowed) discardHole(hole);
      return isAllowed;
    }
    this.memory = { id: "host", pool, budget: memoryBudget };
    this.#diskPool = new DiskPool(spill.dir);
    this.disk = { id: "disk", pool: this.#diskPool, budget: spill.limit };
    this.copier = new HostCopier(options.copyThreads);
  }

  readonly copy = (transfer: Transfer): void => {
    const { now, doorbell } = this.options;
    const startedAt = now();
    const finish = (error?: MillraceError): void => {
      const endedAt = now();
      this.#reports.push(() => transfer.finish(error, startedAt, endedAt));
      doorbell.ring();
    };
    const copying = this.copier.start(transfer);
    if (copying) void copying.then(finish);
    else finish();
  };

  /** Reports the transfers that have finished. True if any had. */
  poll(): boolean {
    const reports = this.#reports;
    if (reports.length === 0) return false;
    this.#reports = [];
    for (const report of reports) report();
    return true;
  }

  /** Removes the spill folder. */
  close(): void {
    this.#diskPool.close();
  }
}

function discardHole({ arena: { buffer }, offset, size }: Span): void {
  if (size < SMALLEST_PAGE_BYTES) return;
  // Linux would otherwise fill the hole again in the background, to make huge pages of what is left.
  advise(buffer, "notHuge");
  advise(buffer, "discard", offset, size);
}
