import type { PolicyDevice, PolicyMachine, PolicyTask } from "./policy.js";

/**
 * Shares one device's time among scopes, by start-time fair queueing. Each scope's next turn is due at a time on a
 * virtual clock, and each task that the scope starts delays that by the task's predicted time. A scope saves up no
 * turns while it is idle, and on its return it waits for at most one task of the scope that is running.
 */
export class FairShare {
  /** How many scopes are waiting in the device's queues. */
  #waiting = 0;
  #clock = 0;
  #latestMs = 0;
  readonly #dueAt = new WeakMap<object, number>();
  /** Until a second scope comes there is nothing to share, and no accounts are kept. */
  #onlyScope: object | undefined;
  #isShared = false;
  #startsSinceTurn = 0;

  constructor(
    readonly machine: PolicyMachine,
    private readonly device: PolicyDevice,
  ) {}

  /**
   * Whether the next task should be chosen as if there were no scopes. Taking turns leaves every scope half done, with
   * its temporary results in memory. So when memory is short, the more scopes wait, the rarer the turns become.
   */
  get isSuspended(): boolean {
    return this.#startsSinceTurn < this.#waiting - 2 && this.machine.isShortOfMemory(this.device);
  }

  dueAt(scope: object): number {
    return this.#dueAt.get(scope) ?? 0;
  }

  join(scope: object): void {
    this.#waiting++;
    this.#onlyScope ??= scope;
    if (!this.#isShared && scope !== this.#onlyScope) {
      this.#isShared = true;
      this.#latestMs = Number.MIN_VALUE;
      // The first scope has had the device to itself, so the newcomer goes first.
      this.#dueAt.set(this.#onlyScope, Number.MIN_VALUE);
    }
    this.resume(scope);
  }

  /** Sets the next turn of a scope that was idle and has tasks again. */
  resume(scope: object): void {
    if (!this.#isShared) return;
    this.#dueAt.set(scope, Math.min(Math.max(this.dueAt(scope), this.#clock), this.#clock + this.#latestMs));
  }

  leave(): void {
    this.#waiting--;
  }

  charge(task: PolicyTask): void {
    if (this.#isShared) this.#chargeShared(task);
  }

  #chargeShared(task: PolicyTask): void {
    const { machine, device } = this;
    const ms = (this.#latestMs = machine.runMs(task, device) + machine.launchMs(device));
    const dueAt = this.dueAt(task.scope);
    this.#dueAt.set(task.scope, Math.max(dueAt, this.#clock) + ms);
    if (this.isSuspended) return void this.#startsSinceTurn++;
    this.#startsSinceTurn = 0;
    // The clock always moves a little, or an endless stream of new scopes would starve the old ones.
    this.#clock = Math.max(dueAt, this.#clock + ms / (2 * this.#waiting));
  }
}

export function fairSharesOf(machine: PolicyMachine): FairShare[] {
  return machine.devices.map((device) => new FairShare(machine, device));
}
