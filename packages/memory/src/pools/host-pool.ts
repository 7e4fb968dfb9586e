import { ChurnSet } from "@millrace/base";
import { type Arena, type MemoryStore, newArena } from "../region.js";
import type { Pool } from "./pool.js";

/** A cache line, so that two workers never write to the same one. */
export const ALIGNMENT = 64;
/** Only whole pages can be given back, so a hole smaller than this is first joined to its neighbours. */
const LARGE_HOLE_BYTES = 2 ** 17;
/** To widen a small hole, blocks of up to this many times its size may be moved. */
const MOST_MOVED = 8;
const SUBLEVEL_BITS = 4;
const SUBLEVELS = 1 << SUBLEVEL_BITS;

/** A contiguous part of an arena. An arena's spans cover it without gaps, and no two neighbours are both free. */
export class Span implements MemoryStore {
  readonly kind = "memory";
  isFree = false;
  before: Span | undefined = undefined;
  after: Span | undefined = undefined;
  /** Its neighbours in the free list of its size bin, while it is free. */
  previousFree: Span | undefined = undefined;
  nextFree: Span | undefined = undefined;
  /** While it is free, only this stretch of the arena may take real memory. */
  touchedFrom = 0;
  touchedTo = 0;
  /** The replica that uses the block, while it is not free. The block may be moved when that has no pins. */
  holder: { readonly pins: number } | undefined = undefined;

  constructor(
    readonly arena: Arena,
    public offset: number,
    public size: number,
  ) {}

  get isWholeArena(): boolean {
    return !this.before && !this.after;
  }

  /** While it is free, the most real memory that giving it back could yield. */
  get cached(): number {
    return this.touchedTo - this.touchedFrom;
  }
}

/** Sizes below SUBLEVELS lines have a bin each; above, every doubling is cut into SUBLEVELS bins. */
function binOf(size: number): number {
  const lines = size / ALIGNMENT;
  if (lines < SUBLEVELS) return lines;
  const shift = 31 - Math.clz32(lines) - SUBLEVEL_BITS;
  return shift * SUBLEVELS + (lines >>> shift);
}

function lowestBit(bits: number): number {
  return 31 - Math.clz32(bits & -bits);
}

function spanSize(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / ALIGNMENT)) * ALIGNMENT;
}

export interface ArenaHooks {
  created?(arena: Arena): void;
  released(arena: Arena): void;
  /** Gives back the pages of a hole in an arena that is still in use, and says whether it could. */
  readonly discard?: (hole: Span) => boolean;
}

/** Two-level segregated fit over shared arenas: allocating, splitting and coalescing all take constant time. */
export class HostPool implements Pool<Span> {
  cached = 0;
  readonly cacheCounts = false;
  readonly #bins: (Span | undefined)[] = Array.from({ length: 32 * SUBLEVELS });
  /** Bit `level` is set when `#filledBins[level]`, which has a bit for each bin of that level, is not zero. */
  #filledLevels = 0;
  readonly #filledBins = new Int32Array(32);
  readonly #emptyArenas = new ChurnSet<Span>();

  constructor(
    private readonly arenaBytes: number,
    private readonly hooks: ArenaHooks,
  ) {}

  sizeFor(bytes: number): number {
    return bytes;
  }

  reuse(bytes: number): Span | undefined {
    const size = spanSize(bytes);
    const bin = binOf(size);
    // Spans in the size's own bin may be too small, so only the first is tried. It is often one that a buffer of the
    // same size has just freed, which is a perfect fit.
    const near = this.#bins[bin];
    const span = near && near.size >= size ? near : this.#firstFrom(bin + 1);
    if (!span) return undefined;
    this.#unlist(span);
    return this.#cut(span, size);
  }

  create(bytes: number): Span {
    const size = spanSize(bytes);
    const arena = newArena(new SharedArrayBuffer(Math.max(size, spanSize(this.arenaBytes))));
    this.hooks.created?.(arena);
    return this.#cut(new Span(arena, 0, arena.buffer.byteLength), size);
  }

  noteHolder(block: Span, holder: Span["holder"]): void {
    block.holder = holder;
  }

  free(block: Span): void {
    let span = block;
    span.holder = undefined;
    span.touchedFrom = span.offset;
    span.touchedTo = span.offset + span.size;
    if (span.before?.isFree) {
      span = span.before;
      this.#unlist(span);
      absorbNext(span);
    }
    if (span.after?.isFree) {
      this.#unlist(span.after);
      absorbNext(span);
    }
    this.#list(span);
  }

