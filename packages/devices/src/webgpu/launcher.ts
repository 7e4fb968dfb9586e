import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "@millrace/base";
import type { JobOutcome, Program } from "@millrace/scheduler";
import type { Block, Blocks } from "./blocks.js";
import { LaunchPlanner, type LaunchResources } from "../gpu/launch-plan.js";
import type { GpuTransfers } from "./gpu-transfers.js";
import type { OpenGpu } from "./open-gpu.js";
import { Pipeline } from "./pipelines.js";
import { type LaunchCommand, TASKS_IN_PART } from "../gpu/protocol.js";
import { type Reading, Readout } from "./readout.js";
import type { Dispatch, Recorder } from "./recorder.js";
import { Timeline } from "../gpu/timeline.js";

interface Launch {
  readonly command: LaunchCommand;
  readonly dispatches: readonly Dispatch[];
}

/**
 * Submits launches in order, each as soon as its uploads are in the GPU's queue. If WebGPU rejects a dispatch, it still
 * runs the later ones, on stale data. So a launch that depends on others waits until they are confirmed: until they
 * have passed validation or, if they can call `fail`, until they have finished.
 */
export class Launcher {
  readonly #pipelines = new Map<number, Pipeline>();
  readonly #planner: LaunchPlanner<Pipeline, Block>;
  readonly #readout: Readout;
  readonly #queue: Launch[] = [];
  #isWaiting = false;
  /** How many submitted launches might still turn out to have failed. */
  #unconfirmed = 0;
  /**
   * Set when a launch does not succeed. Later launches are handed back unstarted until one is marked `first`, which
   * shows that the runtime has heard of the failure.
   */
  #halted = false;
  readonly #timeline = new Timeline();
  /** The end of a chain of promises that sends the replies in the order of the launches. */
  #replied: Promise<void> = Promise.resolve();

  constructor(
    private readonly gpu: OpenGpu,
    private readonly blocks: Blocks,
    private readonly recorder: Recorder,
    private readonly transfers: GpuTransfers,
    private readonly check: boolean,
  ) {
    this.#readout = new Readout(gpu.device);
    const resources: LaunchResources<Pipeline, Block> = {
      pipeline: (id) => this.#pipelines.get(id) as Pipeline,
      builtIn: (program) => this.#pipelines.get(program.id) ?? this.define(program),
      block: (id, size) => blocks.get(id, size),
      exactTable: (sums) => recorder.exactTable(sums),
    };
    this.#planner = new LaunchPlanner(resources, check);
  }

  define(program: Program): Pipeline {
    const { gpu } = this;
    const startedAt = gpu.now();
    const pipeline = new Pipeline(gpu.device, program);
    this.#pipelines.set(program.id, pipeline);
    gpu.track(pipeline.compiled.then(() => gpu.reply({ type: "compiled", startedAt, endedAt: gpu.now() })));
    return pipeline;
  }

  forget(programId: number): void {
    this.#pipelines.delete(programId);
    this.recorder.forgetBindGroups();
  }

  start(command: LaunchCommand): void {
    this.#queue.push({ command, dispatches: this.#planner.plan(command.dispatches) });
    this.#advance();
  }

  #advance(): void {
    while (this.#queue.length > 0 && !this.#isWaiting) {
      const launch = this.#queue[0];
      if (launch.command.follows && this.#unconfirmed > 0) return;
      const prerequisite = pendingPrerequisiteOf(launch);
      if (prerequisite) return this.#waitFor(prerequisite);
      this.#queue.shift();
      if (launch.command.first) this.#halted = false;
      const refusal = this.#refusalOf(launch);
      if (refusal) this.#halted = true;
      this.#report(launch, refusal ? Promise.resolve({ outcome: refusal }) : this.#submit(launch));
      // Yield after a long launch. Dawn reports finished work only between turns of the event loop, and the runtime
      // waits for those reports before it sends more work.
      if (launch.dispatches.length >= TASKS_IN_PART) this.#waitFor(nextTurn());
    }
  }

  #waitFor(prerequisite: Promise<unknown>): void {
    this.#isWaiting = true;
    this.gpu.track(prerequisite.finally(this.#resume));
  }

  readonly #resume = (): void => {
    this.#isWaiting = false;
    this.#advance();
  };

  #refusalOf({ dispatches }: Launch): JobOutcome | undefined {
    if (this.#halted || this.gpu.isLost) return "returned";
    if (dispatches.some(({ blocks }) => blocks.some(({ isInvalid }) => isInvalid))) return "returned";
    return dispatches.find(({ pipeline }) => pipeline.failure)?.pipeline.failure;
  }

