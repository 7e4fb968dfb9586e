import type { PolicyMachine } from "./policy.js";

/** A plan is stale once this share of the tasks that it covered have come or gone. */
const TURNOVER = 0.25;
/** Replanning for new costs may visit `perTask` tasks for each one submitted or finished, and `spare` more in all. */
const VISITS = { perTask: 4, spare: 50_000 };

/** Says when to plan again, so that all the planning takes time in proportion to the number of tasks. */
export class Replanning {
  #size = 0;
  #changes = 0;
  #visits = 0;
  #costsVersion: number;
  #submittedCount = 0;

  constructor(private readonly machine: PolicyMachine) {
    this.#costsVersion = machine.costsVersion;
  }

  get hasNewCosts(): boolean {
    return this.machine.costsVersion !== this.#costsVersion;
  }

  get hasNewTasks(): boolean {
    return this.machine.submittedCount !== this.#submittedCount;
  }

  get hasTurnedOver(): boolean {
    return this.#changesSoFar() - this.#changes > TURNOVER * this.#size;
  }

  get isAffordable(): boolean {
    return this.#visits <= VISITS.spare + VISITS.perTask * this.#changesSoFar();
  }

  notePlanned(): void {
    const { machine } = this;
    if (!this.hasTurnedOver) this.#visits += machine.unfinishedCount;
    this.#size = machine.unfinishedCount;
    this.#changes = this.#changesSoFar();
    this.#costsVersion = machine.costsVersion;
    this.#submittedCount = machine.submittedCount;
  }

  /** Each task counts when it is submitted, and again when it finishes. */
  #changesSoFar(): number {
    return 2 * this.machine.submittedCount - this.machine.unfinishedCount;
  }
}
