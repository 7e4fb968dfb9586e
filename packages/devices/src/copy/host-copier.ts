import { bytesPerElement, type ElementType, MillraceError, type Shape, volume } from "@millrace/base";
import type { ArrayFile } from "@millrace/formats";
import { type Region, shifted, type Transfer, wholeRegion } from "@millrace/memory";
import PQueue from "p-queue";
import { Copier, isSmallCopy, SMALL_COPY_BYTES } from "./copier.js";
import type { CopyThreads } from "./copy-threads.js";
import { layoutOf } from "./layout.js";
import type { CopyRequest, Side } from "./move-bytes.js";
import { checkSource, closeSide, openSide, type PlainStore, transferError } from "./sides.js";

/** About a millisecond's work for each thread. */
const SLICE_BYTES_PER_THREAD = 2 * 2 ** 20;
const DECODED_BAND_BYTES = 16 * 2 ** 20;
const OPEN_FILE_COPIES = 8;

interface Block {
  readonly source: Region;
  readonly target: Region;
  readonly shape: Shape;
  readonly type: ElementType;
}

/** Carries out the transfers that involve no GPU, for the runtime's own thread. */
export class HostCopier {
  readonly #copier: Copier;
  readonly #fileCopies = new PQueue({ concurrency: OPEN_FILE_COPIES });

  constructor(private readonly threads: CopyThreads) {
    this.#copier = new Copier(threads.client(0));
  }

  /** Small copies within memory are done on the spot, and give undefined. Never throws or rejects. */
  start({ handle, source, target, shape, bytes }: Transfer): Promise<MillraceError | undefined> | undefined {
    const block = { source: source.region, target: target.region, shape, type: handle.type };
    const kinds = [block.source.store.kind, block.target.store.kind];
    const usesFiles = kinds.includes("file") || kinds.includes("encoded");
    if (!usesFiles && bytes <= SMALL_COPY_BYTES && !isDetached(block)) return this.#copyNow(block);
    return (usesFiles ? this.#fileCopies.add(() => this.#copy(block)) : this.#copy(block)).then(
      () => undefined,
      (error: unknown) => transferError(error, handle.name),
    );
  }

  /** Copies a caller's array before the call returns. */
  copyIn(array: ArrayBufferView, target: Region, type: ElementType, name: string): void {
    try {
      this.#copyNow({
        source: wholeRegion({ kind: "array", array }, target.extent),
        target,
        shape: target.extent,
        type,
      });
    } catch (error) {
      throw transferError(error, name);
    }
  }

  #copyNow(block: Block): undefined {
    const request = this.#open(block);
    try {
      this.#copier.copyNow(request);
    } finally {
      close(request);
    }
  }

  async #copy(block: Block): Promise<void> {
    const { store } = block.source;
    if (store.kind === "encoded") return this.#decode(store.file, block);
    const request = this.#open(block);
    try {
      await (
        block.target.store.kind === "array" ? this.#copyToArray(request, block) : this.#copier.copy(request)
      ).finally(() => checkSource(store as PlainStore, request.source));
    } finally {
      close(request);
    }
  }

  /** The caller could detach its array at any turn of the event loop, so no thread may be writing to it then. */
  #copyToArray(request: CopyRequest, block: Block): Promise<void> {
    const threads = this.threads.isParallel ? this.threads.count : 1;
    return this.#copier.copyInSlices(request, threads * SLICE_BYTES_PER_THREAD, () => {
      if (isDetached(block)) throw new MillraceError("INVALID_ARGUMENT", "the array to read into was detached");
    });
  }

  /** Decodes a band of the outermost axis at a time, so that the memory it takes is bounded. */
  async #decode(file: ArrayFile, { source, target, shape, type }: Block): Promise<void> {
    const rows = shape[0] ?? 1;
    const rowBytes = volume(shape.slice(1)) * bytesPerElement(type);
    const bandRows = Math.min(rows, Math.max(1, Math.floor(DECODED_BAND_BYTES / rowBytes)));
    const band = new Uint8Array(bandRows * rowBytes);
    for (let row = 0; row < rows; row += bandRows) {
      const count = Math.min(bandRows, rows - row);
      const offset = shape.map((_, axis) => (axis === 0 ? row : 0));
      const bandShape = shape.map((extent, axis) => (axis === 0 ? count : extent));
      await file.read({ start: shifted(source, offset).start, shape: bandShape }, band.subarray(0, count * rowBytes));
      const decoded = wholeRegion({ kind: "array", array: band }, bandShape);
      await this.#copy({ source: decoded, target: shifted(target, offset), shape: bandShape, type });
    }
  }

  #open({ source, target, shape, type }: Block): CopyRequest {
    const elementBytes = bytesPerElement(type);
    const bytes = volume(shape) * elementBytes;
    const from = openSide(source.store as PlainStore, "source", bytes);
    let to: Side;
    try {
      to = openSide(target.store as PlainStore, "target", bytes);
    } catch (error) {
      closeSide(from);
      throw error;
    }
    const layout = layoutOf(source, target, shape, elementBytes);
    const request = { source: from, target: to, layout, begin: 0, end: bytes };
    if (!isSmallCopy(request)) this.threads.start();
    return request;
  }
}

function close({ source, target }: CopyRequest): void {
  closeSide(source);
  closeSide(target);
}

function isDetached({ target, type }: Block): boolean {
  return target.store.kind === "array" && target.store.array.byteLength < volume(target.extent) * bytesPerElement(type);
}
