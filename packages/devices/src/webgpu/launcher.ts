import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "@millrace/base";
import type { Failure, JobOutcome, Program } from "@millrace/scheduler";
import type { Block, Blocks } from "./blocks.js";
import { FIND_PROGRAM } from "../wgsl/builtin-programs.js";
import * as Flat from "../gpu/dispatch.js";
import { EXACT_CELLS, EXACT_WORDS, ROUND_PROGRAM } from "../wgsl/exact-sum.js";
import type { GpuTransfers } from "./gpu-transfers.js";
import type { OpenGpu } from "./open-gpu.js";
import { Pipeline } from "./pipelines.js";
import { type LaunchCommand, TASKS_IN_PART } from "../gpu/protocol.js";
import { type Reading, Readout } from "./readout.js";
import { type Dispatch, type Recorder, dispatchOverBlock } from "./recorder.js";
import { Timeline } from "../gpu/timeline.js";

/** Checking mode fills `write` buffers with this word before a kernel. It is a NaN that no arithmetic produces. */
const UNWRITTEN = 0x7fa5c3d9;
/**
 * The `fail` code for an unwritten slot is this plus the slot's index. The lowest code is the one reported, so a high
 * one lets the kernel's own failure win.
 */
const UNWRITTEN_CODE = 0xffffff00;

/**
 * The most workgroups for a strided shader: enough to fill the largest GPUs twice over. More would be slower, because
 * each workgroup of an accumulating shader ends with atomics on the buffer.
 */
const STRIDED_WORKGROUPS = 2048;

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
    if (check) this.define(FIND_PROGRAM);
  }

  define(program: Program): void {
    const pipeline = new Pipeline(this.gpu.device, program);
    this.#pipelines.set(program.id, pipeline);
    this.gpu.track(pipeline.compiled);
    if (pipeline.shader.exactSlots.length > 0 && !this.#pipelines.has(ROUND_PROGRAM.id)) this.define(ROUND_PROGRAM);
  }

  forget(programId: number): void {
    this.#pipelines.delete(programId);
    this.recorder.forgetBindGroups();
  }

  start(command: LaunchCommand): void {
    this.#queue.push({ command, dispatches: this.#parse(command.dispatches) });
    this.#advance();
  }

  #parse(list: readonly number[]): Dispatch[] {
    const dispatches: Dispatch[] = [];
    for (let at = 0; at < list.length;) {
      const pipeline = this.#pipelines.get(list[at + Flat.PROGRAM_ID]) as Pipeline;
      const workgroups = list.slice(at + Flat.WORKGROUPS, (at += Flat.BINDINGS));
      const { isStrided, exactSlots } = pipeline.shader;
      if (isStrided) workgroups.splice(0, 2, Math.min(STRIDED_WORKGROUPS, workgroups[0]), 1);
      const blocks: Block[] = [];
      const boundBytes: number[] = [];
      const isEmpty: boolean[] | undefined = this.check ? [] : undefined;
      for (; blocks.length < pipeline.program.slots.length; at += Flat.BINDING_WORDS) {
        blocks.push(this.blocks.get(list[at + Flat.BLOCK_ID], list[at + Flat.BLOCK_SIZE]));
        boundBytes.push(Flat.paddedBytes(list[at + Flat.BYTES]));
        isEmpty?.push(list[at + Flat.BYTES] === 0);
      }
      const params = list.slice(at, (at += pipeline.paramWords));
      const shapes = list.slice(at, (at += pipeline.shapeWords));
      const dispatch = { pipeline, workgroups, blocks, boundBytes, params, shapes };
      if (isEmpty) dispatches.push(...this.#withChecks(dispatch, isEmpty));
      else dispatches.push(dispatch);
      if (exactSlots.length > 0) dispatches.push(...this.#roundingsAfter(dispatch));
    }
    return dispatches;
  }

  #roundingsAfter({ pipeline, blocks, boundBytes }: Dispatch): Dispatch[] {
    const { exactSlots } = pipeline.shader;
    const table = this.recorder.exactTable(exactSlots.length);
    return exactSlots.map((slot, index) => {
      const bytes = Math.min(boundBytes[slot], 4 * EXACT_CELLS);
      return {
        pipeline: this.#pipelines.get(ROUND_PROGRAM.id) as Pipeline,
        workgroups: Flat.eachWorkgroups(bytes / 4),
        blocks: [blocks[slot], table],
        boundBytes: [bytes, table.buffer.size],
        params: [index * EXACT_WORDS],
        shapes: [],
      };
    });
  }

  #withChecks(dispatch: Dispatch, isEmpty: readonly boolean[]): Dispatch[] {
    const { pipeline, blocks, boundBytes } = dispatch;
    const find = this.#pipelines.get(FIND_PROGRAM.id) as Pipeline;
    const slots = pipeline.program.slots.flatMap(({ use }, slot) =>
      use === "overwrite" && !isEmpty[slot] ? [slot] : [],
    );
    return [
      ...slots.map((slot) =>
        dispatchOverBlock(this.transfers.fillPipeline, blocks[slot], boundBytes[slot], [UNWRITTEN]),
      ),
      dispatch,
      ...slots.map((slot) =>
        dispatchOverBlock(find, blocks[slot], boundBytes[slot], [UNWRITTEN, UNWRITTEN_CODE + slot]),
      ),
    ];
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
    const timer =
      command.timeout < Infinity && setTimeout(() => gpu.reply({ type: "overdue", id: command.id }), command.timeout);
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
      if (!error && reading?.failCode !== undefined) outcome = this.#failureOf(launch, reading.failCode);
      return { outcome, submittedAt, observedAt: gpu.now(), span: reading?.span };
    } catch (thrown) {
      gpu.lose(messageOf(thrown));
      await Promise.resolve(); // `#advance` may still be on the stack.
      return { outcome: "returned" };
    } finally {
      if (timer) clearTimeout(timer);
      confirm();
    }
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

  #failureOf({ dispatches }: Launch, failCode: number): Failure {
    const slots = dispatches.find(({ pipeline }) => pipeline.program.id >= 0)?.pipeline.program.slots;
    const unwritten = this.check ? slots?.[failCode - UNWRITTEN_CODE] : undefined;
    return unwritten
      ? {
          code: "CHECK_FAILED",
          message: `it left part of "${unwritten.name}" unwritten; declare it readwrite to keep it`,
        }
      : { code: "KERNEL_FAILED", message: `it called fail(${failCode})`, failCode };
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
