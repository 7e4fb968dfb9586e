import type { FileStamp } from "./file-stamp.js";

/** Fills `target` with runs of equal length, which start at these positions in the source. */
export type ReadRuns = (target: Uint8Array, positions: ArrayLike<number>) => Promise<void>;

/** The bytes that an array is parsed from: a file, a part of one, or what such a part expands to. */
export interface ByteSource {
  /** The user's file. */
  readonly path: string;
  readonly stamp: FileStamp;
  /** Infinity for compressed bytes whose end nothing has reached yet. It is always exact inside `use`. */
  readonly size: number;
  /** Where the bytes start in the user's file, if they may be read from there as they are. */
  readonly rawOffset: number | undefined;
  /** Throws `FILE_INVALID`, with the name of the source. */
  refuse(problem: string): never;
  /** Up to `length` bytes, fewer at the end. */
  peek(position: number, length: number): Buffer;
  /** Runs `work`, and rejects if the file has changed before or during it. `work` must not settle with a read under way. */
  use<T>(work: (read: ReadRuns) => Promise<T>): Promise<T>;
  /** Compares the bytes with a checksum that `use` does not look at. */
  verify?(): Promise<void>;
  /** Frees what reading has built up. The next read builds it again. */
  release?(): void;
}

/** A stretch of a file that holds one of its arrays. */
export class FileRange implements ByteSource {
  readonly path: string;
  readonly stamp: FileStamp;

  constructor(
    private readonly file: ByteSource,
    /** The array's key, as messages quote it. */
    private readonly label: string,
    readonly rawOffset: number,
    readonly size: number,
  ) {
    this.path = file.path;
    this.stamp = file.stamp;
  }

  refuse(problem: string): never {
    return this.file.refuse(`array ${this.label}: ${problem}`);
  }

  peek(position: number, length: number): Buffer {
    return this.file.peek(this.rawOffset + position, Math.min(length, this.size - position));
  }

  use<T>(work: (read: ReadRuns) => Promise<T>): Promise<T> {
    const inFile = (positions: ArrayLike<number>): Float64Array =>
      new Float64Array(positions).map((position) => this.rawOffset + position);
    return this.file.use((read) => work((target, positions) => read(target, inFile(positions))));
  }
}
