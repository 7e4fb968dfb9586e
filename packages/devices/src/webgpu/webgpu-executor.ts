import type { Arena, DataHandle, GpuStore, LinkGraph, Store, Transfer } from "@millrace/memory";
import type { Call, Job, Program } from "@millrace/scheduler";
import { SMALL_COPY_BYTES } from "../copy/copier.js";
import { dispatchOf } from "../gpu/dispatch.js";
import { type GpuChoice, GpuExecutor, type GpuOptions, labelOf } from "../gpu/gpu-executor.js";
import type { TransferCommand } from "../gpu/protocol.js";
import type { ThreadClient } from "../gpu/thread-client.js";
import { oneAtATime } from "./adapters/lifecycle-lock.js";
import { keepDriversLoaded } from "./adapters/vulkan.js";
import { openWebGpuThread } from "./open-thread.js";
import { Relay } from "./relay.js";
import { isTooLong, partsOf, splitIdOf, splitProgram } from "./split-dispatch.js";
import { CHUNK_BYTES } from "./staging.js";
import { type Capabilities, WEBGPU_LINK, webGpuRefusal, webGpuTraits } from "./traits.js";

/** By download. All GPUs share it, since one uploads what another downloads. */
const relays = new WeakMap<Transfer, Relay>();

/** Some of the programs that are compiled ahead may end up elsewhere, and closing waits for all of them. */
const MOST_COMPILED_AHEAD = 16;

/** An adapter that is opened through WebGPU, on a thread of its own. */
export class WebGpuExecutor extends GpuExecutor {
  readonly #knownArenas = new Set<number>();

  static async open(choice: GpuChoice, options: GpuOptions, topology: LinkGraph): Promise<WebGpuExecutor> {
    const { thread, capabilities } = await openWebGpuThread(choice.adapter, options.thread);
    // This is done on the runtime's thread, because a GPU's thread is new each time and would keep another instance.
    if (choice.adapter.selector?.backend === "vulkan") await oneAtATime(async () => keepDriversLoaded());
    return new WebGpuExecutor(thread, capabilities, choice, options, topology);
  }

  private constructor(
    private readonly thread: ThreadClient,
    readonly capabilities: Capabilities,
    choice: GpuChoice,
    options: GpuOptions,
    topology: LinkGraph,
  ) {
    const { maxBufferBytes, workgroupBytes, workgroupThreads } = capabilities;
    const label = labelOf(choice, "webgpu", { maxBufferBytes, workgroupBytes, workgroupThreads });
    const traits = webGpuTraits(label.software);
    const description = { label, traits, budget: choice.budget, model: label.name, link: WEBGPU_LINK };
    super(thread.connections[0], description, options, topology);
  }

  refusal(program: Program, operands: readonly DataHandle[]): string | undefined {
    return webGpuRefusal(this.label, this.capabilities, program, operands);
  }

  release(program: Program): void {
    for (const id of [program.id, splitIdOf(program)]) this.forgetProgram(id);
  }

  forget(arena: Arena): void {
    if (this.#knownArenas.delete(arena.id)) this.connection.send({ type: "forget-arena", id: arena.id });
  }

  close(): Promise<void> {
    return oneAtATime(() => this.thread.close());
  }

  protected encode(call: Call): number[] {
    const { operands, shapes, replicas, workgroups } = call;
    const isSplit = isTooLong(workgroups);
    const program = isSplit ? (splitProgram(call.program) as Program) : call.program;
    // The thread has to wait for this program's compilation anyway, so it is also given others that will soon be needed.
    // A software adapter is not, since it may take seconds over each shader, on the cores that run the tasks.
    if (this.define(program) && !this.label.software)
      for (const upcoming of this.listener.upcomingPrograms(MOST_COMPILED_AHEAD)) this.define(upcoming);
    if (!isSplit) return dispatchOf(program, call, workgroups);
    const buffers = { operands, shapes, replicas };
    return partsOf(workgroups).flatMap((part) =>
      dispatchOf(program, { ...buffers, params: [...call.params, ...part.params] }, part.workgroups),
    );
  }

  protected listWanted({ operands, replicas, options }: Job, wanted: number[]): void {
    for (const slot of options.wanted) wanted.push((replicas[slot].store as GpuStore).id, operands[slot].bytes);
  }

  protected startTransfer(transfer: Transfer, isUpload: boolean): void {
    const { source, target, bytes } = transfer;
    const { store } = (isUpload ? source : target).region;
    if (store.kind === "file" || (store.kind !== "fill" && bytes > SMALL_COPY_BYTES)) this.options.onBulkCopy(bytes);
    if (!isUpload && bytes > CHUNK_BYTES) relays.set(transfer, Relay.ofBytes(bytes));
    this.sendTransfer(transfer, isUpload, this.#describe(store), relays.get(source.filledBy ?? transfer)?.memory);
  }

  protected override onTransferred(transfer: Transfer, hasSucceeded: boolean): void {
    relays.get(transfer)?.finish(hasSucceeded);
  }

  #describe(store: Store): TransferCommand["other"] {
    if (store.kind !== "memory") return store as TransferCommand["other"];
    const { arena, offset } = store;
    if (!this.#knownArenas.has(arena.id)) {
      this.#knownArenas.add(arena.id);
      this.connection.send({ type: "arena", arena });
    }
    return { kind: "memory", arena: arena.id, offset };
  }
}
