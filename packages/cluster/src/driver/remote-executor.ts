import { ChurnMap } from "@millrace/base";
import {
  cpuRefusal,
  cudaRefusal,
  deliverReturned,
  unpackFailure,
  unpackThrown,
  webGpuRefusal,
} from "@millrace/devices";
import { type DataHandle, type RemoteStore, Replica, type Space } from "@millrace/memory";
import type {
  Call,
  DeviceLabel,
  Executor,
  ExecutorListener,
  Job,
  JobOutcome,
  Program,
  Traits,
} from "@millrace/scheduler";
import type { DeviceDescription, DeviceReport, LaunchCommand, RemoteCall } from "../protocol.js";
import type { AgentLine } from "./agent-line.js";

/** A command and its report pass through JetStream and two threads, which takes about this many pings' time. */
const PINGS_IN_LAUNCH = 2;
/** A worker is given at least this much work at a time, or else enough for this many launches, so that it never runs dry. */
const BATCH = { leastMs: 8, launches: 4 };
/** A batch is taken to be stuck when it has not moved for this many times its length. */
const STUCK_BATCHES = 10;
const NO_COUNTS: readonly number[] = [];

interface InFlight {
  readonly job: Job;
  readonly launchedAt: number;
  /** Undefined for a job beside a lane, and for one that has been abandoned. */
  lane: RemoteLane | undefined;
}

interface RemoteLane {
  jobs: number;
  /** Whether a recall has been requested since it was last empty. */
  isRecalled: boolean;
}

/** A device of an agent's, as the core sees it. */
export class RemoteExecutor implements Executor {
  readonly label: DeviceLabel;
  readonly space: Space;
  readonly traits: Traits;
  readonly launchBeside: Executor["launchBeside"];
  readonly requestRecall: Executor["requestRecall"];
  listener!: ExecutorListener;
  #nextId = 0;
  /** In the order of their launch. */
  readonly #jobs = new ChurnMap<number, InFlight>();
  readonly #lanes: RemoteLane[];
  /** Those that the agent has, by id. */
  readonly #programs = new Map<number, Program>();
  /** By program id: why the agent's compiler cannot take its WGSL. */
  readonly #declined = new Map<number, string>();