  trim(keep: number): void {
    for (const span of this.#emptyArenas) {
      if (this.cached <= keep) return;
      this.#unlist(span);
      this.hooks.released(span.arena);
    }
    const { discard } = this.hooks;
    if (!discard || this.cached <= keep) return;
    const holes: Span[] = [];
    for (const first of this.#bins) {
      for (let span = first; span; span = span.nextFree) if (span.cached > 0) holes.push(span);
    }
    // Large holes need no moving. Small ones are joined from the front, so that no block moves twice.
    const isSmall = ({ size }: Span): number => Number(size < LARGE_HOLE_BYTES);
    for (const hole of holes.sort((a, b) => isSmall(a) - isSmall(b) || a.offset - b.offset)) {
      if (this.cached <= keep) return;
      // Widening an earlier hole may have merged this one into it.
      if (!hole.isFree) continue;
      this.#widen(hole);
      if (!discard(hole)) continue;
      this.cached -= hole.cached;
      hole.touchedTo = hole.touchedFrom;
    }
  }

  /** Slides the blocks behind a small hole down into it, so that it meets the holes beyond them. */
  #widen(hole: Span): void {
    for (let moved = 0, block; hole.size < LARGE_HOLE_BYTES && (block = hole.after);) {
      moved += block.size;
      if (block.holder?.pins !== 0 || moved > MOST_MOVED * hole.size) return;
      this.#unlist(hole);
      new Uint8Array(hole.arena.buffer, hole.offset, hole.size + block.size).copyWithin(0, hole.size);
      [block.offset, hole.offset] = [hole.offset, hole.offset + block.size];
      [block.before, hole.after] = [hole.before, block.after];
      [block.after, hole.before] = [hole, block];
      if (block.before) block.before.after = block;
      if (hole.after) hole.after.before = hole;
      this.free(hole);
    }
  }

  #firstFrom(bin: number): Span | undefined {
    let level = bin >> SUBLEVEL_BITS;
    let bins = this.#filledBins[level] & (-1 << (bin % SUBLEVELS));
    if (bins === 0) {
      const levels = this.#filledLevels & (-2 << level);
      if (levels === 0) return undefined;
      level = lowestBit(levels);
      bins = this.#filledBins[level];
    }
    return this.#bins[level * SUBLEVELS + lowestBit(bins)];
  }

  #cut(span: Span, size: number): Span {
    if (span.size === size) return span;
    const rest = new Span(span.arena, span.offset + size, span.size - size);
    rest.touchedFrom = Math.max(span.touchedFrom, rest.offset);
    rest.touchedTo = Math.max(span.touchedTo, rest.touchedFrom);
    rest.before = span;
    rest.after = span.after;
    if (span.after) span.after.before = rest;
    span.after = rest;
    span.size = size;
    this.#list(rest);
    return span;
  }

  #list(span: Span): void {
    const bin = binOf(span.size);
    const first = this.#bins[bin];
    span.isFree = true;
    span.previousFree = undefined;
    span.nextFree = first;
    if (first) first.previousFree = span;
    this.#bins[bin] = span;
    this.#filledBins[bin >> SUBLEVEL_BITS] |= 1 << (bin % SUBLEVELS);
    this.#filledLevels |= 1 << (bin >> SUBLEVEL_BITS);
    this.cached += span.cached;
    if (span.isWholeArena) this.#emptyArenas.add(span);
  }

  #unlist(span: Span): void {
    const bin = binOf(span.size);
    const level = bin >> SUBLEVEL_BITS;
    span.isFree = false;
    if (span.nextFree) span.nextFree.previousFree = span.previousFree;
    if (span.previousFree) span.previousFree.nextFree = span.nextFree;
    else this.#bins[bin] = span.nextFree;
    if (!this.#bins[bin]) this.#filledBins[level] &= ~(1 << (bin % SUBLEVELS));
    if (this.#filledBins[level] === 0) this.#filledLevels &= ~(1 << level);
    this.cached -= span.cached;
    if (span.isWholeArena) this.#emptyArenas.delete(span);
  }
}

function absorbNext(span: Span): void {
  const next = span.after as Span;
  if (span.touchedFrom === span.touchedTo) span.touchedFrom = span.touchedTo = next.touchedFrom;
  if (next.touchedFrom < next.touchedTo) span.touchedTo = next.touchedTo;
  span.size += next.size;
  span.after = next.after;
  if (next.after) next.after.before = span;
}
