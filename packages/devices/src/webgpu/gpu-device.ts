import { bytesPerElement, ChurnMap, MillraceError } from "@millrace/base";
import type { Arena, GpuStore, Store, Transfer } from "@millrace/memory";
import { type Clock, clockSince } from "../clock.js";
import { layoutOf } from "../copy/layout.js";
import type { Job, JobListener, JobOutcome, Program } from "../program.js";
import { appendDispatch, shapeWordCount } from "./dispatch.js";
import { GpuLink, type LinkOptions } from "./gpu-link.js";
import { type Capabilities, type LaunchCommand, type Reply, TASKS_IN_PART, type TransferCommand } from "./protocol.js";
import { Relay } from "./relay.js";
import { isTooLong, partsOf, splitProgram } from "./split-dispatch.js";
import { CHUNK_BYTES } from "./staging.js";

/** By download. All GPUs share it, since one uploads what another downloads. */
const relays = new WeakMap<Transfer, Relay>();

export interface GpuLaunch {
  /** For a whole shader; an `each` body works out its own. */
  readonly workgroups: readonly number[];
  /** It depends on jobs that are still in flight on this device. */
  readonly follows: boolean;
  /** It may share the submission of the job before it. */
  readonly joins: boolean;
  /** Measure it with the GPU's own clock, which costs a little. */
  readonly timed: boolean;
  /** The slots whose results the host is about to ask for. */
  readonly wanted: readonly number[];
}

export interface GpuListener<J extends Job> extends JobListener<J> {
  transferred(transfer: Transfer, error: MillraceError | undefined, startedAt: number, endedAt: number): void;
  /** Asked when a launch has to wait for its shader: what else to compile meanwhile. */
  programsAhead(): Iterable<Program>;
  /** The job has passed its time limit. A GPU kernel cannot be stopped, so `finished` still follows. */
  overdue(job: J): void;
  /** The system had no memory for this block. What needed it is reported afterwards. */
  refused(blockId: number): void;
  /** Everything still in flight is reported afterwards. */
  lost(reason: string): void;
}

