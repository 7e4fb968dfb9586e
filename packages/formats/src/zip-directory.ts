import { createRequire } from "node:module";
import type * as Yauzl from "yauzl";
import type { ByteSource } from "./byte-source.js";

type Callback<T> = (error: Error | null, value: T) => void;

/**
 * The list of a zip archive's members, read by yauzl. That library is asynchronous only as far as its reader is, and
 * this reader answers at once, because a buffer's shape must be known when `buffer()` returns. yauzl does not promise
 * that, so its version is pinned.
 */
export class ZipDirectory {
  /** By name. A name that the archive has twice has two entries. */
  readonly members = new Map<string, Yauzl.Entry[]>();
  readonly #file: ByteSource;
  readonly #zip: Yauzl.ZipFile;

  constructor(file: ByteSource) {
    const yauzl = createRequire(import.meta.url)("yauzl") as typeof Yauzl;
    class Reader extends yauzl.RandomAccessReader {
      override read(target: Buffer, offset: number, length: number, position: number, done: Callback<number>): void {
        done(null, file.peek(position, length).copy(target, offset));
      }
    }
    // Names are decoded here, since yauzl would refuse those that are unsafe to extract, such as "/a", and keys may be.
    const options = { lazyEntries: true, autoClose: false, decodeStrings: false };
    this.#file = file;
    const zip = (this.#zip = this.#now<Yauzl.ZipFile>((done) =>
      yauzl.fromRandomAccessReader(new Reader(), file.size, options, done),
    ));
    for (let index = 0; index < zip.entryCount; index++) {
      const entry = this.#now<Yauzl.Entry>((done) => {
        zip.removeAllListeners("error");
        zip.once("error", done).once("entry", (found) => done(null, found));
        zip.readEntry();
      });
      const name = yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, true);
      const namesakes = this.members.get(name);
      if (namesakes) namesakes.push(entry);
      else this.members.set(name, [entry]);
    }
  }

  /** Where a member's bytes start. They are known to end within the file. */
  offsetOf(entry: Yauzl.Entry): number {
    return this.#now<{ fileDataStart: number }>((done) => this.#zip.readLocalFileHeader(entry, { minimal: true }, done))
      .fileDataStart;
  }

  #now<T>(start: (done: Callback<T>) => void): T {
    // yauzl defers only a read of no bytes, which it makes for a member without a name.
    let outcome: { error: Error | null; value?: T } = { error: new Error("a member has no name") };
    start((error, value) => (outcome = { error, value }));
    if (outcome.error)
      this.#file.refuse(`it is a damaged or truncated .npz or other zip archive (${outcome.error.message})`);
    return outcome.value as T;
  }
}
