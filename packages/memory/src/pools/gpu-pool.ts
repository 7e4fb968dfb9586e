import { ChurnMap, ChurnSet } from "@millrace/base";
import type { GpuStore } from "../region.js";
import type { Pool } from "./pool.js";

const SMALLEST_CLASS = 256;
export const FINE_CLASSES_FROM = 4096;

/** Powers of two up to `FINE_CLASSES_FROM`, then four classes to each doubling, so that under a quarter is wasted. */
export function sizeClass(bytes: number): number {
  let power = SMALLEST_CLASS;
  while (power < bytes) power *= 2;
  const step = power <= FINE_CLASSES_FROM ? power : power / 8;
  return Math.max(1, Math.ceil(bytes / step)) * step;
}

/** `Pool.sizeFor` on a GPU. */
export function gpuBlockSize(bytes: number, exact: boolean, maxBufferBytes: number): number {
  const aligned = Math.max(4, Math.ceil(bytes / 4) * 4);
  return exact ? aligned : Math.max(aligned, Math.min(sizeClass(bytes), maxBufferBytes));
}

/** Caches whole buffers by size, because one dispatch cannot bind parts of a GPUBuffer both to read and to write. */
export class GpuPool implements Pool<GpuStore> {
  cached = 0;
  readonly cacheCounts = true;
  #created = 0;
  readonly #bySize = new ChurnMap<number, GpuStore[]>();
  /** The cached blocks, longest unused first. */
  readonly #byAge = new ChurnSet<GpuStore>();

  constructor(
    private readonly maxBufferBytes: number,
    private readonly destroy: (block: GpuStore) => void,
  ) {}

  sizeFor(bytes: number, exact: boolean): number {
    return gpuBlockSize(bytes, exact, this.maxBufferBytes);
  }

  reuse(size: number): GpuStore | undefined {
    const block = this.#bySize.get(size)?.pop();
    if (block) this.#uncache(block);
    return block;
  }

  create(size: number): GpuStore {
    return { kind: "gpu", id: this.#created++, size };
  }

  free(block: GpuStore, reusable: boolean): void {
    if (!reusable) return this.destroy(block);
    const peers = this.#bySize.get(block.size);
    if (peers) peers.push(block);
    else this.#bySize.set(block.size, [block]);
    this.#byAge.add(block);
    this.cached += block.size;
  }

  trim(keep: number): void {
    for (const block of this.#byAge) {
      if (this.cached <= keep) return;
      // The oldest block of all is also the oldest of its size.
      this.#bySize.get(block.size)?.shift();
      this.#uncache(block);
      this.destroy(block);
    }
  }

  #uncache(block: GpuStore): void {
    this.#byAge.delete(block);
    this.cached -= block.size;
    if (this.#bySize.get(block.size)?.length === 0) this.#bySize.delete(block.size);
  }
}
