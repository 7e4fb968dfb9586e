import { type AgentStatus, stateOf } from "../control/roll-call.js";
import { VERSION } from "../protocol.js";

/** A task that kills its agent would otherwise go on for ever where agents are restarted by themselves. */
const MOST_LOSSES_OF_A_NAME = 3;
/** An agent that has not answered a roll call for this long is taken to have gone. */
const FRESH_MS = 2000;
/** A driver that has given its agents back waits for a random time of up to this, so that another goes first. */
const PAUSE_MS = 1500;

/** The agents that have answered a roll call, and which of them to hire. */
export class Roster {
  /** These three are by instance. */
  readonly #seen = new Map<string, { readonly status: AgentStatus; readonly at: number }>();
  readonly #hired = new Map<string, AgentStatus>();
  /** An agent that has been given up is never hired again, so that one with a lasting fault cannot come and go. */
  readonly #fenced = new Map<string, { readonly name: string; readonly reason: string }>();
  #pausedUntil = 0;

  constructor(
    private readonly wanted: number,
    private readonly now: () => number,
  ) {}

  noteSeen(status: AgentStatus): void {
    this.#seen.set(status.instance, { status, at: this.now() });
  }

  /** Marks the agents to hire now, and returns them. A driver that is starting takes none until enough are free. */
  choose(isStarting: boolean): AgentStatus[] {
    if (isStarting && (!this.hasEnough || this.now() < this.#pausedUntil)) return [];
    const free = this.#free;
    for (const status of free) this.#hired.set(status.instance, status);
    return free;
  }

  pause(): void {
    this.#pausedUntil = this.now() + Math.random() * PAUSE_MS;
  }

  statusOf(instance: string): AgentStatus {
    return this.#hired.get(instance) as AgentStatus;
  }

  /** With a `fault`, for good. */
  release(instance: string, fault?: string): void {
    if (fault !== undefined) this.#fenced.set(instance, { name: this.statusOf(instance).name, reason: fault });
    this.#hired.delete(instance);
    this.#seen.delete(instance);
  }

  /** Whether enough agents are hired or could be. */
  get hasEnough(): boolean {
    return this.available.length >= this.wanted;
  }

  get available(): string[] {
    return [...this.#hired.values(), ...this.#free].map(({ name }) => name);
  }

  /** A clause for each agent that cannot be hired. */
  get obstacles(): string[] {
    const free = this.#free;
    const clauses = this.#candidates.flatMap((status) => {
      if (free.includes(status)) return [];
      const { name } = status;
      return (
        this.lastingObstacleOf(status) ??
        (status.isBusy ? `${name} is busy with another job` : `two agents are called ${name}`)
      );
    });
    return [...clauses, ...[...this.#fenced.values()].map(({ name, reason }) => `${name} was given up: ${reason}`)];
  }

  /** Why the agent will not be hired, however long it waits. */
  lastingObstacleOf(status: AgentStatus): string | undefined {
    const { name, version } = status;
    if (stateOf(status) === "other version")
      return `${name} is of another version: it has ${version}, and the driver ${VERSION}`;
    const losses = [...this.#fenced.values()].filter((other) => other.name === name).length;
    return losses >= MOST_LOSSES_OF_A_NAME ? `${name} has been lost ${losses} times in this job` : undefined;
  }

  get #candidates(): AgentStatus[] {
    for (const [instance, { at }] of this.#seen) if (this.now() - at > FRESH_MS) this.#seen.delete(instance);
    const seen = [...this.#seen.values()].map(({ status }) => status);
    return seen.filter(({ instance }) => !this.#hired.has(instance) && !this.#fenced.has(instance));
  }

  /** One for each name that is not taken. */
  get #free(): AgentStatus[] {
    const names = new Set([...this.#hired.values()].map(({ name }) => name));
    return this.#candidates.filter(
      (status) =>
        !status.isBusy && !this.lastingObstacleOf(status) && !names.has(status.name) && names.add(status.name),
    );
  }
}
