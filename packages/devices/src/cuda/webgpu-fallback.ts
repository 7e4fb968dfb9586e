import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@millrace/base";
import { newArena } from "@millrace/memory";
import type { JobOutcome, Program } from "@millrace/scheduler";
import { layoutOf } from "../copy/layout.js";
import type { Side } from "../copy/move-bytes.js";
import { Doorbell } from "../doorbell.js";
import type { ClientConnection } from "../gpu/connection.js";
import type { Command, Reply, TransferCommand } from "../gpu/protocol.js";
import type { ThreadClient } from "../gpu/thread-client.js";
import type { AdapterInfo } from "../adapters/adapter-info.js";
import { listAdapters } from "../adapters/list-adapters.js";
import { openWebGpuThread } from "../webgpu/open-thread.js";
import { dispatchProblem, isTooLong, partsOf, splitIdOf, splitProgram } from "../webgpu/split-dispatch.js";
import { appendParamWords } from "../wgsl/params.js";
import type { Card } from "./card.js";
import type { CardStream } from "./card-stream.js";
import type { Dispatch } from "./enqueue.js";
import type { StagedCopies } from "./staged-copies.js";

/** A dispatch's buffer, in host memory on its way between the two APIs. */
interface Parcel {
  readonly side: Side;
  readonly isWritten: boolean;
  readonly transfer: Omit<TransferCommand, "type">;
}

/** A runtime may have found the card without asking WebGPU. */
async function withSelector(adapter: AdapterInfo): Promise<AdapterInfo | undefined> {
  return adapter.selector ? adapter : (await listAdapters("cuda")).adapters.find(({ uuid }) => uuid === adapter.uuid);
}

/**
 * Runs the kernels that Millrace's compiler cannot take, on the same card through WebGPU. The two APIs share no memory, so
 * each dispatch's buffers go there through the host, and its results come back.
 */
export class WebGpuFallback {
  #thread: Promise<ThreadClient> | undefined;
  #connection: ClientConnection | undefined;
  readonly #programs = new Set<number>();

  constructor(
    private readonly card: Card,
    private readonly adapter: AdapterInfo,
    private readonly staged: StagedCopies,
    private readonly uploads: CardStream,
    private readonly epoch: bigint,
  ) {}

  /** Nothing else may be using the dispatch's blocks. It never rejects. */
  async run(dispatch: Dispatch, timeout: number, overdue: () => void): Promise<JobOutcome> {
    const { program, unsupported } = dispatch.pipeline;
    try {
      const problem = dispatchProblem(program, dispatch.workgroups);
      if (problem !== undefined) throw new Error(problem);
      await this.#define(program, unsupported);
    } catch (error) {
      const message = `Millrace's compiler cannot take its WGSL (${unsupported}), nor can WebGPU run it: ${messageOf(error)}`;
      return { code: "SHADER_INVALID", message };
    }
    try {
      return await this.#dispatch(dispatch, timeout, overdue);
    } catch (error) {
      return { code: "KERNEL_FAILED", message: `it could not run through WebGPU: ${messageOf(error)}` };
    }
  }

