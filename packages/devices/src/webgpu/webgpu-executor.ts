import { bytesPerElement, ChurnMap, MillraceError } from "@millrace/base";
import {
  type Arena,
  type DataHandle,
  GpuPool,
  type GpuStore,
  type LinkGraph,
  Replica,
  type Space,
  type Store,
  type Transfer,
} from "@millrace/memory";
import type { DeviceLabel, ExecutorListener, Job, JobOutcome, Program, Traits } from "@millrace/scheduler";
import { clockSince } from "../clock.js";
import { SMALL_COPY_BYTES } from "../copy/copier.js";
import { layoutOf } from "../copy/layout.js";
import type { PolledExecutor } from "../polled-executor.js";
import { appendDispatch, shapeWordCount } from "../gpu/dispatch.js";
import {
  type Capabilities,
  type LaunchCommand,
  type Reply,
  TASKS_IN_PART,
  type TransferCommand,
} from "../gpu/protocol.js";
import { Relay } from "./relay.js";
import { isTooLong, partsOf, splitIdOf, splitProgram } from "./split-dispatch.js";
import { CHUNK_BYTES } from "./staging.js";
import { ThreadClient, type ThreadOptions } from "../gpu/thread-client.js";
import { WEBGPU_LINK, webGpuRefusal, webGpuTraits } from "./traits.js";

/** By download. All GPUs share it, since one uploads what another downloads. */
const relays = new WeakMap<Transfer, Relay>();

/** Some of the programs that are compiled ahead may end up elsewhere, and closing waits for all of them. */
const MOST_COMPILED_AHEAD = 16;

export interface WebGpuOptions extends ThreadOptions {
  readonly id: string;
  readonly budget: number;
  readonly lastResort: boolean;
  /** Called before each transfer that is worth sharing among the copy threads, with its size. */
  onBulkTransfer(bytes: number): void;
}

/** One GPU, as the runtime's thread sees it: an executor, and the links between its memory and the host's. */
export class WebGpuExecutor implements PolledExecutor {
  readonly label: DeviceLabel;
  readonly traits: Traits;
  readonly space: Space;
  /** `fastestUpload` is 0 until it has been measured. */
  staging = { bytes: 0, fastestUpload: 0 };
  #listener!: ExecutorListener;
  #isLost = false;
  #nextId = 0;
  #openLaunch: LaunchCommand | undefined;
  readonly #launches = new ChurnMap<number, Job[]>();
  readonly #transfers = new ChurnMap<number, Transfer>();
  /** The programs that the thread knows, with the size of their `shapes`. */
  readonly #shapeWords = new Map<number, number>();
  readonly #knownArenas = new Set<number>();

  /** Opens the adapter, and adds its memory and its links to the topology. */
  static async open(options: WebGpuOptions, topology: LinkGraph): Promise<WebGpuExecutor> {
    const { adapter, check, doorbell, copier, epoch } = options;
    const { client, opened } = await ThreadClient.open({ adapter, check, doorbell, copier, epoch });
    if ("problem" in opened) throw new MillraceError("NO_DEVICE", `cannot open ${adapter.name}: ${opened.problem}`);
    return new WebGpuExecutor(client, opened, options, topology);
  }

  private constructor(
    private readonly thread: ThreadClient,
    private readonly capabilities: Capabilities,
    private readonly options: WebGpuOptions,
    topology: LinkGraph,
  ) {
    const { id, budget, lastResort, adapter } = options;
    const { name, kind } = adapter;
    const { maxBufferBytes } = capabilities;
    const [software, integrated] = [kind === "software", kind === "integrated"];
    this.label = { id, kind: "gpu", api: "webgpu", name, software, integrated, lastResort, maxBufferBytes };
    this.traits = webGpuTraits(software);
    const pool = new GpuPool(maxBufferBytes, (block) => thread.send({ type: "destroy-block", id: block.id }));
    this.space = topology.addDeviceMemory({ id, model: name, pool, budget }, topology.programHost, {
      ...WEBGPU_LINK,
      start: (transfer) => this.#transfer(transfer),
    });
  }

  attach(listener: ExecutorListener): void {
    this.#listener = listener;
  }

  refusal(program: Program, operands: readonly DataHandle[]): string | undefined {
    return webGpuRefusal(this.label, this.capabilities, program, operands);
  }

