import type { DataHandle, Space } from "@millrace/memory";
import type { CostModel, Device, Task } from "@millrace/scheduler";

/** A cost model that is right from the start, and has nothing to learn. */
export abstract class KnownCosts implements CostModel {
  readonly version = 0;

  abstract runMs(task: Task, device: Device): number;
  abstract transferMs(bytes: number, from: Space, to: Space, handle?: DataHandle): number;

  launchMs({ traits }: Device): number {
    return traits.launchMs;
  }

  isMeasured(): boolean {
    return true;
  }

  isRisky(): boolean {
    return false;
  }

  wantsSample(): boolean {
    return false;
  }

  recordRun(): void {}

  recordTransfer(): void {}
}
