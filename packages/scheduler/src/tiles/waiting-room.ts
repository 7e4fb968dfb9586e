import { Queue } from "@millrace/base";
import type { Device } from "../core/device.js";
import type { Graph } from "../graph/graph.js";
import type { Task } from "../graph/task.js";
import { RETIRED } from "../graph/task-state.js";

/** The share of a device's budget that one scope's halo tiles may take while they wait for their tasks. */
const SHARE_AHEAD = 1 / 4;
/** However small the budget, this many may be put together ahead, so that copies overlap with kernels. */
const LEAST_AHEAD = 2;

/**
 * One scope's tasks that have yet to read their halo tiles. Copies need no device, and would otherwise run so far ahead of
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

/** By graph first, because all runtimes share the identity of the outermost scope. */
const waitingRooms = new WeakMap<Graph, WeakMap<object, WaitingRoom>>();

export function waitingRoomOf(graph: Graph, scope: object): WaitingRoom {
  let rooms = waitingRooms.get(graph);
  if (!rooms) waitingRooms.set(graph, (rooms = new WeakMap()));
  let room = rooms.get(scope);
  if (!room) rooms.set(scope, (room = new WaitingRoom()));
  return room;
}
