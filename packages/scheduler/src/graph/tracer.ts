import type { Transfer } from "@millrace/memory";
import type { Operand } from "./operand.js";
import type { Prerequisite, Task } from "./task.js";

/** Time that a device spends before it can run a kernel: on the kernel's code, or on a thread to run it. */
export type Preparation = "compiling" | "starting";

/** Is told all that enters and leaves the core, the runtime's own steps included. It must not call back into the core. */
export interface Tracer {
  /** `after` are the tasks that it must wait for whatever its operands, some of which may have retired. */
  added(task: Task, after: readonly (Task | undefined)[] | undefined): void;
  disposed(operand: Operand): void;
  launched(task: Task): void;
  /** The task still has its job, if it had one. */
  settled(task: Task): void;
  requested(transfer: Transfer): void;
  transferred(transfer: Transfer, startedAt: number, endedAt: number): void;
  prepared(deviceIndex: number, preparation: Preparation, startedAt: number, endedAt: number): void;
  pumpStarted(): void;
  pumpEnded(): void;
  /**
   * The program waits for something or, without `awaited`, for all its work or for room for more. With `isCallback` it has
   * only asked to be told, and may go on meanwhile. Returns what to call when the wait is over.
   */
  waiting(awaited: Prerequisite | undefined, isCallback: boolean): () => void;
}
