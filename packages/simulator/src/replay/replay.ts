import { getOrInsert } from "@millrace/base";
import type { BufferEntry, Burst, TaskEntry } from "@millrace/runtime/engine";
import { Core, Task, type TaskCounter, UNCONSTRAINED } from "@millrace/scheduler";
import { ReplayMachine } from "./replay-machine.js";
import type { RecordedRun, Scenario } from "./scenario.js";
import { StandIns } from "./stand-ins.js";

export interface Outcome {
  /** NaN if some task could not be played. */
  readonly ms: number;
  /** The program and the scheduler share one thread, so the run cannot take less than the sum of their times. */
  readonly threadMs: number;
  /** The scheduler that played it, for its counters. */
  readonly core: Core;
}

/** Submits a recording's tasks as its program did: each burst after the same wait, and the same time of its own. */
class Program implements TaskCounter {
  /** The time of its own work so far. */
  ownMs = 0;
  hasFailed = false;
  #next = 0;
  #settledCount = 0;
  /** Set while the next burst waits: the tasks that it still waits for. */
  #awaited: Set<Task> | undefined;
  readonly #tasks = new Map<TaskEntry, Task>();
  readonly #positions: ReadonlyMap<TaskEntry, number>;
  readonly #disposals = new Map<TaskEntry, Set<BufferEntry>>();
  readonly #standIns: StandIns;

  constructor(
    private readonly run: RecordedRun,
    private readonly scenario: Scenario,
    private readonly core: Core,
    private readonly machine: ReplayMachine,
  ) {
    this.#positions = new Map(run.tasks.map((task, position) => [task, position]));
    this.#standIns = new StandIns(core, (index) => machine.spaceFor(index));
    this.#awaitNext();
  }

  get isOver(): boolean {
    return this.#next === this.run.bursts.length;
  }

  added(): void {}

  settled(task: Task): void {
    this.#settledCount++;
    this.hasFailed ||= task.outcome !== "done";
    this.#awaited?.delete(task);
    this.#goOnIfReady();
  }

  #awaitNext(): void {
    if (this.isOver) return;
    const { awaited } = this.run.bursts[this.#next];
    const tasks = this.scenario.awaits ? awaited.flatMap((entry) => this.#tasks.get(entry) ?? []) : [];
    this.#awaited = new Set(tasks.filter(({ outcome }) => outcome === undefined));
    this.#goOnIfReady();
  }

  #goOnIfReady(): void {
    if (this.#awaited?.size !== 0) return;
    const { scenario, machine } = this;
    const burst = this.run.bursts[this.#next];
    if (scenario.awaits && this.#settledCount < burst.awaitedCount) return;
    this.#awaited = undefined;
    const ownMs = scenario.programTime * burst.programMs;
    this.ownMs += ownMs;
    machine.timeline.at(machine.timeline.now + ownMs + burst.schedulerMs, () => this.#submit(burst));
  }

  #submit({ tasks }: Burst): void {
    const { graph } = this.core;
    const { operandOf } = this.#standIns;
    for (const entry of tasks) {
      if (entry.index >= 0 && entry.settledAt === undefined) continue;
      const operands = entry.buffers.map(operandOf);
      const { scope, priority, on } = entry.constraints;
      const task = new Task(
        this.#standIns.workOf(entry, operands),
        operands,
        [this.#positions.get(entry) as number],
        { ...UNCONSTRAINED, scope, priority, on },
        entry.index >= 0 ? this : undefined,
      );
      const after = entry.after.concat(entry.throttledBy).map((other) => this.#tasks.get(other));
      this.#tasks.set(entry, graph.add(task, after));
      for (const buffer of entry.buffers) this.#noteDisposal(buffer);
      for (const buffer of this.#disposals.get(entry) ?? []) graph.dispose(operandOf(buffer));
    }
    this.#next++;
    this.#awaitNext();
  }

  #noteDisposal(buffer: BufferEntry): void {
    const { disposedAfter, cut } = buffer;
    if (cut) this.#noteDisposal(cut.parent);
    if (disposedAfter) getOrInsert(this.#disposals, disposedAfter, () => new Set()).add(buffer);
  }
}

/** Plays a recorded run on the runtime's own scheduler. */
export function replay(run: RecordedRun, scenario: Scenario): Outcome {
  const machine = new ReplayMachine(run, scenario);
  const { timeline, topology, executors, extent } = machine;
  const core = new Core({ ...scenario.settings, topology, executors, costs: () => machine });
  const program = new Program(run, scenario, core, machine);
  while (timeline.advance()) core.pump(timeline.now);
  const ms = program.hasFailed || !program.isOver ? NaN : extent.endedAt - extent.startedAt;
  return { ms, threadMs: program.ownMs + run.schedulerMs, core };
}