  launch(job: Job): void {
    const { operands, replicas, workgroups } = job;
    const { follows, joins, timed, wanted } = job.options;
    const isSplit = isTooLong(workgroups);
    const program = isSplit ? (splitProgram(job.program) as Program) : job.program;
    const shapeWords = this.#shapeWords.get(program.id) ?? this.#compile(program);
    let command = joins ? this.#openLaunch : undefined;
    if (!command) {
      const [id, first] = [this.#nextId++, this.#launches.size === 0];
      command = { type: "launch", id, dispatches: [], first, follows, timed, timeout: job.timeout, wanted: [] };
      this.#launches.set(id, []);
      this.thread.send((this.#openLaunch = command));
    }
    const jobCount = (this.#launches.get(command.id) as Job[]).push(job);
    command.follows ||= follows;
    if (isSplit) {
      for (const part of partsOf(workgroups)) {
        const params = [...job.params, ...part.params];
        appendDispatch(command.dispatches, { program, operands, replicas, params }, part.workgroups, shapeWords);
      }
    } else appendDispatch(command.dispatches, job, workgroups, shapeWords);
    for (const slot of wanted) command.wanted.push((replicas[slot].store as GpuStore).id, operands[slot].bytes);
    if (jobCount === TASKS_IN_PART) this.flush();
  }

  /** What has been submitted to WebGPU cannot be taken back. */
  recall(): number {
    return 0;
  }

  release(program: Program): void {
    for (const id of [program.id, splitIdOf(program)]) {
      if (this.#shapeWords.delete(id)) this.thread.send({ type: "forget-program", id });
    }
  }

  forget(arena: Arena): void {
    if (this.#knownArenas.delete(arena.id)) this.thread.send({ type: "forget-arena", id: arena.id });
  }

  /** Frees idle staging buffers. */
  trim(): void {
    this.thread.send({ type: "trim" });
  }

  flush(): void {
    this.#openLaunch = undefined;
    this.thread.flush();
  }

  poll(): boolean {
    let heard = false;
    for (let reply; (reply = this.thread.receive()); heard = true) this.#onReply(reply);
    const { endReason } = this.thread;
    if (endReason === undefined || (this.#isLost && this.#launches.size + this.#transfers.size === 0)) return heard;
    this.#failEverything(endReason);
    return true;
  }

  /** Destroys the device, whatever it is doing. To the listener it is then lost. */
  destroyDevice(): void {
    this.thread.flush();
    this.thread.beginStop();
  }

  close(): Promise<void> {
    return this.thread.close();
  }

  /**
   * Has the thread compile a program, and others that will soon be needed, since it has to wait anyway. A mistake in a
   * shader is reported only by a launch. Returns the size of the program's `shapes`.
   */
  #compile(needed: Program): number {
    // A software adapter may take seconds over each shader, on the cores that run the tasks.
    const upcoming = this.label.software ? [] : this.#listener.upcomingPrograms(MOST_COMPILED_AHEAD);
    for (const program of [needed, ...upcoming]) {
      if (this.#shapeWords.has(program.id)) continue;
      this.#shapeWords.set(program.id, shapeWordCount(program));
      this.thread.send({ type: "program", program: { ...program, cpu: undefined } });
    }
    return shapeWordCount(needed);
  }

  #transfer(transfer: Transfer): void {
    const { handle, source, target, shape, bytes } = transfer;
    const isUpload = target.space === this.space;
    const [gpu, host] = isUpload ? [target, source] : [source, target];
    const { kind } = host.region.store;
    if (kind === "file" || (kind !== "fill" && bytes > SMALL_COPY_BYTES)) this.options.onBulkTransfer(bytes);
    const id = this.#nextId++;
    this.#transfers.set(id, transfer);
    if (!isUpload && bytes > CHUNK_BYTES) relays.set(transfer, Relay.ofBytes(bytes));
    this.thread.send({
      type: isUpload ? "upload" : "download",
      id,
      block: gpu.region.store as GpuStore,
      bytes,
      host: this.#describe(host.region.store),
      layout: layoutOf(source.region, target.region, shape, bytesPerElement(handle.type)),
      relay: relays.get(source.filledBy ?? transfer)?.memory,
      name: handle.name,
    });
  }

  #describe(store: Store): TransferCommand["host"] {
    if (store.kind !== "memory") return store as TransferCommand["host"];
    const { arena, offset } = store;
    if (!this.#knownArenas.has(arena.id)) {
      this.#knownArenas.add(arena.id);
      this.thread.send({ type: "arena", arena });
    }
    return { kind: "memory", arena: arena.id, offset };
  }

  #onReply(reply: Reply): void {
    switch (reply.type) {
      case "launched":
        return this.#finish(reply.id, reply.outcome, reply.startedAt, reply.endedAt, reply.measuredMs);
      case "transferred": {
        const transfer = this.#transfers.get(reply.id) as Transfer;
        const error = reply.error && new MillraceError(reply.error.code, reply.error.message);
        this.#transfers.delete(reply.id);
        relays.get(transfer)?.finish(!error);
        return transfer.finish(error, reply.startedAt, reply.endedAt);
      }
      case "overdue":
        return this.#launches.get(reply.id)?.forEach((job) => this.#listener.overdue(job));
      case "refused":
        return this.#listener.allocationFailed(
          [...Replica.allIn(this.space)].find(({ store }) => (store as GpuStore).id === reply.id),
        );
      case "staging":
        return void (this.staging = reply);
      case "lost":
        if (!this.#isLost) this.#listener.lost(reply.message);
        this.#isLost = true;
    }
  }

  /** Jobs of one submission share their launch's time evenly. */
  #finish(id: number, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void {
    const jobs = this.#launches.get(id) as Job[];
    const share = (endedAt - startedAt) / jobs.length;
    this.#launches.delete(id);
    jobs.forEach((job, index) => {
      const start = startedAt + index * share;
      this.#listener.finished(job, outcome, start, start + share, jobs.length === 1 ? measuredMs : NaN);
    });
  }

  /** Makes the reports that a thread which has ended still owes. */
  #failEverything(message: string): void {
    const now = clockSince(this.options.epoch)();
    const times = { startedAt: now, endedAt: now };
    this.#onReply({ type: "lost", message });
    for (const id of this.#transfers.keys())
      this.#onReply({ type: "transferred", id, error: { code: "DEVICE_LOST", message }, ...times });
    for (const id of this.#launches.keys())
      this.#onReply({ type: "launched", id, outcome: "returned", measuredMs: NaN, ...times });
  }
}
