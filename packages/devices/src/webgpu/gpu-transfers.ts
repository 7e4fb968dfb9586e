import { ChurnMap, MillraceError } from "@millrace/base";
import type { FileStore, FillStore } from "@millrace/memory";
import { type Copier, SMALL_COPY_BYTES } from "../copy/copier.js";
import { layoutOf } from "../copy/layout.js";
import { libc } from "../copy/libc.js";
import { CopyError, type Side } from "../copy/move-bytes.js";
import { checkSource, closeSide, openSide, transferError } from "../copy/sides.js";
import type { Block, Blocks } from "./blocks.js";
import { FILL_PROGRAM } from "../wgsl/builtin-programs.js";
import { paddedBytes } from "../gpu/dispatch.js";
import { MapMode } from "./flags.js";
import type { OpenGpu } from "./open-gpu.js";
import { Pipeline } from "./pipelines.js";
import type { InArena, TransferCommand } from "../gpu/protocol.js";
import { dispatchOverBlock } from "../gpu/launch-plan.js";
import type { Dispatch, Recorder } from "./recorder.js";
import { Relay } from "./relay.js";
import { CHUNK_BYTES, Staging } from "./staging.js";

/** Up to this size `writeBuffer` beats a staging buffer; for bulk data it is twenty times slower. */
const DIRECT_WRITE_BYTES = 32 * 1024;

const WORD = { extent: [4], start: [0] };
const ZEROS: Side = { kind: "fill", pattern: [0, 0] };

interface Chunk {
  readonly begin: number;
  readonly end: number;
}

/** Consumes one chunk of a block, once the chunk's staging buffer is mapped. */
type Reader = (chunk: Chunk, mapped: Side) => Promise<void> | void;

/** A read-back that has been queued, and may not yet know where its bytes should go. */
interface ReadBack {
  deliver(reader: Reader): Promise<void>;
}

function chunksOf(bytes: number): Chunk[] {
  return Array.from({ length: Math.ceil(bytes / CHUNK_BYTES) }, (_, index) => ({
    begin: index * CHUNK_BYTES,
    end: Math.min(bytes, (index + 1) * CHUNK_BYTES),
  }));
}

/** Like `Promise.all`, but waits for the rest after a failure: memory must not be released while a copy uses it. */
async function settleAll(work: Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}

/** Moves data between the host and a device's blocks, in chunks that are copied in parallel. */
export class GpuTransfers {
  readonly arenas = new Map<number, SharedArrayBuffer>();
  readonly #up: Staging;
  readonly #down: Staging;
  /** By block id: read-backs queued directly behind a kernel, before the host has asked for them. */
  readonly #prefetched = new ChurnMap<number, ReadBack>();
  readonly #smallUpload = new ArrayBuffer(DIRECT_WRITE_BYTES);
  #fill: Pipeline | undefined;

  constructor(
    private readonly gpu: OpenGpu,
    private readonly blocks: Blocks,
    private readonly recorder: Recorder,
    private readonly copier: Copier,
  ) {
    const changed = (): void =>
      gpu.reply({
        type: "staging",
        bytes: this.#up.bytes + this.#down.bytes,
        fastestUpload: this.#up.fastestUpload,
      });
    this.#up = new Staging(gpu, "upload", changed);
    this.#down = new Staging(gpu, "download", changed);
  }

