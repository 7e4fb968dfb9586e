import type { Shape } from "@millrace/base";
import type { ArrayFile, FileStamp } from "@millrace/formats";

/** Shared memory that threads are sent once and know by id afterwards. */
export interface Arena {
  readonly id: number;
  readonly buffer: SharedArrayBuffer;
}

export interface MemoryStore {
  readonly kind: "memory";
  readonly arena: Arena;
  readonly offset: number;
}

export interface FileStore {
  readonly kind: "file";
  readonly path: string;
  readonly offset: number;
  /** Set for a user's input file. Reading fails if the file no longer matches this stamp. */
  readonly stamp?: FileStamp;
}

/** A whole block of a GPU's memory. Its device creates it on first use. */
export interface GpuStore {
  readonly kind: "gpu";
  readonly id: number;
  readonly size: number;
}

/** A block on another machine, in any of its spaces. Only that machine knows where it lies. */
export interface RemoteStore {
  readonly kind: "remote";
  readonly id: number;
}

/** An array whose elements all have one value. Read-only. */
export interface FillStore {
  readonly kind: "fill";
  readonly pattern: readonly [number, number];
}

/** A file whose values must be decoded. Read-only, and only the thread that opened it can read it. */
export interface EncodedStore {
  readonly kind: "encoded";
  readonly file: ArrayFile;
}

/** A caller's own array, which only the caller's thread can reach. */
export interface ArrayStore {
  readonly kind: "array";
  readonly array: ArrayBufferView;
}

/** Somewhere that holds one dense, row-major array. */
export type Store = MemoryStore | FileStore | GpuStore | RemoteStore | FillStore | EncodedStore | ArrayStore;

/** Where a box starts inside a stored array of shape `extent`. */
export interface Region<S extends Store = Store> {
  readonly store: S;
  readonly extent: Shape;
  readonly start: readonly number[];
}

export function wholeRegion<S extends Store>(store: S, extent: Shape): Region<S> {
  return { store, extent, start: extent.map(() => 0) };
}

export function shifted(region: Region, by: readonly number[]): Region {
  return { ...region, start: region.start.map((start, axis) => start + by[axis]) };
}

/** How many elements lie before `start` in a row-major array. */
export function flatIndex(start: readonly number[], extent: Shape): number {
  let index = 0;
  for (let axis = 0; axis < extent.length; axis++) index = index * extent[axis] + start[axis];
  return index;
}

let arenaCount = 0;

export function newArena(buffer: SharedArrayBuffer): Arena {
  return { id: arenaCount++, buffer };
}