  forget(programId: number): void {
    for (const id of [programId, splitIdOf({ id: programId })]) {
      if (this.#programs.delete(id)) this.#connection?.send({ type: "forget-program", id });
    }
  }

  async close(): Promise<void> {
    await (await this.#thread?.catch(() => undefined))?.close();
  }

  async #define(program: Program, reason: string | undefined): Promise<void> {
    if (this.#programs.has(program.id)) return;
    if (program.gpu?.usesF64) throw new Error("it has no f64");
    const adapter = await withSelector(this.adapter);
    if (!adapter?.selector) throw new Error("it cannot open this card");
    const options = {
      doorbell: new Doorbell().memory,
      copier: { queue: undefined, client: 0 },
      epoch: this.epoch,
      check: false,
    };
    this.#thread ??= openWebGpuThread(adapter, options).then(({ thread }) => thread);
    [this.#connection] = (await this.#thread).connections;
    this.#connection.send({ type: "program", program });
    this.#programs.add(program.id);
    const message = `kernel "${program.name}" runs through WebGPU, with its buffers copied there and back for each task, because Millrace's compiler cannot take it: ${reason}`;
    this.card.reply({ type: "warning", message });
  }

  async #dispatch(dispatch: Dispatch, timeout: number, overdue: () => void): Promise<JobOutcome> {
    const { pipeline, blocks, boundBytes } = dispatch;
    const connection = this.#connection as ClientConnection;
    const cleanUp: Command[] = [];
    const parcels = boundBytes.map((bytes, id): Parcel => {
      const arena = newArena(new SharedArrayBuffer(bytes));
      const whole = { extent: [bytes], start: [0] };
      connection.send({ type: "arena", arena });
      cleanUp.push({ type: "forget-arena", id: arena.id }, { type: "destroy-block", id });
      const [block, other] = [
        { kind: "gpu", id, size: bytes } as const,
        { kind: "memory", arena: arena.id, offset: 0 } as const,
      ];
      return {
        side: { kind: "buffer", buffer: arena.buffer, base: 0 },
        isWritten: pipeline.program.slots[id].use !== "read",
        transfer: {
          id,
          block,
          bytes,
          other,
          layout: layoutOf(whole, whole, [bytes], 1),
          name: pipeline.program.slots[id].name,
        },
      };
    });
    try {
      for (const { side, transfer } of parcels) {
        await this.staged.download(blocks[transfer.id].address, side, transfer.layout, transfer.bytes);
        await this.#ask({ ...transfer, type: "upload" });
      }
      const dispatches = this.#encode(dispatch);
      const flags = { first: true, follows: false, timed: false };
      const outcome = await this.#ask({ type: "launch", id: 0, dispatches, ...flags, timeout, wanted: [] }, overdue);
      if (outcome !== "done") return outcome;
      for (const { side, transfer } of parcels.filter(({ isWritten }) => isWritten)) {
        await this.#ask({ ...transfer, type: "download" });
        await this.staged.upload(side, blocks[transfer.id].address, transfer.layout, transfer.bytes);
      }
      await this.uploads.run(() => {});
      return "done";
    } finally {
      for (const command of cleanUp) connection.send(command);
      connection.flush();
    }
  }

  /** The dispatch as a list of numbers, in parts if it is too long for WebGPU. A block's id there is its slot. */
  #encode({ pipeline: { program }, workgroups, boundBytes, params, shapes }: Dispatch): number[] {
    const bindings = boundBytes.flatMap((bytes, id) => [id, bytes, bytes]);
    if (!isTooLong(workgroups)) return [program.id, ...workgroups, ...bindings, ...params, ...shapes];
    const split = splitProgram(program) as Program;
    if (!this.#programs.has(split.id)) this.#connection?.send({ type: "program", program: split });
    this.#programs.add(split.id);
    // The parameters have been encoded already, each as one word, and only need laying out again.
    const asWords: Program = { ...split, params: split.params.map((param) => ({ ...param, type: "u32" })) };
    return partsOf(workgroups).flatMap((part) => {
      const list = [split.id, ...part.workgroups, ...bindings];
      appendParamWords(list, asWords, [...params.slice(0, program.params.length), ...part.params]);
      return [...list, ...shapes];
    });
  }

  /** Sends a transfer or a launch, and waits for its end. It throws for all that is not the kernel's own fault. */
  async #ask(command: Command, overdue?: () => void): Promise<JobOutcome> {
    const connection = this.#connection as ClientConnection;
    connection.send(command);
    connection.flush();
    for (;;) {
      const reply: Reply | undefined = connection.receive();
      if (!reply && connection.endReason) throw new Error(connection.endReason);
      if (!reply) await sleep(1);
      else if (reply.type === "overdue") overdue?.();
      else if (reply.type === "transferred" && reply.error) throw new Error(reply.error.message);
      else if (reply.type === "transferred") return "done";
      else if (reply.type === "launched" && reply.outcome === "returned") throw new Error("the device was lost");
      else if (reply.type === "launched") return reply.outcome;
    }
  }
}
