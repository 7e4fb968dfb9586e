import { BufferUsage, MapMode } from "./flags.js";
import type { OpenGpu } from "./open-gpu.js";

/**
 * Transfers are cut into chunks of this size. It is large enough that a submission is cheap beside the copy, and small
 * enough that the host copies one chunk while the GPU copies another.
 */
export const CHUNK_BYTES = 16 * 2 ** 20;
/**
 * The most staging memory for one direction. An upload keeps its staging buffers until the running kernel has ended, so
 * this must be enough for all the inputs of the next task.
 */
const LIMIT_BYTES = 16 * CHUNK_BYTES;
const SMALLEST_BYTES = 4096;

function slotSize(bytes: number): number {
  return Math.max(SMALLEST_BYTES, 2 ** Math.ceil(Math.log2(bytes)));
}

/** A bounded pool of mappable buffers for one direction. Idle upload buffers are mapped; idle download ones are not. */
export class Staging {
  /** The total size of its buffers, idle or not. */
  bytes = 0;
  /**
   * The fastest upload of a whole chunk so far, in bytes a millisecond. The fastest is the best estimate of the link's
   * speed, because waiting in the queue can only make an upload seem slower.
   */
  fastestUpload = 0;
  #leased = 0;
  readonly #idle = new Map<number, GPUBuffer[]>();
  /** When each whole chunk that is on its way to the GPU was sent. */
  readonly #sentAt = new WeakMap<GPUBuffer, number>();
  readonly #waiting: { size: number; grant: () => void }[] = [];

  constructor(
    private readonly gpu: OpenGpu,
    private readonly direction: "upload" | "download",
    private readonly changed: () => void,
  ) {}

  hasRoomFor(chunks: readonly number[]): boolean {
    return (
      this.#waiting.length === 0 && chunks.reduce((sum, bytes) => sum + slotSize(bytes), this.#leased) <= LIMIT_BYTES
    );
  }

  /** Runs `use` with a buffer of at least `bytes`: at once if there is room, and otherwise in order of asking. */
  async lease<T>(bytes: number, use: (buffer: GPUBuffer) => Promise<T>): Promise<T> {
    const size = slotSize(bytes);
    if (this.hasRoomFor([bytes])) this.#leased += size;
    else await new Promise<void>((grant) => this.#waiting.push({ size, grant }));
    try {
      const buffer = this.#idle.get(size)?.pop() ?? this.#create(size);
      try {
        return await use(buffer);
      } finally {
        await this.#recycle(buffer, size);
      }
    } finally {
      this.#leased -= size;
      while (this.#waiting.length > 0 && this.#leased + this.#waiting[0].size <= LIMIT_BYTES) {
        this.#leased += this.#waiting[0].size;
        this.#waiting.shift()?.grant();
      }
    }
  }

  /** Queues the copy of a leased upload buffer's first `bytes` into `target`. */
  send(buffer: GPUBuffer, target: GPUBuffer, offset: number, bytes: number): void {
    buffer.unmap();
    // The time is read before submitting. If it were read after, a pause of this thread would make the copy seem
    // faster.
    if (bytes === CHUNK_BYTES) this.#sentAt.set(buffer, this.gpu.now());
    this.gpu.submit((encoder) => encoder.copyBufferToBuffer(buffer, 0, target, offset, bytes));
  }

  trim(keep = 0): void {
    for (const [size, buffers] of this.#idle) {
      for (; this.bytes > keep && buffers.length > 0; this.bytes -= size) buffers.pop()?.destroy();
    }
    this.changed();
  }

  #create(size: number): GPUBuffer {
    this.bytes += size;
    this.trim(LIMIT_BYTES);
    const { MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST } = BufferUsage;
    const isUpload = this.direction === "upload";
    const usage = isUpload ? MAP_WRITE | COPY_SRC : MAP_READ | COPY_DST;
    return this.gpu.device.createBuffer({ size, usage, mappedAtCreation: isUpload });
  }

  async #recycle(buffer: GPUBuffer, size: number): Promise<void> {
    buffer.unmap();
    if (this.direction === "upload") {
      await buffer.mapAsync(MapMode.WRITE);
      this.#noteArrival(buffer);
    }
    const peers = this.#idle.get(size);
    if (peers) peers.push(buffer);
    else this.#idle.set(size, [buffer]);
  }

  #noteArrival(buffer: GPUBuffer): void {
    const rate = CHUNK_BYTES / (this.gpu.now() - (this.#sentAt.get(buffer) ?? -Infinity));
    this.#sentAt.delete(buffer);
    if (rate <= this.fastestUpload) return;
    this.fastestUpload = rate;
    this.changed();
  }
}
