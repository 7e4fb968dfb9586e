import { inspect } from "node:util";
import { serialize } from "node:v8";
import { ChurnMap, MillraceError, Queue } from "@millrace/base";
import { packReturned, packThrown, type PolledExecutor, type Thrown, type WorkerFailure } from "@millrace/devices";
import type { Replica } from "@millrace/memory";
import type { Call, ExecutorListener, Failure, Job, JobOutcome, Preparation, Program } from "@millrace/scheduler";
import type { DeviceCommand, LaunchCommand, RemoteCall, Report } from "../protocol.js";
import type { Blocks } from "./blocks.js";
import type { ModuleMirror } from "./module-mirror.js";

/** What the parts of a lease share. */
export interface LeaseParts {
  readonly blocks: Blocks;
  readonly modules: ModuleMirror;
  /** What makes a time of the hardware's one of `machineClock`. */
  readonly clockOffset: number;
  report(report: Report): void;
}

interface ServedJob extends Job {
  readonly id: number;
  /** Undefined for a job beside a lane, and for one that has been abandoned. */
  lane: Lane | undefined;
  returned: Uint8Array | undefined;
}

interface Lane {
  readonly index: number;
  /** With the executor, oldest first. */
  readonly jobs: Queue<ServedJob>;
  /** The ids of later jobs that will not run. They are reported once `jobs` have been. */
  handedBack: number[];
  /** The driver has yet to hear that a job did not run or did not succeed, so what it sends may depend on that job. */
  isHalted: boolean;
}

/** One of an agent's devices. To its executor it plays the core's part, on the driver's commands. */
export class ServedDevice implements ExecutorListener {
  readonly #programs = new ChurnMap<number, Program>();
  readonly #lanes: Lane[];

