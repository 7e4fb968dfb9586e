import { BufferUsage } from "./flags.js";
import type { OpenGpu } from "./open-gpu.js";

export interface Block {
  readonly id: number;
  buffer: GPUBuffer;
  /** Settles when its allocation is confirmed and its upload queued. Never rejects. */
  pending: Promise<unknown> | undefined;
  /** Set if its allocation or an upload failed. A launch that uses the block is then handed back unstarted. */
  isInvalid: boolean;
}

/** The device's storage buffers by block id. Each is allocated when it is first used. */
export class Blocks {
  readonly #blocks = new Map<number, Block>();

  constructor(private readonly gpu: OpenGpu) {}

  get(id: number, size: number): Block {
    return this.#blocks.get(id) ?? this.#create(id, size);
  }

  /** Makes launches that use the block wait for `work`, which must not reject. */
  setPending(block: Block, work: Promise<unknown>): void {
    const pending = work.then(() => {
      if (block.pending === pending) block.pending = undefined;
    });
    block.pending = pending;
    this.gpu.track(pending);
  }

  destroy(id: number): void {
    this.#blocks.get(id)?.buffer.destroy();
    this.#blocks.delete(id);
  }

  #create(id: number, size: number): Block {
    const first = this.#allocate(size);
    const block: Block = { id, buffer: first.buffer, pending: undefined, isInvalid: false };
    this.#blocks.set(id, block);
    this.setPending(block, this.#confirm(block, size, first.refusal));
    return block;
  }

  async #confirm(block: Block, size: number, refusal: Promise<GPUError | null>): Promise<void> {
    if (!(await refusal)) return;
    // The memory of destroyed buffers comes back only once a later submission has completed.
    this.gpu.submit();
    await this.gpu.device.queue.onSubmittedWorkDone();
    const second = this.#allocate(size);
    block.buffer = second.buffer;
    if (!(await second.refusal)) return;
    block.isInvalid = true;
    this.gpu.reply({ type: "refused", id: block.id });
  }

  #allocate(size: number): { buffer: GPUBuffer; refusal: Promise<GPUError | null> } {
    const { device } = this.gpu;
    device.pushErrorScope("out-of-memory");
    const buffer = device.createBuffer({
      size,
      usage: BufferUsage.STORAGE | BufferUsage.COPY_SRC | BufferUsage.COPY_DST,
    });
    return { buffer, refusal: device.popErrorScope() };
  }
}
