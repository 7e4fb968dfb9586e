import { bytesPerElement, ChurnMap, MillraceError, Queue } from "@millrace/base";
import {
  type Arena,
  type DataHandle,
  GpuPool,
  type GpuStore,
  type Link,
  type LinkGraph,
  Replica,
  type Space,
  type Transfer,
} from "@millrace/memory";
import type { Call, DeviceLabel, ExecutorListener, Job, JobOutcome, Program, Traits } from "@millrace/scheduler";
import { type Clock, clockSince } from "../clock.js";
import { layoutOf } from "../copy/layout.js";
import type { PolledExecutor } from "../polled-executor.js";
import type { AdapterInfo, GpuApi } from "../adapters/adapter-info.js";
import type { ThreadOptions } from "./thread-client.js";
import type { ClientConnection } from "./connection.js";
import { type LaunchCommand, type Reply, type StagingReport, TASKS_IN_PART, type TransferCommand } from "./protocol.js";

/** An adapter that a runtime has chosen to open. */
export interface GpuChoice {
  readonly id: string;
  readonly adapter: AdapterInfo;
  readonly budget: number;
  readonly lastResort: boolean;
}

export interface GpuOptions {
  readonly thread: ThreadOptions;
  /** Called before each transfer that the copy threads will help with, with its size. */
  onBulkCopy(bytes: number): void;
}

type GpuLimits = Omit<DeviceLabel, "id" | "kind" | "api" | "name" | "software" | "integrated" | "lastResort">;

export function labelOf({ id, adapter, lastResort }: GpuChoice, api: GpuApi, limits: GpuLimits): DeviceLabel {
  const [software, integrated] = [adapter.kind === "software", adapter.kind === "integrated"];
  return { id, kind: "gpu", api, name: adapter.name, software, integrated, lastResort, ...limits };
}

interface Launch {
  readonly command: LaunchCommand;
  readonly jobs: Job[];
}

interface GpuDescription {
  readonly label: DeviceLabel;
  readonly traits: Traits;
  readonly budget: number;
  /** What stored costs call its memory. */
  readonly model: string;
  /** The links to and from the host. */
  readonly link: Pick<Link, "nominal" | "chunkBytes">;
}

/**
 * A GPU that another thread drives, as the runtime's thread sees it: an executor, and the links between its memory and
 * the host's. This is the part that does not depend on the API.
 */
export abstract class GpuExecutor implements PolledExecutor {
  readonly label: DeviceLabel;
  readonly traits: Traits;
  readonly space: Space;
  staging: StagingReport = { bytes: 0, fastestUpload: 0 };
  protected listener!: ExecutorListener;
  protected readonly now: Clock;
  #isLost = false;
  #nextId = 0;
  #openLaunch: Launch | undefined;
  /** The thread reports them in this order. */
  readonly #launches = new Queue<Launch>();
  readonly #transfers = new ChurnMap<number, Transfer>();
  /** The ids of the programs that the thread knows. */
  readonly #programs = new Set<number>();

  /** Adds the GPU's memory and its links to the topology. */
  protected constructor(
    protected readonly connection: ClientConnection,
    { label, traits, budget, model, link }: GpuDescription,
    protected readonly options: GpuOptions,
    topology: LinkGraph,
  ) {
    this.label = label;
    this.traits = traits;
    this.now = clockSince(options.thread.epoch);
    const pool = new GpuPool(label.maxBufferBytes, ({ id }) => connection.send({ type: "destroy-block", id }));
    this.space = topology.addDeviceMemory({ id: label.id, model, pool, budget }, topology.programHost, {
      ...link,
      start: (transfer) => this.startTransfer(transfer, transfer.target.space === this.space),
    });
  }

  abstract refusal(program: Program, operands: readonly DataHandle[]): string | undefined;
  abstract release(program: Program): void;
  abstract forget(arena: Arena): void;
  abstract close(): Promise<void>;
  /** The call's dispatches, as dispatch.ts lays them out. It must `define` their program. */
  protected abstract encode(call: Call): number[];
  /** Adds the job's part of `LaunchCommand.wanted`. */
  protected abstract listWanted(job: Job, wanted: number[]): void;
  /** It ends by calling `sendTransfer`, unless it needs no help from the thread. */
  protected abstract startTransfer(transfer: Transfer, isUpload: boolean): void;

  attach(listener: ExecutorListener): void {
    this.listener = listener;
  }

  launch(job: Job): void {
    const { follows, joins, isOpen, timed } = job.options;
    const { passes } = job;
    const dispatches = passes ? ([] as number[]).concat(...passes.map((pass) => this.encode(pass))) : this.encode(job);
    let launch = joins ? this.#openLaunch : undefined;
    if (launch) {
      launch.jobs.push(job);
      launch.command.dispatches.push(...dispatches);
      launch.command.follows ||= follows;
    } else {
      const id = this.#nextId++;
      const first = this.#launches.length === 0;
      const { timeout } = job;
      launch = { command: { type: "launch", id, dispatches, first, follows, timed, timeout, wanted: [] }, jobs: [job] };
      this.#launches.push((this.#openLaunch = launch));
      this.connection.send(launch.command);
    }
    this.listWanted(job, launch.command.wanted);
    if (!isOpen || launch.jobs.length === TASKS_IN_PART) this.flush();
  }