  async #submit(launch: Launch): Promise<Result> {
    const { gpu } = this;
    const { command, dispatches } = launch;
    const canFail = dispatches.some(({ pipeline }) => pipeline.program.gpu?.canFail);
    const submittedAt = gpu.now();
    const timer = command.timeout < Infinity && this.#startClock(command);
    let outcome: JobOutcome = "done";
    let isUnconfirmed = true;
    const confirm = (): void => {
      if (!isUnconfirmed) return;
      isUnconfirmed = false;
      this.#halted ||= outcome !== "done";
      this.#unconfirmed--;
      this.#advance();
    };
    this.#unconfirmed++;
    try {
      const { rejection, finished } = this.#encode(launch, canFail);
      const error = await rejection;
      if (error) outcome = { code: "KERNEL_FAILED", message: `the GPU rejected it: ${error.message.trim()}` };
      if (error) this.recorder.forgetBindGroups();
      if (!canFail) confirm();
      const reading = await finished;
      if (!error && reading?.failCode !== undefined) outcome = this.#planner.failureOf(dispatches, reading.failCode);
      return { outcome, submittedAt, observedAt: gpu.now(), span: reading?.span };
    } catch (thrown) {
      gpu.lose(messageOf(thrown));
      await Promise.resolve(); // `#advance` may still be on the stack.
      return { outcome: "returned" };
    } finally {
      if (timer) void timer.then(clearTimeout);
      confirm();
    }
  }

  /** A time limit counts from the end of the earlier launches. */
  async #startClock({ id, timeout }: LaunchCommand): Promise<NodeJS.Timeout> {
    await this.#replied;
    return setTimeout(() => this.gpu.reply({ type: "overdue", id }), timeout);
  }

  #encode({ command, dispatches }: Launch, canFail: boolean): Submission {
    const { device } = this.gpu;
    this.transfers.discardPrefetchedWrittenBy(dispatches);
    const timedPass = command.timed ? this.#readout.timedPass : undefined;
    const status = canFail ? this.recorder.status : undefined;
    let read: (() => Promise<Reading>) | undefined;
    // An error scope is slow, and a dispatch that passed validation once will pass again. So a scope is opened only for
    // a new bind group, or while an earlier launch is unconfirmed and its bind groups might be invalid.
    let isScoped = false;
    const openScope = (): void => {
      if (!isScoped) device.pushErrorScope("validation");
      isScoped = true;
    };
    if (this.#unconfirmed > 1) openScope();
    const after = (encoder: GPUCommandEncoder): void => {
      if (status || timedPass) read = this.#readout.record(encoder, command.timed, status);
    };
    this.recorder.submit(dispatches, {
      descriptor: timedPass,
      clearsStatus: canFail,
      beforeNewBindGroup: openScope,
      after,
    });
    const rejection = isScoped ? device.popErrorScope() : undefined;
    const submission = { rejection, finished: read?.() ?? device.queue.onSubmittedWorkDone() };
    this.gpu.track(submission.finished);
    for (let at = 0; at < command.wanted.length; at += 2) {
      this.transfers.prefetchReadBack(this.blocks.get(command.wanted[at], 0), command.wanted[at + 1]);
    }
    return submission;
  }

  #report({ command }: Launch, result: Promise<Result>): void {
    const { gpu } = this;
    this.#replied = this.#replied.then(async () => {
      const { outcome, span, observedAt = gpu.now(), submittedAt = observedAt } = await result;
      const { startedAt, endedAt, ms } = this.#timeline.timesOf(span, submittedAt, observedAt);
      const measuredMs = command.timed && !this.check ? ms : NaN;
      // A lost device still reports that its work succeeded, so its outcomes cannot be trusted.
      const trusted = gpu.isLost ? "returned" : outcome;
      gpu.reply({ type: "launched", id: command.id, outcome: trusted, startedAt, endedAt, measuredMs });
    });
    gpu.track(this.#replied);
  }
}

interface Submission {
  readonly rejection: Promise<GPUError | null> | undefined;
  readonly finished: Promise<Reading | undefined>;
}

interface Result {
  readonly outcome: JobOutcome;
  readonly submittedAt?: number;
  readonly observedAt?: number;
  readonly span?: Reading["span"];
}

/** A compilation, allocation or upload that the launch must still wait for, if there is one. */
function pendingPrerequisiteOf({ dispatches }: Launch): Promise<unknown> | undefined {
  for (const { pipeline, blocks } of dispatches) {
    if (!pipeline.pipeline && !pipeline.failure) return pipeline.compiled;
    for (const block of blocks) if (block.pending) return block.pending;
  }
  return undefined;
}
