import type { MillraceError } from "@millrace/base";
import { type Attempt, isPending, placeOf, type Replica, supersede, WAIT, WRITE } from "@millrace/memory";
import type { Core } from "./core.js";
import { bytesOf, Operand } from "./operand.js";
import type { Flight } from "./task.js";

/**
 * With `hostCopies`, a GPU task is not committed until its results are on the host too. They go into new blocks, so
 * that if the GPU is lost halfway the task's inputs are still whole, and it can run again.
 */
export class HostCopies {
  /** Finished flights that wait for room on the host. */
  blocked: Flight[] = [];

  constructor(private readonly core: Core) {}

  advance(): void {
    if (this.blocked.length === 0) return;
    const { blocked } = this;
    this.blocked = [];
    for (const flight of blocked) this.secure(flight);
  }

  secure(flight: Flight): void {
    const { lifecycle, residency } = this.core;
    const { task, data, held } = flight;
    if (flight.device.lost) return lifecycle.putBack(task);
    const slots = [...data.keys()].filter(
      (slot) => task.work.modes[slot] & WRITE && flight.program.slots[slot].use !== "scratch",
    );
    const blocks = this.#allocate(slots.map((slot) => data[slot]));
    if (blocks === WAIT) return void this.blocked.push(flight);
    if (isPending(blocks)) return lifecycle.fail(task, blocks);

    let unfinished = slots.length;
    let failure: MillraceError | undefined;
    const conclude = (): void => {
      if (failure || flight.device.lost) {
        for (const block of blocks) supersede(block.datum);
        if (failure && failure.code !== "DEVICE_LOST") lifecycle.fail(task, failure);
        else lifecycle.putBack(task);
      } else lifecycle.succeed(task, () => slots.forEach((slot, at) => (data[slot].home = blocks[at].datum)));
    };
    for (const [at, slot] of slots.entries()) {
      residency.transfers.copy(
        data[slot],
        placeOf(held[slot]),
        placeOf(blocks[at]),
        data[slot].shape,
        task.index,
        (error) => {
          failure ??= error;
          blocks[at].state = "valid";
          if (--unfinished === 0) conclude();
        },
      );
      blocks[at].space.unpin(blocks[at]);
    }
    if (slots.length === 0) conclude();
  }

  /** Pinned blocks for snapshots of all the operands, or for none. */
  #allocate(operands: readonly Operand[]): Attempt<Replica[]> {
    const { residency } = this.core;
    const { eviction, host } = residency;
    // Evicting for one block, only to find no room for the next, could undo another task's fetch again and again.
    // So room is made at once for all that the disk could not take, and those go first.
    const [forHost, forEither]: Operand[][] = [[], []];
    for (const operand of operands) {
      (eviction.diskHasRoom(bytesOf(forEither) + operand.bytes) ? forEither : forHost).push(operand);
    }
    if (operands.length > 1 && eviction.makeRoom(host, bytesOf(forHost)) !== "now") return WAIT;
    const blocks = new Map<Operand, Replica>();
    for (const operand of [...forHost, ...forEither]) {
      const block = residency.blockToOverwrite(new Operand(operand.name, operand.type, operand.shape));
      if (isPending(block)) {
        for (const taken of blocks.values()) taken.space.unpin(taken);
        return block;
      }
      block.space.pin(block);
      blocks.set(operand, block);
    }
    return operands.map((operand) => blocks.get(operand) as Replica);
  }
}