  get fillPipeline(): Pipeline {
    return (this.#fill ??= new Pipeline(this.gpu.device, FILL_PROGRAM));
  }

  start(command: TransferCommand): void {
    const block = this.blocks.get(command.block.id, command.block.size);
    if (command.type === "download") return this.gpu.track(this.#run(command, block));
    this.discardPrefetched(block.id);
    this.blocks.setPending(block, this.#run(command, block));
  }

  /** Queues a block's read-back now, ahead of later kernels, if staging has room for all of it. */
  prefetchReadBack(block: Block, bytes: number): void {
    if (!this.#down.hasRoomFor(chunksOf(bytes).map(({ begin, end }) => end - begin))) return;
    this.#prefetched.set(block.id, this.#readBack(block, bytes));
  }

  /** Drops a block's prefetched read-back. It must be called before the block changes, which would make that stale. */
  discardPrefetched(id: number): void {
    const readBack = this.#prefetched.get(id);
    if (!readBack) return;
    this.gpu.track(readBack.deliver(() => {}));
    this.#prefetched.delete(id);
  }

  discardPrefetchedWrittenBy(dispatches: readonly Dispatch[]): void {
    if (this.#prefetched.size === 0) return;
    for (const { pipeline, blocks } of dispatches) {
      for (const [slot, { use }] of pipeline.program.slots.entries())
        if (use !== "read") this.discardPrefetched(blocks[slot].id);
    }
  }

  discardAllPrefetched(): void {
    for (const id of this.#prefetched.keys()) this.discardPrefetched(id);
  }

  trim(): void {
    this.discardAllPrefetched();
    this.#up.trim();
    this.#down.trim();
  }

  async #run(command: TransferCommand, block: Block): Promise<void> {
    const { gpu } = this;
    const isUpload = command.type === "upload";
    const relay = command.relay && new Relay(command.relay);
    let startedAt = gpu.now();
    let error: MillraceError | undefined;
    let host: Side | undefined;
    try {
      // `block.pending` must be read before the first `await`. After that it is this upload itself (see `start`).
      if (block.pending) await block.pending;
      if (relay && isUpload && (await relay.waitForChunk(0, this.#isAlive))) startedAt = gpu.now();
      if (block.isInvalid) error = new MillraceError("OUT_OF_MEMORY", `the GPU has no memory for "${command.name}"`);
      else if (!gpu.isLost && command.bytes > 0) {
        const side = (host = this.#open(command));
        const check = (): unknown => command.other.kind === "file" && checkSource(command.other, side);
        if (isUpload) await this.#upload(command, block, side, relay).finally(check);
        else await this.#download(command, block, side, relay);
      }
    } catch (thrown) {
      if (thrown instanceof CopyError || thrown instanceof MillraceError)
        error = transferError(thrown, command.name ?? "");
      else gpu.lose(String((thrown as Error | undefined)?.message ?? thrown));
    }
    closeSide(host);
    const relayFailed = relay && isUpload && !(await relay.waitForDownload(this.#isAlive));
    if (gpu.isLost || relayFailed)
      error = new MillraceError("DEVICE_LOST", `a GPU was lost while "${command.name}" was copied`);
    if (error && isUpload) block.isInvalid = true;
    const failure = error && { code: error.code, message: error.message };
    gpu.reply({ type: "transferred", id: command.id, error: failure, startedAt, endedAt: gpu.now() });
  }

  readonly #isAlive = (): boolean => !this.gpu.isLost;

  /** A mapped staging buffer as one side of a copy, offset so that the chunk's first byte is the buffer's first. */
  #mapped(staging: GPUBuffer, { begin, end }: Chunk): Side & { base: number } {
    const native = end - begin > SMALL_COPY_BYTES ? libc() : undefined;
    // A large chunk is reached by address, with only four bytes mapped in JavaScript. V8 counts every mapped range as
    // new memory, and would stop this thread for a full collection every few chunks.
    if (native) return { kind: "address", base: native.addressOf(staging.getMappedRange(0, 4)) - begin };
    return { kind: "buffer", buffer: staging.getMappedRange(0, paddedBytes(end - begin)), base: -begin };
  }

  #open({ type, other, bytes }: TransferCommand): Side {
    const host = other as InArena | FileStore | FillStore;
    if (host.kind !== "memory") return openSide(host, type === "upload" ? "source" : "target", bytes);
    return { kind: "buffer", buffer: this.arenas.get(host.arena) as SharedArrayBuffer, base: host.offset };
  }

  /** Resolves once every chunk is in the queue, where later kernels are ordered behind it. */
  async #upload({ bytes, layout }: TransferCommand, block: Block, source: Side, relay?: Relay): Promise<void> {
    const { gpu } = this;
    if (source.kind === "fill") return this.#uploadFill(block, paddedBytes(bytes), source.pattern[0]);
    if (bytes <= DIRECT_WRITE_BYTES) {
      const target = { kind: "buffer", buffer: this.#smallUpload, base: 0 } as const;
      this.copier.copyNow({ source, target, layout, begin: 0, end: bytes });
      new Uint8Array(this.#smallUpload, bytes, paddedBytes(bytes) - bytes).fill(0);
      return gpu.device.queue.writeBuffer(block.buffer, 0, this.#smallUpload, 0, paddedBytes(bytes));
    }
    const send = async (chunk: Chunk, staging: GPUBuffer): Promise<void> => {
      const size = paddedBytes(chunk.end - chunk.begin);
      const target = this.#mapped(staging, chunk);
      if (size > chunk.end - chunk.begin) {
        const padding = layoutOf(WORD, WORD, [size - (chunk.end - chunk.begin)], 1);
        const after = { ...target, base: target.base + chunk.end };
        this.copier.copyNow({ source: ZEROS, target: after, layout: padding, begin: 0, end: padding.runBytes });
      }
      await this.copier.copy({ source, target, layout, ...chunk }, true);
      this.#up.send(staging, block.buffer, chunk.begin, size);
    };
    // This resolves when the chunk is queued, without waiting for the lease, which lasts until the staging buffer has
    // been mapped again.
    const sent = (chunk: Chunk): Promise<void> =>
      new Promise((resolve, reject) => {
        const lease = this.#up.lease(chunk.end - chunk.begin, (staging) => send(chunk, staging).then(resolve, reject));
        lease.catch(reject);
        gpu.track(lease);
      });
    // A relayed chunk takes a staging buffer only once it is on the host, so that waiting for another GPU's download
    // does not hold up other uploads.
    const relayed = async (chunk: Chunk): Promise<void> => {
      if (await relay?.waitForChunk(chunk.begin, this.#isAlive)) await sent(chunk);
    };
    await settleAll(chunksOf(bytes).map(relay ? relayed : sent));
  }

  async #uploadFill(block: Block, bytes: number, word: number): Promise<void> {
    if (word === 0) return this.gpu.submit((encoder) => encoder.clearBuffer(block.buffer, 0, bytes));
    await this.fillPipeline.compiled;
    this.recorder.submit([dispatchOverBlock(this.fillPipeline, block, bytes, [word])]);
  }

  #download({ bytes, layout }: TransferCommand, block: Block, target: Side, relay?: Relay): Promise<void> {
    let readBack = this.#prefetched.get(block.id);
    this.#prefetched.delete(block.id);
    if (!readBack) {
      readBack = this.#readBack(block, bytes);
      // If staging is full, drop the prefetched read-backs. They hold their buffers until the host asks for them, which
      // it may do only after this download has finished.
      if (!this.#down.hasRoomFor([])) this.discardAllPrefetched();
    }
    return readBack.deliver(async (chunk, source) => {
      await this.copier.copy({ source, target, layout, ...chunk });
      relay?.markArrived(chunk.begin);
    });
  }

  #readBack(block: Block, bytes: number): ReadBack {
    let provide: (reader: Reader) => void;
    const provided = new Promise<Reader>((resolve) => (provide = resolve));
    const read = async (chunk: Chunk, staging: GPUBuffer): Promise<void> => {
      const size = paddedBytes(chunk.end - chunk.begin);
      this.gpu.submit((encoder) => encoder.copyBufferToBuffer(block.buffer, chunk.begin, staging, 0, size));
      await staging.mapAsync(MapMode.READ, 0, size);
      const reader = await provided;
      await reader(chunk, this.#mapped(staging, chunk));
    };
    const finished = settleAll(
      chunksOf(bytes).map((chunk) => this.#down.lease(chunk.end - chunk.begin, (staging) => read(chunk, staging))),
    );
    // The read-back may fail before `deliver` is called, which must not count as an unhandled rejection.
    finished.catch(() => {});
    return {
      deliver(reader) {
        provide(reader);
        return finished;
      },
    };
  }
}
