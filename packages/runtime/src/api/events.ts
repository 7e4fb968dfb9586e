import { checkOneOf, invalid, messageOf, show } from "@millrace/base";
import type { Transfer } from "@millrace/memory";
import { type Core, jobOf, type Task, type TaskOutcome } from "@millrace/scheduler";
import { EventEmitter } from "eventemitter3";
import type { RuntimeEvents, TaskEvent } from "../types/events.js";

type EventName = keyof RuntimeEvents;
type Listener<E extends EventName> = (payload: RuntimeEvents[E]) => void;

const EVENT_NAMES: readonly EventName[] = [
  "task",
  "dependency",
  "transfer",
  "memory",
  "deviceJoined",
  "deviceLost",
  "warning",
];

/**
 * Builds the events that someone listens to, and delivers them outside the core, where listeners may do as they like.
 */
export class Events {
  readonly #emitter = new EventEmitter<EventName>();
  #queued: { name: EventName; payload: unknown }[] = [];

  constructor(
    private readonly core: Pick<Core, "observers" | "graph" | "residency">,
    private readonly now: () => number,
  ) {
    core.observers.deviceJoined = ({ id }) => {
      this.#observe();
      this.#queue("deviceJoined", { device: id });
    };
    core.observers.deviceLost = ({ id }, error) => this.#queue("deviceLost", { device: id, error });
    core.observers.warning = (message, cause) => this.warn(message, cause);
  }

  on<E extends EventName>(name: E, listener: Listener<E>): () => void {
    checkOneOf(name, EVENT_NAMES, "the event");
    if (typeof listener !== "function") throw invalid(`a listener must be a function, not ${show(listener)}`);
    this.#emitter.on(name, listener);
    this.#observe();
    return () => this.off(name, listener);
  }

  off<E extends EventName>(name: E, listener: Listener<E>): void {
    this.#emitter.off(name, listener);
    this.#observe();
  }

  /** With no listener, it becomes a warning of the process. */
  warn(message: string, cause?: unknown): void {
    if (this.#emitter.listenerCount("warning") > 0) this.#queue("warning", { message, cause });
    else process.emitWarning(message, "MillraceWarning");
  }

  /** Delivers what is queued. It happens by itself in a microtask. */
  readonly flush = (): void => {
    const queued = this.#queued;
    this.#queued = [];
    for (const { name, payload } of queued) {
      for (const listener of this.#emitter.listeners(name)) {
        try {
          const result: unknown = listener(payload);
          if (result instanceof Promise) result.catch((error: unknown) => this.#listenerThrew(name, error));
        } catch (error) {
          this.#listenerThrew(name, error);
        }
      }
    }
  };

  #listenerThrew(name: EventName, error: unknown): void {
    const message = `a "${name}" listener threw: ${messageOf(error)}`;
    if (name === "warning") process.emitWarning(message, "MillraceWarning");
    else this.warn(message, error);
  }

  #queue<E extends EventName>(name: E, payload: RuntimeEvents[E]): void {
    if (this.#queued.push({ name, payload }) === 1) queueMicrotask(this.flush);
  }

  #observe(): void {
    const { observers, graph, residency } = this.core;
    const ifHeard = <F>(name: EventName, observer: F): F | undefined =>
      this.#emitter.listenerCount(name) > 0 ? observer : undefined;
    observers.task = ifHeard("task", (task: Task) => this.#queue("task", taskEvent(task, this.now)));
    graph.onEdge = ifHeard("dependency", (from: Task, to: Task) =>
      this.#queue("dependency", { from: from.index, to: to.index }),
    );
    observers.transfer = ifHeard(
      "transfer",
      ({ handle, source, target, bytes, task }: Transfer, startedAt: number, endedAt: number) => {
        if (source.region.store.kind === "fill") return;
        this.#queue("transfer", {
          buffer: handle.name,
          from: source.space.id,
          to: target.space.id,
          bytes,
          task,
          startedAt,
          endedAt,
        });
      },
    );
    for (const space of residency.topology.spaces.filter(({ traits }) => !traits.isFiles)) {
      space.onChange = ifHeard("memory", () => {
        this.#queue("memory", { space: space.id, inUse: space.inUse, budget: space.budget, at: this.now() });
      });
    }
  }
}

function taskEvent(task: Task, now: () => number): TaskEvent {
  const { index, id, work, error } = task;
  const job = jobOf(task);
  const facts = {
    index,
    id,
    kernel: work.name,
    status: task.outcome as TaskOutcome,
    ...(error && (task.outcome === "failed" ? { error } : { cause: error })),
  };
  if (job === undefined || Number.isNaN(job.startedAt)) {
    const at = now();
    return { ...facts, enteredAt: at, startedAt: at, endedAt: at };
  }
  const { device, lane, enteredAt, endedAt } = job;
  return {
    ...facts,
    device: device.id,
    worker: lane?.index,
    enteredAt,
    startedAt: Math.max(enteredAt, job.startedAt),
    endedAt,
  };
}
