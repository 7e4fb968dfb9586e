import { BufferUsage, MapMode } from "./flags.js";

const STATUS_OFFSET = 16;
const READOUT_BYTES = 24;

export interface Reading {
  /** The pass's start and end by the GPU's own clock, in milliseconds, if it was timed. */
  readonly span: readonly [number, number] | undefined;
  /** The lowest code passed to `fail`, if any was. */
  readonly failCode: number | undefined;
}

/**
 * Reads a pass's timestamps and `fail` status back to the host. All passes can share one query set and one status
 * buffer, because the queue copies a pass's values out before it runs the next pass.
 */
export class Readout {
  /** The descriptor for a timed pass, on a device that has timestamps. */
  readonly timedPass: GPUComputePassDescriptor | undefined;
  readonly #resolved: GPUBuffer;
  /** The first timestamp, which is subtracted from later ones because a double cannot hold all their 64 bits. */
  #origin: bigint | undefined;
  readonly #idle: GPUBuffer[] = [];

  constructor(private readonly device: GPUDevice) {
    this.#resolved = device.createBuffer({ size: 16, usage: BufferUsage.QUERY_RESOLVE | BufferUsage.COPY_SRC });
    if (!device.features.has("timestamp-query")) return;
    const querySet = device.createQuerySet({ type: "timestamp", count: 2 });
    this.timedPass = { timestampWrites: { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 } };
  }

  /**
   * Encodes the copies that follow a pass. Call the returned function after submitting the encoder; its promise settles
   * when the pass has finished.
   */
  record(encoder: GPUCommandEncoder, timed: boolean, status: GPUBuffer | undefined): () => Promise<Reading> {
    const usage = BufferUsage.MAP_READ | BufferUsage.COPY_DST;
    const buffer = this.#idle.pop() ?? this.device.createBuffer({ size: READOUT_BYTES, usage });
    const querySet = timed ? this.timedPass?.timestampWrites?.querySet : undefined;
    if (querySet) {
      encoder.resolveQuerySet(querySet, 0, 2, this.#resolved, 0);
      encoder.copyBufferToBuffer(this.#resolved, 0, buffer, 0, 16);
    }
    if (status) encoder.copyBufferToBuffer(status, 0, buffer, STATUS_OFFSET, 8);
    return async () => {
      await buffer.mapAsync(MapMode.READ);
      const view = new DataView(buffer.getMappedRange());
      const origin = querySet ? (this.#origin ??= view.getBigInt64(0, true)) : 0n;
      const [start, end] = [0, 8].map((offset) => Number(view.getBigInt64(offset, true) - origin) / 1e6);
      const failed = status !== undefined && view.getUint32(STATUS_OFFSET, true) !== 0;
      const failCode = failed ? ~view.getUint32(STATUS_OFFSET + 4, true) >>> 0 : undefined;
      buffer.unmap();
      this.#idle.push(buffer);
      return { span: querySet && end > start ? [start, end] : undefined, failCode };
    };
  }
}
