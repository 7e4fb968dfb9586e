import { messageOf, Queue } from "@millrace/base";
import type { JobOutcome, Program } from "@millrace/scheduler";
import { LaunchPlanner, type LaunchResources } from "../gpu/launch-plan.js";
import type { LaunchCommand } from "../gpu/protocol.js";
import type { Times } from "../gpu/timeline.js";
import { EXACT_WORDS } from "../wgsl/exact-sum.js";
import type { Block, Blocks } from "./blocks.js";
import type { Card } from "./card.js";
import type { CardStream, StreamWork } from "./card-stream.js";
import { type Dispatch, enqueue } from "./enqueue.js";
import { type CudaKernel, loadKernel } from "./load-kernel.js";
import type { Readout } from "./readout.js";
import type { WebGpuFallback } from "./webgpu-fallback.js";

const NO_ROOM_FOR_SUMS: JobOutcome = {
  code: "OUT_OF_MEMORY",
  message: "the GPU has no memory left for the table of its f32 sums: lower gpuMemory",
};

interface Launch {
  readonly command: LaunchCommand;
  readonly dispatches: readonly Dispatch[];
  /** Those of all its dispatches. */
  readonly blocks: readonly Block[];
  outcome: JobOutcome;
  /** Set once it has ended, or will not run. */
  times: Times | undefined;
}

/**
 * Puts launches in a card's stream of kernels, in order, each behind the events of its uploads. A launch that follows
 * others is held back while one of those can still call `fail`.
 */
export class Launcher implements LaunchResources<CudaKernel, Block> {
  readonly #programs = new Map<number, Program>();
  readonly #kernels = new Map<number, CudaKernel>();
  readonly #exactTables = new Map<number, Block>();
  readonly #planner: LaunchPlanner<CudaKernel, Block>;
  readonly #unsubmitted = new Queue<Launch>();
  readonly #unreported = new Queue<Launch>();
  /** How many submitted launches can still call `fail`. */
  #unconfirmed = 0;
  /**
   * Set when a launch does not succeed. Later launches are handed back unstarted until one is marked `first`, which
   * shows that the runtime has heard of the failure.
   */
  #halted = false;
  /** Set while a launch with a time limit is running. It is the last on its lane, so there is at most one. */
  #deadline: { readonly id: number; readonly at: number } | undefined;
  /** Whether a launch is running through WebGPU. */
  isAway = false;

  constructor(
    private readonly card: Card,
    private readonly blocks: Blocks,
    private readonly stream: CardStream,
    private readonly readout: Readout,
    private readonly fallback: WebGpuFallback,
    private readonly check: boolean,
  ) {
    this.#planner = new LaunchPlanner(this, check);
  }

  get isBusy(): boolean {
    return this.#unreported.length > 0;
  }

  get status(): Block {
    return this.readout.status;
  }

  define(program: Program): void {
    this.#programs.set(program.id, program);
  }

  forget(programId: number): void {
    const module = this.#kernels.get(programId)?.module;
    if (module !== undefined) this.card.whenIdle((driver) => driver.unloadModule(module));
    this.#programs.delete(programId);
    this.#kernels.delete(programId);
    this.fallback.forget(programId);
  }

  pipeline(programId: number): CudaKernel {
    return this.#kernels.get(programId) ?? this.builtIn(this.#programs.get(programId) as Program);
  }

  builtIn(program: Program): CudaKernel {
    const kernel = this.#kernels.get(program.id) ?? this.#load(program);
    // There may be room for the next task.
    if (kernel.failure?.code !== "OUT_OF_MEMORY") this.#kernels.set(program.id, kernel);
    return kernel;
  }

  block(id: number, size: number): Block {
    return this.blocks.get(id, size);
  }

  exactTable(sums: number): Block {
    const known = this.#exactTables.get(sums);
    if (known) return known;
    const table = this.blocks.get(-sums, 4 * EXACT_WORDS * sums);
    if (table.isInvalid) this.blocks.destroy(table.id);
    else {
      this.#exactTables.set(sums, table);
      void this.stream.run((driver, stream) => driver.fill(table.address, 0, table.size / 4, 4, stream));
    }
    return table;
  }

  start(command: LaunchCommand): void {
    const dispatches = this.#planner.plan(command.dispatches);
    const blocks = dispatches.length === 1 ? dispatches[0].blocks : blocksOf(dispatches);
    const launch: Launch = { command, dispatches, blocks, outcome: "done", times: undefined };
    this.#unsubmitted.push(launch);
    this.#unreported.push(launch);
    this.advance();
  }