  /** What has been submitted to a GPU cannot be taken back. */
  recall(): number {
    return 0;
  }

  /** Frees idle staging buffers. */
  trim(): void {
    this.connection.send({ type: "trim" });
  }

  flush(): void {
    this.#openLaunch = undefined;
    this.connection.flush();
  }

  get hasUrgentNews(): boolean {
    return this.connection.hasSuccess;
  }

  poll(): boolean {
    let heard = false;
    for (let reply; (reply = this.connection.receive()); heard = true) this.onReply(reply);
    const { endReason } = this.connection;
    if (endReason === undefined || (this.#isLost && this.#launches.length + this.#transfers.size === 0)) return heard;
    this.#failEverything(endReason);
    return true;
  }

  /** Destroys the device, whatever it is doing. To the listener it is then lost. */
  destroyDevice(): void {
    this.connection.flush();
    this.connection.beginStop();
  }

  /** Sends the thread a program, and says whether that was new to it. A mistake in it is reported only by a launch. */
  protected define(program: Program): boolean {
    if (this.#programs.has(program.id)) return false;
    this.#programs.add(program.id);
    this.connection.send({ type: "program", program: { ...program, cpu: undefined } });
    // A job cannot join a launch that the thread will meet before the job's program.
    this.#openLaunch = undefined;
    return true;
  }

  protected forgetProgram(id: number): void {
    if (this.#programs.delete(id)) this.connection.send({ type: "forget-program", id });
  }

  protected sendTransfer(
    transfer: Transfer,
    isUpload: boolean,
    other: TransferCommand["other"],
    relay?: SharedArrayBuffer,
  ): void {
    const { handle, source, target, shape, bytes } = transfer;
    const id = this.#nextId++;
    this.#transfers.set(id, transfer);
    this.connection.send({
      type: isUpload ? "upload" : "download",
      id,
      block: (isUpload ? target : source).region.store as GpuStore,
      bytes,
      other,
      layout: layoutOf(source.region, target.region, shape, bytesPerElement(handle.type)),
      relay,
      name: handle.name,
    });
  }

  /** Called just before a transfer is told that it has finished. */
  protected onTransferred?(transfer: Transfer, hasSucceeded: boolean): void;

  /** Called just before the listener is told that a job has finished. */
  protected onFinished?(job: Job, outcome: JobOutcome): void;

  protected onReply(reply: Reply): void {
    switch (reply.type) {
      case "launched":
        return this.#finishOldest(reply.outcome, reply.startedAt, reply.endedAt, reply.measuredMs);
      case "transferred": {
        const transfer = this.#transfers.get(reply.id) as Transfer;
        const error = reply.error && new MillraceError(reply.error.code, reply.error.message);
        this.#transfers.delete(reply.id);
        this.onTransferred?.(transfer, !error);
        return transfer.finish(error, reply.startedAt, reply.endedAt);
      }
      case "overdue":
        return this.#jobsOf(reply.id)?.forEach((job) => this.listener.overdue(job));
      case "refused":
        return this.listener.allocationFailed(
          [...Replica.allIn(this.space)].find(({ store }) => (store as GpuStore).id === reply.id),
        );
      case "compiled":
        return this.listener.prepared?.("compiling", reply.startedAt, reply.endedAt);
      case "staging":
        return void (this.staging = reply);
      case "warning":
        return this.listener.warning(reply.message, undefined);
      case "lost":
        if (!this.#isLost) this.listener.lost(reply.message);
        this.#isLost = true;
    }
  }

  /** Undefined once the launch has been reported. */
  #jobsOf(id: number): Job[] | undefined {
    for (let at = 0; at < this.#launches.length; at++) {
      const { command, jobs } = this.#launches.at(at) as Launch;
      if (command.id === id) return jobs;
    }
    return undefined;
  }

  /** Jobs of one submission share their launch's time evenly. */
  #finishOldest(outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void {
    const { jobs } = this.#launches.shift() as Launch;
    const share = (endedAt - startedAt) / jobs.length;
    for (let index = 0; index < jobs.length; index++) {
      const start = startedAt + index * share;
      this.onFinished?.(jobs[index], outcome);
      this.listener.finished(jobs[index], outcome, start, start + share, jobs.length === 1 ? measuredMs : NaN);
    }
  }

  /** Makes the reports that a thread which has ended still owes. */
  #failEverything(message: string): void {
    const now = this.now();
    const times = { startedAt: now, endedAt: now };
    this.onReply({ type: "lost", message });
    for (const id of this.#transfers.keys())
      this.onReply({ type: "transferred", id, error: { code: "DEVICE_LOST", message }, ...times });
    while (this.#launches.length > 0) this.#finishOldest("returned", now, now, NaN);
  }
}