  constructor(
    private readonly device: number,
    private readonly executor: PolledExecutor,
    private readonly parts: LeaseParts,
  ) {
    this.#lanes = Array.from({ length: executor.traits.lanes }, (_, index) => ({
      index,
      jobs: new Queue(),
      handedBack: [],
      isHalted: false,
    }));
    executor.attach(this);
  }

  obey(command: DeviceCommand): void {
    if (command.type === "launch") return this.#launch(command);
    if (command.type === "recall") return this.#halt(this.#lanes[command.lane]);
    if (command.type === "release") {
      this.executor.release(this.#programOf(command.program));
      return void this.#programs.delete(command.program);
    }
    const { program, passes } = command;
    const cpu =
      program.cpu && "url" in program.cpu
        ? { ...program.cpu, url: this.parts.modules.localUrlOf(program.cpu.url) }
        : program.cpu;
    this.#programs.set(program.id, { ...program, cpu, passes: passes?.map((id) => this.#programOf(id)) });
  }

  finished(job: Job, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void {
    const { id, lane, returned } = job as ServedJob;
    const { clockOffset } = this.parts;
    this.parts.report({
      type: "finished",
      device: this.device,
      id,
      outcome: typeof outcome === "string" ? outcome : this.#pack(outcome),
      startedAt: startedAt + clockOffset,
      endedAt: endedAt + clockOffset,
      measuredMs,
      returned,
    });
    if (!lane) return;
    lane.jobs.shift();
    if (outcome !== "done" || lane.isHalted) this.#halt(lane);
  }

  abandoned(job: Job, failure: Failure, startedAt: number, now: number): void {
    const served = job as ServedJob;
    const { id, lane } = served;
    const { clockOffset, report } = this.parts;
    const times = { startedAt: startedAt + clockOffset, endedAt: now + clockOffset };
    report({ type: "abandoned", device: this.device, id, failure: this.#pack(failure), ...times });
    served.lane = undefined;
    lane?.jobs.shift();
    if (lane) this.#halt(lane);
  }

  overdue(job: Job): void {
    this.parts.report({ type: "overdue", device: this.device, id: (job as ServedJob).id });
  }

  allocationFailed(replica: Replica | undefined): void {
    // The driver does not know of the pool's cache, so it could never ask for that room back.
    this.executor.space.pool.trim(0);
    this.parts.report({ type: "refused", device: this.device, block: replica && this.parts.blocks.idOf(replica) });
  }

  lost(reason: string): void {
    this.parts.report({ type: "lost", device: this.device, reason });
  }

  leaving(): void {
    this.parts.report({ type: "leaving" });
  }

  declined({ id }: Program, reason: string): void {
    this.parts.report({ type: "declined", device: this.device, program: id, reason });
  }

  prepared(preparation: Preparation, startedAt: number, endedAt: number): void {
    // Workers may start before the driver has heard of the device, and then no task has waited for them.
    if (this.#programs.size === 0) return;
    const { clockOffset, report } = this.parts;
    const times = { startedAt: startedAt + clockOffset, endedAt: endedAt + clockOffset };
    report({ type: "prepared", device: this.device, preparation, ...times });
  }

  warning(message: string, cause: unknown): void {
    this.parts.report({
      type: "warning",
      device: this.device,
      message,
      thrown: this.#inDriverTerms(packThrown(cause)),
    });
  }

  readonly printed = (stream: "stdout" | "stderr", chunk: Uint8Array): void => {
    this.parts.report({ type: "printed", stream, chunk });
  };

  upcomingPrograms(): Program[] {
    return [];
  }

  #launch(command: LaunchCommand): void {
    const { id, place } = command;
    const lane = place === "beside" ? undefined : this.#lanes[command.lane];
    if (lane && place === "first") lane.isHalted = false;
    const job = lane?.isHalted ? undefined : this.#jobOf(command, lane);
    if (!lane) return job ? this.executor.launchBeside?.(job, command.lane) : this.#handBack(id);
    if (job) {
      lane.jobs.push(job);
      return this.executor.launch(job, lane.index);
    }
    lane.handedBack.push(id);
    this.#halt(lane);
  }

  /** Takes back what has not started, and starts nothing more on the lane until the driver has found it empty. */
  #halt(lane: Lane): void {
    const recalled: number[] = [];
    for (let count = this.executor.recall(lane.index); count > 0; count--)
      recalled.push((lane.jobs.pop() as ServedJob).id);
    lane.isHalted = true;
    if (recalled.length > 0) lane.handedBack = [...recalled.toReversed(), ...lane.handedBack];
    if (lane.jobs.length === 0) for (const id of lane.handedBack.splice(0)) this.#handBack(id);
  }

  #handBack(id: number): void {
    const times = { startedAt: 0, endedAt: Infinity, measuredMs: NaN };
    this.parts.report({
      type: "finished",
      device: this.device,
      id,
      outcome: "returned",
      ...times,
      returned: undefined,
    });
  }

  /** Undefined if one of its blocks was refused. */
  #jobOf(command: LaunchCommand, lane: Lane | undefined): ServedJob | undefined {
    const { id, timeout, options } = command;
    try {
      const passes = command.passes?.map((pass) => this.#callOf(pass));
      const job: ServedJob = Object.assign(this.#callOf(command), {
        id,
        lane,
        timeout,
        options,
        passes,
        returned: undefined,
      });
      if (job.program.returns) job.keepReturned = (value) => (job.returned = packReturned(value));
      return job;
    } catch (error) {
      if (error instanceof MillraceError) return undefined;
      throw error;
    }
  }

  #callOf({ program, blocks, shapes, params, workgroups, cudaLaunch }: RemoteCall): Call {
    const replicas = blocks.map((block) => this.parts.blocks.replicaOf(block));
    const operands = replicas.map(({ handle }) => handle);
    return { program: this.#programOf(program), operands, replicas, shapes, params, workgroups, cudaLaunch };
  }

  #programOf(id: number): Program {
    return this.#programs.get(id) as Program;
  }

  #pack(failure: Failure): WorkerFailure {
    const { code, message, failCode } = failure;
    const thrown = "cause" in failure ? this.#inDriverTerms(packThrown(failure.cause)) : undefined;
    return { code, message: this.parts.modules.inDriverTerms(message), failCode, thrown };
  }

  #inDriverTerms(thrown: Thrown): Thrown {
    if ("value" in thrown) return { value: sendable(thrown.value) };
    const properties = Object.entries(thrown.properties).map(([key, each]) => [key, this.#inDriverTerms(each)]);
    const { name, message, stack = "" } = thrown.error;
    const { modules } = this.parts;
    return {
      properties: Object.fromEntries(properties),
      error: { name, message: modules.inDriverTerms(message), stack: modules.inDriverTerms(stack) },
    };
  }
}

/** Some values can go to another thread but not to another machine, such as shared memory. */
function sendable(value: unknown): unknown {
  try {
    serialize(value);
    return value;
  } catch {
    return inspect(value);
  }
}