  /**
   * Reports the launches that have ended or are overdue, and submits those that no longer have to wait. The stream must
   * just have been polled, or a kernel that ended while this thread was compiling would seem overdue.
   */
  advance(): void {
    if (this.#deadline && this.card.now() > this.#deadline.at) {
      this.card.reply({ type: "overdue", id: this.#deadline.id });
      this.#deadline = undefined;
    }
    for (let launch; (launch = this.#unsubmitted.first) && this.#canSubmit(launch);) {
      this.#unsubmitted.shift();
      this.#run(launch);
    }
    // A job may be reported only after the transfers into its blocks.
    for (let launch; (launch = this.#unreported.first)?.times && !launch.blocks.some(isUploading);) {
      this.#unreported.shift();
      const { id, timed } = launch.command;
      const { startedAt, endedAt, ms } = launch.times;
      const outcome = this.card.isLost ? "returned" : launch.outcome;
      this.card.reply({
        type: "launched",
        id,
        outcome,
        startedAt,
        endedAt,
        measuredMs: timed && !this.check ? ms : NaN,
      });
    }
  }

  #load(program: Program): CudaKernel {
    const { card } = this;
    const startedAt = card.now();
    const kernel = loadKernel(program, card);
    card.reply({ type: "compiled", startedAt, endedAt: card.now() });
    return kernel;
  }

  /** It is apart from `advance`, which the thread spins on, and where its closure would leave garbage at every call. */
  #run(launch: Launch): void {
    if (launch.command.first) this.#halted = false;
    launch.outcome = this.#refusalOf(launch) ?? "done";
    if (launch.outcome !== "done") this.#end(launch, this.#timesSince(this.card.now()));
    else if (launch.dispatches.some(isUnsupported)) void this.#runWithFallback(launch);
    else this.#submit(launch, launch.dispatches, launch.command.wanted, (times) => this.#end(launch, times));
  }

  #canSubmit(launch: Launch): boolean {
    return !this.isAway && !(launch.command.follows && this.#unconfirmed > 0) && !launch.blocks.some(isUploadInDoubt);
  }

  #refusalOf(launch: Launch): JobOutcome | undefined {
    if (this.#halted || this.card.isLost) return "returned";
    // The runtime makes room after a buffer has been refused. It knows nothing of tables, and would try again for ever.
    if (launch.blocks.some(isInvalid)) return launch.blocks.some(isInvalidBuffer) ? "returned" : NO_ROOM_FOR_SUMS;
    return launch.dispatches.find(hasFailure)?.pipeline.failure;
  }

  #submit(
    launch: Launch,
    dispatches: readonly Dispatch[],
    wanted: readonly number[],
    done: (times: Times) => void,
  ): void {
    const { id, timed, timeout } = launch.command;
    const waits = launch.blocks.some(isUploading) && this.#waitForUploads(launch);
    const canFail = dispatches.some(mayCallFail);
    const reading = canFail || wanted.length > 0 ? this.readout.reading(canFail, wanted) : undefined;
    if (timeout < Infinity) this.#startClock(id, timeout);
    if (canFail) this.#unconfirmed++;
    const work: StreamWork = (driver, stream) => {
      reading?.begin(driver, stream);
      try {
        for (let at = 0; at < dispatches.length; at++) enqueue(dispatches[at], this, driver, stream);
      } catch (error) {
        // If the context is spoilt, the stream finds that out next, and the launch is handed back after all.
        launch.outcome = { code: "KERNEL_FAILED", message: `the GPU rejected it: ${messageOf(error)}` };
        this.#halted = true;
      }
      reading?.end(driver, stream);
    };
    // A kernel that waits for an upload does not start when it is submitted, so only the card can say when it does.
    this.stream.submit(work, timed || waits, (times) => {
      this.#deadline = undefined;
      if (canFail) this.#unconfirmed--;
      const failCode = reading?.collect();
      if (failCode !== undefined && launch.outcome === "done")
        launch.outcome = this.#planner.failureOf(launch.dispatches, failCode);
      done(times);
    });
  }

  /** A time limit counts from the end of all that is in the stream now: earlier kernels, and the waits for uploads. */
  #startClock(id: number, timeout: number): void {
    const start = (): void => void (this.#deadline = { id, at: this.card.now() + timeout });
    this.stream.submit(() => {}, false, start);
  }

  /** Makes the stream wait for the launch's uploads. True if there were any to wait for. */
  #waitForUploads({ blocks }: Launch): boolean {
    let waits = false;
    for (const { upload } of blocks) if (upload?.last && this.stream.waitFor(upload.last)) waits = true;
    return waits;
  }

  /** Runs a launch's dispatches one at a time, each on the card or through WebGPU. */
  async #runWithFallback(launch: Launch): Promise<void> {
    const { command, dispatches } = launch;
    const onCard = (some: Dispatch[], wanted: number[] = []): Promise<Times> =>
      new Promise((resolve) => this.#submit(launch, some, wanted, resolve));
    const overdue = (): void => this.card.reply({ type: "overdue", id: command.id });
    this.isAway = true;
    const { endedAt } = await onCard([]);
    for (const dispatch of dispatches) {
      if (launch.outcome !== "done" || this.card.isLost) break;
      if (dispatch.pipeline.unsupported) launch.outcome = await this.fallback.run(dispatch, command.timeout, overdue);
      else await onCard([dispatch]);
    }
    if (launch.outcome === "done") await onCard([], command.wanted);
    this.isAway = false;
    this.#end(launch, this.#timesSince(endedAt));
  }

  #end(launch: Launch, times: Times): void {
    launch.times = times;
    this.#halted ||= launch.outcome !== "done";
  }

  #timesSince(startedAt: number): Times {
    const endedAt = this.card.now();
    return { startedAt, endedAt, ms: endedAt - startedAt };
  }
}

const isUnsupported = ({ pipeline }: Dispatch): boolean => Boolean(pipeline.unsupported);
const hasFailure = ({ pipeline }: Dispatch): boolean => pipeline.failure !== undefined;
const mayCallFail = ({ pipeline }: Dispatch): boolean => pipeline.program.gpu?.canFail === true;
const isInvalid = (block: Block): boolean => block.isInvalid;
const isInvalidBuffer = (block: Block): boolean => block.isInvalid && block.id >= 0;
const isUploading = ({ upload }: Block): boolean => upload !== undefined;
const isUploadInDoubt = ({ upload }: Block): boolean => upload !== undefined && upload.last === undefined;

function blocksOf(dispatches: readonly Dispatch[]): Block[] {
  const blocks: Block[] = [];
  for (let at = 0; at < dispatches.length; at++) blocks.push(...dispatches[at].blocks);
  return blocks;
}
