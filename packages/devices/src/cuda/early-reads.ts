import { ChurnMap } from "@millrace/base";
import type { GpuStore } from "@millrace/memory";
import type { Job } from "@millrace/scheduler";
import type { Side } from "../copy/move-bytes.js";

export const LARGEST_EARLY_READ = 16 * 1024;
/** How many results may wait on the host. */
const SLOTS = 32;
export const EARLY_READ_BYTES = LARGEST_EARLY_READ * SLOTS;

interface EarlyRead {
  readonly block: number;
  readonly offset: number;
  /** The job that writes the block, until it is known to be done. */
  writer: Job | undefined;
}

/**
 * Keeps track of the small results that a card copies to shared memory directly behind their kernels. Downloading one
 * of those then needs no round trip to the card, which would take as long as a tiny task does.
 */
export class EarlyReads {
  readonly #byBlock = new ChurnMap<number, EarlyRead>();
  readonly #bySlot: (EarlyRead | undefined)[] = [];
  #count = 0;

  constructor(private readonly memory: SharedArrayBuffer) {}

  /** Must be told of every job. It lists the copies to make in `wanted`, which is its `LaunchCommand`'s. */
  onLaunch(job: Job, wanted: number[]): void {
    const { program, operands, replicas, options } = job;
    for (let slot = 0; this.#byBlock.size > 0 && slot < replicas.length; slot++) {
      if (program.slots[slot].use !== "read") this.forget(replicas[slot].store as GpuStore);
    }
    if (options.wanted.length === 0) return;
    for (const slot of options.wanted) {
      const { bytes } = operands[slot];
      if (bytes === 0) continue;
      const place = this.#count++ % SLOTS;
      const replaced = this.#bySlot[place];
      if (replaced && this.#byBlock.get(replaced.block) === replaced) this.#byBlock.delete(replaced.block);
      const { id } = replicas[slot].store as GpuStore;
      const read = { block: id, offset: place * LARGEST_EARLY_READ, writer: job };
      this.#byBlock.set(id, (this.#bySlot[place] = read));
      wanted.push(id, bytes, read.offset);
    }
  }

  /** Must be told of every job's end. One that is not done may have copied nothing. */
  onFinished(job: Job, isDone: boolean): void {
    if (job.options.wanted.length === 0) return;
    for (const slot of job.options.wanted) {
      const block = job.replicas[slot].store as GpuStore;
      const read = this.#byBlock.get(block.id);
      if (read?.writer !== job) continue;
      read.writer = undefined;
      if (!isDone) this.forget(block);
    }
  }

  /** Must be called before anything but a job changes the block. */
  forget({ id }: GpuStore): void {
    this.#byBlock.delete(id);
  }

  /** Where the block's bytes are on the host, if they are. They stay there until the next launch. */
  find({ id }: GpuStore): Side | undefined {
    const read = this.#byBlock.get(id);
    return read && !read.writer ? { kind: "buffer", buffer: this.memory, base: read.offset } : undefined;
  }
}