/** One GPU, as the runtime's thread sees it. Commands may wait until `flush`, and news waits until `poll`. */
export class GpuDevice<J extends Job> {
  /** The size of its staging buffers, and their best rate to the GPU in bytes a millisecond, or 0 until measured. */
  staging = { bytes: 0, fastestUpload: 0 };
  #isLost = false;
  #nextId = 0;
  #openLaunch: LaunchCommand | undefined;
  readonly #launches = new ChurnMap<number, J[]>();
  readonly #transfers = new ChurnMap<number, Transfer>();
  /** The programs that the thread knows, with the size of their `shapes`. */
  readonly #shapeWords = new Map<number, number>();
  readonly #knownArenas = new Set<number>();
  /** A job holds its program, so one that has been collected is in no launch. */
  readonly #collected = new FinalizationRegistry<number>((id) => {
    this.#shapeWords.delete(id);
    this.link.send({ type: "forget-program", id });
    this.flush();
  });

  static async open<J extends Job>(options: LinkOptions, listener: GpuListener<J>): Promise<GpuDevice<J>> {
    const { link, opened } = await GpuLink.open(options);
    if ("problem" in opened)
      throw new MillraceError("NO_DEVICE", `cannot open ${options.adapter.name}: ${opened.problem}`);
    return new GpuDevice(link, listener, clockSince(options.epoch), opened);
  }

  private constructor(
    private readonly link: GpuLink,
    private readonly listener: GpuListener<J>,
    private readonly now: Clock,
    readonly capabilities: Capabilities,
  ) {}

  /** The uploads that the job needs must have been started. */
  launch(job: J, { workgroups, follows, joins, timed, wanted }: GpuLaunch): void {
    const isSplit = isTooLong(workgroups);
    const program = isSplit ? (splitProgram(job.program) as Program) : job.program;
    const shapeWords = this.#shapeWords.get(program.id) ?? this.#introduce(program);
    let command = joins ? this.#openLaunch : undefined;
    if (!command) {
      const [id, first] = [this.#nextId++, this.#launches.size === 0];
      command = { type: "launch", id, dispatches: [], first, follows, timed, timeout: job.timeout, wanted: [] };
      this.#launches.set(id, []);
      this.link.send((this.#openLaunch = command));
    }
    const jobCount = (this.#launches.get(command.id) as J[]).push(job);
    command.follows ||= follows;
    if (isSplit) {
      const { data, held, timeout } = job;
      for (const part of partsOf(workgroups)) {
        const params = [...job.params, ...part.params];
        appendDispatch(command.dispatches, { program, data, held, timeout, params }, part.workgroups, shapeWords);
      }
    } else appendDispatch(command.dispatches, job, workgroups, shapeWords);
    for (const slot of wanted) command.wanted.push((job.held[slot].store as GpuStore).id, job.data[slot].bytes);
    if (jobCount === TASKS_IN_PART) this.flush();
  }

  transfer(transfer: Transfer): void {
    const { datum, source, target, shape, bytes } = transfer;
    const isUpload = target.region.store.kind === "gpu";
    const [gpu, host] = isUpload ? [target, source] : [source, target];
    const id = this.#nextId++;
    this.#transfers.set(id, transfer);
    if (!isUpload && bytes > CHUNK_BYTES) relays.set(transfer, Relay.ofBytes(bytes));
    this.link.send({
      type: isUpload ? "upload" : "download",
      id,
      block: gpu.region.store as GpuStore,
      bytes,
      host: this.#describe(host.region.store),
      layout: layoutOf(source.region, target.region, shape, bytesPerElement(datum.type)),
      relay: relays.get(source.filledBy ?? transfer)?.memory,
      name: datum.name,
    });
  }

  destroy(block: GpuStore): void {
    this.link.send({ type: "destroy-block", id: block.id });
  }

  forget(arena: Arena): void {
    if (this.#knownArenas.delete(arena.id)) this.link.send({ type: "forget-arena", id: arena.id });
  }

  /** Frees idle staging buffers. */
  trim(): void {
    this.link.send({ type: "trim" });
  }

  flush(): void {
    this.#openLaunch = undefined;
    this.link.flush();
  }

  /** Reports what has happened. True if anything had. */
  poll(): boolean {
    let heard = false;
    for (let reply; (reply = this.link.receive()); heard = true) this.#hear(reply);
    const { endReason } = this.link;
    if (endReason === undefined || (this.#isLost && this.#launches.size + this.#transfers.size === 0)) return heard;
    this.#abandon(endReason);
    return true;
  }

  /** Destroys the device, whatever it is doing. To the listener it is then lost. */
  destroyDevice(): void {
    this.link.flush();
    this.link.beginStop();
  }

  close(): Promise<void> {
    return this.link.close();
  }

  /** Gives the size of the program's `shapes`. A mistake in a shader is reported only by a launch. */
  #introduce(needed: Program): number {
    for (const program of [needed, ...this.listener.programsAhead()]) {
      if (this.#shapeWords.has(program.id)) continue;
      this.#shapeWords.set(program.id, shapeWordCount(program));
      this.#collected.register(program, program.id);
      this.link.send({ type: "program", program: { ...program, cpu: undefined } });
    }
    return shapeWordCount(needed);
  }

  #describe(store: Store): TransferCommand["host"] {
    if (store.kind !== "memory") return store as TransferCommand["host"];
    const { arena, offset } = store;
    if (!this.#knownArenas.has(arena.id)) {
      this.#knownArenas.add(arena.id);
      this.link.send({ type: "arena", arena });
    }
    return { kind: "memory", arena: arena.id, offset };
  }

  #hear(reply: Reply): void {
    switch (reply.type) {
      case "launched":
        return this.#finish(reply.id, reply.outcome, reply.startedAt, reply.endedAt, reply.measuredMs);
      case "transferred": {
        const transfer = this.#transfers.get(reply.id) as Transfer;
        const error = reply.error && new MillraceError(reply.error.code, reply.error.message);
        this.#transfers.delete(reply.id);
        relays.get(transfer)?.conclude(!error);
        return this.listener.transferred(transfer, error, reply.startedAt, reply.endedAt);
      }
      case "overdue":
        return this.#launches.get(reply.id)?.forEach((job) => this.listener.overdue(job));
      case "refused":
        return this.listener.refused(reply.id);
      case "staging":
        return void (this.staging = reply);
      case "lost":
        if (!this.#isLost) this.listener.lost(reply.message);
        this.#isLost = true;
    }
  }

  /** Jobs of one submission share their launch's time evenly. */
  #finish(id: number, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void {
    const jobs = this.#launches.get(id) as J[];
    const share = (endedAt - startedAt) / jobs.length;
    this.#launches.delete(id);
    jobs.forEach((job, index) => {
      const start = startedAt + index * share;
      this.listener.finished(job, outcome, start, start + share, jobs.length === 1 ? measuredMs : NaN);
    });
  }

  /** Answers for a thread that has ended. */
  #abandon(message: string): void {
    const times = { startedAt: this.now(), endedAt: this.now() };
    this.#hear({ type: "lost", message });
    for (const id of this.#transfers.keys())
      this.#hear({ type: "transferred", id, error: { code: "DEVICE_LOST", message }, ...times });
    for (const id of this.#launches.keys())
      this.#hear({ type: "launched", id, outcome: "returned", measuredMs: NaN, ...times });
  }
}