  constructor(
    private readonly line: AgentLine,
    private readonly device: number,
    private readonly description: DeviceDescription,
  ) {
    const { label, traits, space } = description;
    const { name: agent } = line.status;
    this.label = { ...label, id: `${agent}/${label.id}`, agent };
    this.space = line.spaces[space];
    this.traits = traits.awaitsInputs ? { ...traits } : { ...traits, canRecall: false, prefetches: true };
    this.#lanes = Array.from({ length: traits.lanes }, () => ({ jobs: 0, isRecalled: false }));
    this.noteRoundTrip();
    if (traits.awaitsInputs) return;
    this.launchBeside = (job, lane) => this.#launch(job, lane, "beside");
    this.requestRecall = (lane) => {
      if (!this.#lanes[lane].isRecalled) line.send({ type: "recall", device, lane });
      this.#lanes[lane].isRecalled = true;
    };
  }

  /** Brings the traits that depend on the network up to date. */
  noteRoundTrip(): void {
    const launchMs = this.description.traits.launchMs + PINGS_IN_LAUNCH * this.line.roundTripMs;
    const batchMs = Math.max(BATCH.leastMs, BATCH.launches * launchMs);
    Object.assign(
      this.traits,
      { launchMs },
      !this.traits.awaitsInputs && { batchMs, stuckMs: STUCK_BATCHES * batchMs },
    );
  }

  attach(listener: ExecutorListener): void {
    this.listener = listener;
  }

  refusal(program: Program, operands: readonly DataHandle[]): string | undefined {
    const { label, description } = this;
    if (description.capabilities) return webGpuRefusal(label, description.capabilities, program, operands);
    if (label.kind === "gpu") return cudaRefusal(label, program, operands);
    return (program.cpu ? undefined : this.#declined.get(program.id)) ?? cpuRefusal(label, program, operands);
  }

  launch(job: Job, lane: number): void {
    const isFirst = this.#lanes[lane].jobs++ === 0;
    if (isFirst) this.#lanes[lane].isRecalled = false;
    this.#launch(job, lane, isFirst ? "first" : "behind");
  }

  recall(): number {
    return 0;
  }

  release({ id }: Program): void {
    this.#declined.delete(id);
    if (this.#programs.delete(id)) this.line.send({ type: "release", device: this.device, program: id });
  }

  hear(report: DeviceReport, now: number): void {
    const { listener, line } = this;
    switch (report.type) {
      case "finished": {
        const { job, launchedAt } = this.#leaveLane(report.id);
        const { outcome: given, returned } = report;
        let outcome: JobOutcome = typeof given === "string" ? given : unpackFailure(given);
        if (returned && outcome === "done") outcome = deliverReturned(job, returned);
        this.#jobs.delete(report.id);
        const startedAt = line.localTime(report.startedAt, launchedAt, now);
        return listener.finished(
          job,
          outcome,
          startedAt,
          line.localTime(report.endedAt, startedAt, now),
          report.measuredMs,
        );
      }
      case "abandoned": {
        const { job, launchedAt } = this.#leaveLane(report.id);
        return listener.abandoned(
          job,
          unpackFailure(report.failure),
          line.localTime(report.startedAt, launchedAt, now),
          now,
        );
      }
      case "prepared": {
        const startedAt = line.localTime(report.startedAt, 0, now);
        return listener.prepared?.(report.preparation, startedAt, line.localTime(report.endedAt, startedAt, now));
      }
      case "overdue":
        return listener.overdue((this.#jobs.get(report.id) as InFlight).job);
      case "refused":
        return listener.allocationFailed(
          [...Replica.allIn(this.space)].find(({ store }) => (store as RemoteStore).id === report.block),
        );
      case "lost":
        return listener.lost(report.reason);
      case "declined":
        this.#declined.set(report.program, `${this.label.id} cannot compile its WGSL (${report.reason})`);
        return listener.declined(this.#programs.get(report.program) as Program, report.reason);
      case "warning":
        return listener.warning(`${line.status.name}: ${report.message}`, unpackThrown(report.thrown));
    }
  }

  /** Makes the reports that a lost agent owes. */
  returnAll(now: number): void {
    for (const id of this.#jobs.keys()) {
      const { job } = this.#leaveLane(id);
      this.#jobs.delete(id);
      this.listener.finished(job, "returned", now, now, NaN);
    }
  }

  #leaveLane(id: number): InFlight {
    const inFlight = this.#jobs.get(id) as InFlight;
    if (inFlight.lane) inFlight.lane.jobs--;
    inFlight.lane = undefined;
    return inFlight;
  }

  #launch(job: Job, lane: number, place: LaunchCommand["place"]): void {
    const { line, device } = this;
    const { timeout, options } = job;
    const id = this.#nextId++;
    this.#jobs.set(id, { job, launchedAt: line.now(), lane: place === "beside" ? undefined : this.#lanes[lane] });
    const call = this.#callOf(job);
    const passes = job.passes?.map((pass) => this.#callOf(pass));
    line.send(Object.assign(call, { type: "launch" as const, id, device, lane, place, timeout, options, passes }));
  }

  #callOf(call: Call): RemoteCall {
    const { program, replicas, shapes, params } = call;
    this.#define(program);
    const runsOwnBody = program.passes || (this.label.kind === "cpu" && program.cpu);
    return {
      program: program.id,
      blocks: replicas.map((replica) => this.line.blockOf(replica)),
      shapes,
      params,
      workgroups: runsOwnBody ? NO_COUNTS : call.workgroups,
      cudaLaunch: runsOwnBody ? NO_COUNTS : call.cudaLaunch,
    };
  }

  #define(program: Program): void {
    if (this.#programs.has(program.id)) return;
    const { passes, cpu: body, ...rest } = program;
    this.#programs.set(program.id, program);
    for (const pass of passes ?? []) this.#define(pass);
    const own = this.label.kind === "cpu" ? body : undefined;
    const cpu = own && "url" in own ? { ...own, url: this.line.sendModule(own.url) } : own;
    this.line.send({
      type: "program",
      device: this.device,
      program: { ...rest, cpu },
      passes: passes?.map(({ id }) => id),
    });
  }
}
