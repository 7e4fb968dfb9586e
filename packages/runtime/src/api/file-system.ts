import { realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { bytesPerElement, type ElementType, type Shape, volume } from "@millrace/base";
import { reserveFile } from "@millrace/devices";
import {
  type ArrayFile,
  DraftFolder,
  type FileStamp,
  npyHeader,
  openArrayFile,
  type PublishFailure,
} from "@millrace/formats";
import type { FileStore } from "@millrace/memory";
import { LRUCache } from "lru-cache";

/** A file that is being written in a private folder, and that replaces its target only once it is complete. */
export interface Draft {
  /** Where its values go. */
  readonly store: FileStore;
  /** Puts it in place of the file that it is a draft of. */
  publish(): Promise<PublishFailure | undefined>;
  /** Deletes it, unless it has been published or kept. */
  remove(): void;
}

/** What the API does to users' files, apart from the transfers of their values. Paths are absolute. */
export interface FileSystem {
  open(path: string, type: ElementType | undefined, key: string | undefined): ArrayFile;
  /** One name for a file, however it is reached, and whether or not it exists yet. */
  identityOf(path: string): string;
  /** Undefined if there is no such file. */
  stampOf(path: string): FileStamp | undefined;
  draft(path: string, type: ElementType, shape: Shape): Draft;
}

export class RealFileSystem implements FileSystem {
  /** The folders whose stale drafts have been removed. Listing a folder for every save would take quadratic time. */
  readonly #swept = new LRUCache<string, true>({ max: 256 });

  /** Large compressed arrays are unpacked under `scratchFolder`. */
  constructor(private readonly scratchFolder?: string) {}

  open(path: string, type: ElementType | undefined, key: string | undefined): ArrayFile {
    return openArrayFile(path, type, key, this.scratchFolder);
  }

  identityOf(path: string): string {
    try {
      // The native call also gives the file's own letter case, where the file system ignores case.
      return realpathSync.native(path);
    } catch {
      return dirname(path) === path ? path : join(this.identityOf(dirname(path)), basename(path));
    }
  }

  stampOf(path: string): FileStamp | undefined {
    try {
      return statSync(path);
    } catch {
      return undefined;
    }
  }

  draft(path: string, type: ElementType, shape: Shape): Draft {
    const [parent, name] = [dirname(path), basename(path)];
    if (!this.#swept.get(parent)) DraftFolder.sweep(parent);
    this.#swept.set(parent, true);
    const folder = new DraftFolder(parent);
    const header = npyHeader(type, shape);
    let stopReserving: () => Promise<void>;
    try {
      writeFileSync(folder.pathOf(name), header);
      stopReserving = reserveFile(folder.pathOf(name), header.length + volume(shape) * bytesPerElement(type));
    } catch (error) {
      folder.remove();
      throw error;
    }
    return {
      store: { kind: "file", path: folder.pathOf(name), offset: header.length },
      publish: () => stopReserving().then(() => folder.publish(name)),
      remove(): void {
        void stopReserving();
        folder.remove();
      },
    };
  }
}
