/** After finding nothing to steal among some tasks, thieves skip them for this long, unless they grow by this factor. */
const RETRY = { ms: 10, growth: 1.25 };

/** Idle devices look for a task to steal after every event. This spares them a search that has just failed. */
export class StealBackOff {
  #until = 0;
  #tasks = 0;

  start(now: number, tasks: number): void {
    this.#until = now + RETRY.ms;
    this.#tasks = tasks;
  }

  holds(now: number, tasks: number): boolean {
    return now < this.#until && tasks <= RETRY.growth * this.#tasks;
  }
}
