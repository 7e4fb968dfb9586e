// Finds two accesses to the same bytes, one of them a write, that no event orders.
// An access is `rows` runs of `rowBytes`, which start `pitch` apart from `start`.
import { covers } from "./streams.js";

export function extentOf({ rows, rowBytes, pitch }) {
  return (rows - 1) * pitch + rowBytes;
}

function touches({ start, rows, rowBytes, pitch }, from, to) {
  const row = rows === 1 ? 0 : Math.max(0, Math.floor((from - start - rowBytes) / pitch) + 1);
  return row < rows && start + row * pitch < to && from < start + row * pitch + rowBytes;
}

function overlap(a, b) {
  if (a.start >= b.start + extentOf(b) || b.start >= a.start + extentOf(a)) return false;
  for (let row = 0; row < a.rows; row++) {
    if (touches(b, a.start + row * a.pitch, a.start + row * a.pitch + a.rowBytes)) return true;
  }
  return false;
}

/** Adds a running operation's accesses to those that the region remembers. Describes a race, if it has one. */
export function noteAccesses(region, operation, accesses, streams) {
  region.history = region.history.filter((earlier) => !streams.isPast(earlier.operation));
  const unordered = region.history.filter((earlier) => !covers(operation.clock, earlier.operation));
  region.history.push({ operation, accesses });
  for (const earlier of unordered) {
    for (const first of earlier.accesses) {
      const second = accesses.find((access) => (first.isWrite || access.isWrite) && overlap(first, access));
      if (!second) continue;
      const [one, other] = [first, second].map(({ isWrite }) => (isWrite ? "writes" : "reads"));
      return `${earlier.operation.name} ${one} and ${operation.name} ${other} the same bytes of ${region.kind} memory, and no event orders them`;
    }
  }
  return undefined;
}

const GRAIN = 256;

/** Watches one kernel's use of one region. Whatever it leaves changed it wrote; the rest that it touched, it read. */
export class Footprint {
  #grains = new Map();
  #last;

  constructor(region) {
    this.region = region;
  }

  touch(offset, bytes) {
    const index = Math.floor(offset / GRAIN);
    const [start, end] = [index * GRAIN, (index + 1) * GRAIN];
    let grain = this.#last?.start === start ? this.#last : this.#grains.get(index);
    if (!grain) {
      grain = { start, from: offset, to: offset, before: this.region.data.slice(start, end) };
      this.#grains.set(index, grain);
    }
    this.#last = grain;
    grain.from = Math.min(grain.from, offset);
    grain.to = Math.max(grain.to, Math.min(offset + bytes, end));
    if (offset + bytes > end) this.touch(end, offset + bytes - end);
  }

  accesses() {
    const { address, data } = this.region;
    const [reads, writes] = [[], []];
    const add = (list, from, to) => {
      const last = list.at(-1);
      if (last && last.start + last.rowBytes === address + from) last.rowBytes += to - from;
      else list.push({ start: address + from, rows: 1, rowBytes: to - from, pitch: 0, isWrite: list === writes });
    };
    for (const { start, from, to, before } of [...this.#grains.values()].toSorted((a, b) => a.start - b.start)) {
      add(reads, from, to);
      let [first, end] = [from, to];
      while (first < end && data[first] === before[first - start]) first++;
      while (first < end && data[end - 1] === before[end - 1 - start]) end--;
      if (first < end) add(writes, first, end);
    }
    return [...writes, ...reads];
  }
}
