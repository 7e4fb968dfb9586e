import type { Buffers } from "./runner.js";

const CANARY = 0xa5;
/** The least gap between buffers, and the alignment that a card gives them. */
const GAP = 256;

/** Copies of the buffers in one block of memory, with canaries before, between and after them. */
export class Arena {
  readonly bytes: Uint8Array;
  readonly ranges: Record<string, { start: number; end: number }> = {};

  constructor(buffers: Buffers) {
    let start = GAP;
    for (const [name, { length }] of Object.entries(buffers)) {
      this.ranges[name] = { start, end: start + length };
      start += Math.ceil(length / GAP) * GAP + GAP;
    }
    this.bytes = new Uint8Array(new SharedArrayBuffer(start)).fill(CANARY);
    for (const [name, bytes] of Object.entries(buffers)) this.view(name).set(bytes);
  }

  view(name: string) {
    if (!this.ranges[name]) throw new Error(`The test gives no bytes for "${name}".`);
    return this.bytes.subarray(this.ranges[name].start, this.ranges[name].end);
  }

  /** Takes the buffers out, and checks that nothing else has changed. */
  collect(): Buffers {
    const names = Object.keys(this.ranges);
    const buffers = Object.fromEntries(names.map((name) => [name, this.view(name).slice()]));
    for (const name of names) this.view(name).fill(CANARY);
    if (Buffer.alloc(this.bytes.length, CANARY).equals(this.bytes)) return buffers;
    const dead = this.bytes.findIndex((byte) => byte !== CANARY);
    throw new Error(`Byte ${dead} was written, outside all of ${JSON.stringify(this.ranges)}.`);
  }
}
