import { type AgentStatus, stateOf } from "../control/roll-call.js";
import { VERSION } from "../protocol.js";

/** A task that kills its agent would otherwise go on for ever where agents are restarted by themselves. */
const MOST_LOSSES_OF_A_NAME = 3;
/** An agent that has not answered a roll call for this long is taken to have gone. */
const FRESH_MS = 2000;

/** The agents that have answered a roll call, and which of them to hire. */
export class Roster {
  /** These three are by instance. */
  readonly #seen = new Map<string, { readonly status: AgentStatus; readonly at: number }>();
  readonly #hired = new Map<string, AgentStatus>();
  /** An agent that has been given up is never hired again, so that one with a lasting fault cannot come and go. */
  readonly #fenced = new Map<string, { readonly name: string; readonly reason: string }>();

  constructor(
    private readonly wanted: number,
    private readonly now: () => number,
  ) {}

  noteSeen(status: AgentStatus): void {
    this.#seen.set(status.instance, { status, at: this.now() });
  }

  /**
   * Marks the agents to hire now, and returns them. A driver that is starting takes none until enough are free, so that two
   * drivers do not each hold some of what both need.
   */
  choose(isStarting: boolean): AgentStatus[] {
    const free = new Map(this.#present.flatMap((status) => (this.#obstacleOf(status) ? [] : [[status.name, status]])));
    if (isStarting && free.size + this.#hired.size < this.wanted) return [];
    for (const status of free.values()) this.#hired.set(status.instance, status);
    return [...free.values()];
  }

  statusOf(instance: string): AgentStatus {
    return this.#hired.get(instance) as AgentStatus;
  }

  /** With a `reason`, for good. */
  release(instance: string, reason?: string): void {
    if (reason !== undefined) this.#fenced.set(instance, { name: this.statusOf(instance).name, reason });
    this.#hired.delete(instance);
    this.#seen.delete(instance);
  }

  /** A clause for each agent that cannot be hired. */
  get obstacles(): string[] {
    const idle = this.#present.filter(({ instance }) => !this.#hired.has(instance) && !this.#fenced.has(instance));
    const clauses = idle.flatMap((status) => this.#obstacleOf(status) ?? []);
    return [...clauses, ...[...this.#fenced.values()].map(({ name, reason }) => `${name} was given up: ${reason}`)];
  }

  /** The names of those that are hired or could be. */
  get available(): string[] {
    const free = this.#present.filter((status) => !this.#obstacleOf(status));
    return [...new Set([...this.#hired.values(), ...free].map(({ name }) => name))];
  }

  get #present(): AgentStatus[] {
    for (const [instance, { at }] of this.#seen) if (this.now() - at > FRESH_MS) this.#seen.delete(instance);
    return [...this.#seen.values()].map(({ status }) => status);
  }

  #obstacleOf(status: AgentStatus): string | undefined {
    const { instance, name, version } = status;
    const state = stateOf(status);
    if (state === "other version") return `${name} is of another version: it has ${version}, and the driver ${VERSION}`;
    if (state === "busy") return `${name} is busy with another job`;
    if ([...this.#hired.values()].some((other) => other.name === name)) return `two agents are called ${name}`;
    const losses = [...this.#fenced.values()].filter((other) => other.name === name).length;
    return this.#fenced.has(instance) || losses >= MOST_LOSSES_OF_A_NAME ? `${name} was lost too often` : undefined;
  }
}
