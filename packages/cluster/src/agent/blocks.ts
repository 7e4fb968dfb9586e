import { ChurnMap, messageOf, MillraceError } from "@millrace/base";
import { DataHandle, type Endpoint, Replica, type Space } from "@millrace/memory";
import type { AllocateCommand, End } from "../protocol.js";

/**
 * The blocks that the driver has asked for, by its ids. The driver keeps the budgets and decides what each block holds.
 * Here a block is a replica that stays pinned until it is freed, of a handle that only says what it looks like.
 */
export class Blocks {
  /** An error stands for a block that the system has refused. */
  readonly #blocks = new ChurnMap<number, Replica | MillraceError>();
  readonly #ids = new WeakMap<Replica, number>();

  constructor(private readonly spaces: readonly Space[]) {}

  /** False if the system refuses. */
  allocate({ block, space: index, size, name, elementType, shape }: AllocateCommand): boolean {
    const space = this.spaces[index];
    try {
      const replica = Replica.allocate(new DataHandle(name, elementType, shape), space, size);
      replica.pin();
      this.#blocks.set(block, replica);
      this.#ids.set(replica, block);
      return true;
    } catch (cause) {
      const [code, what] = space.traits.isFiles
        ? (["SPILL_FAILED", "spill"] as const)
        : (["OUT_OF_MEMORY", "allocate"] as const);
      this.#blocks.set(block, new MillraceError(code, `cannot ${what}: ${messageOf(cause)}`));
      return false;
    }
  }

  free(block: number, isReusable: boolean): void {
    const replica = this.#blocks.get(block);
    this.#blocks.delete(block);
    if (!(replica instanceof Replica)) return;
    if (!isReusable) replica.moveTo("broken");
    replica.unpin();
  }

  /** Gives the host's memory back. Nothing may be using it. */
  freeHostMemory(): void {
    for (const block of this.#blocks.keys()) {
      const replica = this.#blocks.get(block);
      if (replica instanceof Replica && replica.space.traits.isAddressable) this.free(block, true);
    }
    this.spaces[0].trim();
  }

  idOf(replica: Replica): number | undefined {
    return this.#ids.get(replica);
  }

  /** Throws the reason if the block was refused. */
  replicaOf(block: number): Replica {
    const replica = this.#blocks.get(block);
    if (replica instanceof Replica) return replica;
    throw replica ?? new Error(`the driver named block ${block}, which it has not allocated`);
  }

  endpointOf({ space, store, extent, start }: End): Endpoint {
    const replica = store.kind === "fill" ? undefined : this.replicaOf(store.id);
    return { space: this.spaces[space], region: { store: replica?.store ?? store, extent, start }, replica };
  }
}
