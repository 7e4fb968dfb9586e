import { Queue } from "@millrace/base";
import type { Device } from "../core/device.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { RETIRED } from "../graph/task-state.js";

/** The share of a device's budget that one buffer's halo tiles may take while they wait for their tasks. */
const SHARE_AHEAD = 1 / 4;
/** However small the budget, this many may be put together ahead, so that copies overlap with kernels. */
const LEAST_AHEAD = 2;

/**
 * The tasks that have yet to read one buffer's halo tiles. Copies need no device, and would otherwise run so far ahead of
 * those tasks that the tiles had to be spilled.
 */
class WaitingRoom {
  readonly #readers = new Queue<{ readonly task: Task; readonly bytes: number }>();
  #bytes = 0;

  /** Returns the earlier readers that must make room before this one's tile is put together. */
  enter(task: Task, bytes: number, devices: readonly Device[]): Task[] {
    const places = devices.filter((device) =>
      task.work.kernel ? device.isCandidateFor(task) : device.inProgramMemory,
    );
    const room = SHARE_AHEAD * Math.min(...places.map(({ budget }) => budget));
    const readers = this.#readers;
    const leaving: Task[] = [];
    readers.push({ task, bytes });
    this.#bytes += bytes;
    for (let first; (first = readers.first) && first.task !== task; readers.shift()) {
      if (first.task.state !== RETIRED && (this.#bytes <= room || readers.length <= LEAST_AHEAD)) break;
      leaving.push(first.task);
      this.#bytes -= first.bytes;
    }
    return leaving;
  }
}

const waitingRooms = new WeakMap<Operand, WaitingRoom>();

export function waitingRoomOf(root: Operand): WaitingRoom {
  let room = waitingRooms.get(root);
  if (!room) waitingRooms.set(root, (room = new WaitingRoom()));
  return room;
}
