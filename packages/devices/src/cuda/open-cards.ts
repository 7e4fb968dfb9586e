import { messageOf, MillraceError } from "@millrace/base";
import type { LinkGraph } from "@millrace/memory";
import type { GpuChoice, GpuOptions } from "../gpu/gpu-executor.js";
import { ThreadClient, type ThreadOptions } from "../gpu/thread-client.js";
import type { AdapterInfo } from "../adapters/adapter-info.js";
import { CudaExecutor } from "./cuda-executor.js";
import { EARLY_READ_BYTES } from "./early-reads.js";
import type { PinnedMemory } from "./pinned-memory.js";
import { takeCudaThread } from "./start-thread.js";

export interface CudaThreadOptions extends ThreadOptions {
  readonly adapters: readonly AdapterInfo[];
  /** For each adapter, the memory of its `EarlyReads`. */
  readonly earlyReads: readonly SharedArrayBuffer[];
}

/** `place` counts the cards that did open. `peers` are the places of those whose memory it can copy from directly. */
export type OpenedCard = { readonly place: number; readonly peers: readonly number[] } | { readonly problem: string };

/** Cards that are open on one thread, and are waiting to be made into executors. */
export class CudaCards {
  readonly #executors = new Map<number, { readonly executor: CudaExecutor; readonly peers: readonly number[] }>();

  static async open(adapters: readonly AdapterInfo[], options: GpuOptions, pinned: PinnedMemory): Promise<CudaCards> {
    const earlyReads = adapters.map(() => new SharedArrayBuffer(EARLY_READ_BYTES));
    const threadOptions: CudaThreadOptions = { ...options.thread, adapters, earlyReads };
    const worker = await takeCudaThread(adapters.flatMap(({ card }) => card ?? []));
    const thread = new ThreadClient<OpenedCard[]>(worker, threadOptions, adapters.length);
    const opened = await thread
      .opened("CUDA")
      .catch((error: unknown) => adapters.map(() => ({ problem: messageOf((error as Error).cause) })));
    return new CudaCards(thread, opened, earlyReads, options, pinned);
  }

  private constructor(
    private readonly thread: ThreadClient,
    private readonly opened: readonly OpenedCard[],
    private readonly earlyReads: readonly SharedArrayBuffer[],
    private readonly options: GpuOptions,
    private readonly pinned: PinnedMemory,
  ) {}

  /** The executor for the adapter at this index of those that `open` was given. Throws if that did not open. */
  executor(index: number, choice: GpuChoice, topology: LinkGraph): CudaExecutor {
    const card = this.opened[index];
    if ("problem" in card) throw new MillraceError("NO_DEVICE", `cannot open ${choice.adapter.name}: ${card.problem}`);
    const { thread, options, pinned } = this;
    const executor = new CudaExecutor(
      thread,
      thread.connections[index],
      this.earlyReads[index],
      choice,
      options,
      pinned,
      topology,
    );
    for (const [place, other] of this.#executors) {
      if (card.peers.includes(place)) executor.linkFrom(other.executor, place, topology);
      if (other.peers.includes(card.place)) other.executor.linkFrom(executor, card.place, topology);
    }
    this.#executors.set(card.place, { executor, peers: card.peers });
    return executor;
  }

  close(): Promise<void> {
    return this.thread.close();
  }
}
