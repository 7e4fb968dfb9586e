import type { GpuLaunch } from "@millrace/devices";
import type { Transfer } from "@millrace/memory";
import type { Lane } from "./device.js";
import type { Flight } from "./task.js";

/**
 * The commands that the core gives. None may call back into the core: what comes of them is reported later, through
 * `Core.finished` and `Core.transferred`, and followed by `Core.pump`.
 */
export interface Machine {
  /** If it can relay transfers (see `Place.filledBy`), the size above which that gains anything. */
  readonly relayAboveBytes?: number;
  /**
   * A lane runs its flights in order and reports them in order. After one that is not `done`, it runs none that
   * depends on it. On a GPU, `gpu` is given, and replicas may still be arriving: the flight waits for them, and is
   * `returned` if one fails. A flight that was `Core.abandoned` has left its lane, and is reported at any later time.
   */
  launch(flight: Flight, lane: Lane, gpu?: GpuLaunch): void;
  /** Takes back the lane's unstarted flights, if it can, and says how many. They are its newest, and are not reported. */
  recall(lane: Lane): number;
  transfer(transfer: Transfer): void;
}
