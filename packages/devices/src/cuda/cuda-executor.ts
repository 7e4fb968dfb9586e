import { bytesPerElement, volume } from "@millrace/base";
import type { DataHandle, FileStore, FillStore, GpuStore, LinkGraph, Transfer } from "@millrace/memory";
import type { Call, Job, JobOutcome, Program } from "@millrace/scheduler";
import { SMALL_COPY_BYTES } from "../copy/copier.js";
import { layoutOf } from "../copy/layout.js";
import { moveBytes } from "../copy/move-bytes.js";
import { openSide } from "../copy/sides.js";
import type { ClientConnection } from "../gpu/connection.js";
import { dispatchOf } from "../gpu/dispatch.js";
import { type GpuChoice, GpuExecutor, type GpuOptions, labelOf } from "../gpu/gpu-executor.js";
import type { Reply } from "../gpu/protocol.js";
import type { ThreadClient } from "../gpu/thread-client.js";
import type { CardDescription } from "./driver.js";
import { MAX_BUFFER_BYTES } from "./driver.js";
import { EarlyReads } from "./early-reads.js";
import type { PinnedMemory, Sender } from "./pinned-memory.js";
import { CUDA_LINK_SPEED, CUDA_TRAITS, CUDA_WORKGROUP, cudaRefusal } from "./traits.js";

/** Programs that have a `cuda` body, without their other one. */
const cudaPrograms = new WeakMap<Program, Program>();

function withCudaBodyAlone(program: Program): Program {
  let alone = cudaPrograms.get(program);
  if (!alone) cudaPrograms.set(program, (alone = { ...program, gpu: undefined }));
  return alone;
}

/** An NVIDIA card that is opened through its driver. */
export class CudaExecutor extends GpuExecutor {
  readonly #earlyReads: EarlyReads;
  /** Downloads that were served from early reads, and wait for `poll` to be reported. */
  #served: { readonly transfer: Transfer; readonly at: number }[] = [];
  /** It flushes through the executor, so that no job joins a launch that has been sent already. */
  readonly #sender: Sender = { send: (command) => this.connection.send(command), flush: () => this.flush() };

  constructor(
    private readonly thread: ThreadClient,
    connection: ClientConnection,
    earlyReads: SharedArrayBuffer,
    choice: GpuChoice,
    options: GpuOptions,
    private readonly pinned: PinnedMemory,
    topology: LinkGraph,
  ) {
    const { capability: computeCapability, multiprocessors } = choice.adapter.card as CardDescription;
    const limits = { maxBufferBytes: MAX_BUFFER_BYTES, ...CUDA_WORKGROUP, computeCapability, multiprocessors };
    const label = labelOf(choice, "cuda", limits);
    // The same card's links are much slower through WebGPU, so their stored costs are kept apart.
    const [model, link] = [`${label.name} (CUDA)`, { nominal: CUDA_LINK_SPEED }];
    super(connection, { label, traits: CUDA_TRAITS, budget: choice.budget, model, link }, options, topology);
    this.#earlyReads = new EarlyReads(earlyReads);
  }

  /** Adds a direct link from another card, which has this place among the thread's. */
  linkFrom(peer: CudaExecutor, card: number, topology: LinkGraph): void {
    const start = (transfer: Transfer): void => {
      this.#earlyReads.forget(transfer.target.region.store as GpuStore);
      this.sendTransfer(transfer, true, { kind: "peer", card, block: transfer.source.region.store as GpuStore });
    };
    topology.connect({ from: peer.space, to: this.space, nominal: CUDA_LINK_SPEED, start });
  }

  refusal(program: Program, operands: readonly DataHandle[]): string | undefined {
    return cudaRefusal(this.label, program, operands);
  }

  release({ id }: Program): void {
    this.forgetProgram(id);
  }

  override poll(): boolean {
    const served = this.#served;
    if (served.length === 0) return super.poll();
    this.#served = [];
    for (const { transfer, at } of served) transfer.finish(undefined, at, at);
    super.poll();
    return true;
  }

  /** The thread is told only addresses, so it holds no arena. */
  forget(): void {}

  /** Closes all the cards of its thread. */
  close(): Promise<void> {
    return this.thread.close();
  }

  protected encode(call: Call): number[] {
    const program = call.program.cuda ? withCudaBodyAlone(call.program) : call.program;
    this.define(program);
    return dispatchOf(program, call, program.gpu ? call.workgroups : call.cudaLaunch);
  }

  protected listWanted(job: Job, wanted: number[]): void {
    this.#earlyReads.onLaunch(job, wanted);
  }

  protected override onFinished(job: Job, outcome: JobOutcome): void {
    this.#earlyReads.onFinished(job, outcome === "done");
  }

  protected startTransfer(transfer: Transfer, isUpload: boolean): void {
    const { handle, source, target, bytes } = transfer;
    if (isUpload) this.#earlyReads.forget(target.region.store as GpuStore);
    else if (this.#serveEarly(transfer)) return;
    const { store, extent } = (isUpload ? source : target).region;
    if (store.kind !== "memory") {
      if (store.kind === "file") this.options.onBulkCopy(bytes);
      return this.sendTransfer(transfer, isUpload, store as FileStore | FillStore);
    }
    const array = { store, bytes: volume(extent) * bytesPerElement(handle.type) };
    const host = this.pinned.locate(array, bytes, isUpload, this.#sender);
    if (bytes > SMALL_COPY_BYTES) this.options.onBulkCopy(host.pin === undefined ? bytes : 0);
    this.sendTransfer(transfer, isUpload, host);
  }

  protected override onReply(reply: Reply): void {
    if (reply.type === "unpinned") this.pinned.onUnpinned(reply.id);
    else super.onReply(reply);
  }

  #serveEarly(transfer: Transfer): boolean {
    const { handle, source, target, shape, bytes } = transfer;
    const { store } = target.region;
    const from = this.#earlyReads.find(source.region.store as GpuStore);
    if (!from || store.kind !== "memory") return false;
    const layout = layoutOf(source.region, target.region, shape, bytesPerElement(handle.type));
    moveBytes({ source: from, target: openSide(store, "target", bytes), layout, begin: 0, end: bytes }, 0, bytes);
    this.#served.push({ transfer, at: this.now() });
    return true;
  }
}
