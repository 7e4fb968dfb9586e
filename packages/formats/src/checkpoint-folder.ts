import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  damaged,
  formatManifest,
  type Manifest,
  MANIFEST_NAME,
  NewerCheckpointError,
  parseManifest,
  VALUE_FILE_NAME,
  type ValueFile,
} from "./checkpoint-manifest.js";
import { checksumOf, syncFile, syncFolder } from "./durable-files.js";
import { type FileStamp, stampOf } from "./file-stamp.js";
import { moveFile, moveFileSync } from "./move-file.js";
import { PrivateFolder } from "./private-folder.js";

// Any number of runtimes may use one folder, with no lock. Each has a private folder in it, with its drafts and a list
// of the value files that it holds. A file is deleted only if neither the manifest nor any such list names it.
//
//   - A writer lists a file before moving it in, and until after a manifest of its own has named it for the last time.
//   - A reader lists the manifest's files, and then checks that the manifest is still the same.
//   - A sweeper reads the manifest, the lists, and the manifest again, and gives up if that has changed.
//
// So a file passes from a list to the manifest, or back, only by way of being in both, and a sweeper cannot miss it in
// both: that would take a new manifest between its two reads.

const LABEL = ".millrace-checkpoint";
const HELD_LIST = "held";
/** Whether another host's process is alive cannot be asked, so its files are held until it has been silent this long. */
const FOREIGN_HOLD_MS = 24 * 3_600_000;
/** How many files are synced or summed at once. */
const LANES = 8;

function ifMissing<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return fallback;
    throw error;
  };
}

/** One runtime's use of a checkpoint's folder. Call `read`, `commit`, `sweep` and `close` one at a time. */
export class CheckpointFolder {
  #private: PrivateFolder | undefined;
  /** How many holds each value file has. */
  readonly #holds = new Map<string, number>();
  /** The held files that are in the folder itself, as they were when they were found good. The rest are drafts. */
  readonly #stamps = new Map<string, FileStamp>();
  /** The folders that were made for it, and whose names are not yet sure to be on the disk. */
  #unsynced: string[] = [];
  readonly #lanes: Promise<unknown>[] = Array.from({ length: LANES }, () => Promise.resolve());

  constructor(readonly path: string) {}

  /** Makes the folder ready for drafts, even if something has removed it since the last call. */
  prepare(): void {
    if (this.#private?.exists) return;
    this.#private?.remove();
    const outermost = mkdirSync(this.path, { recursive: true });
    // The folder itself counts even if it was there, because whoever made it may not have synced its name.
    this.#unsynced = [this.path];
    for (let made = dirname(this.path); outermost && made.length >= outermost.length; made = dirname(made))
      this.#unsynced.push(made);
    PrivateFolder.sweep(this.path, LABEL, FOREIGN_HOLD_MS);
    this.#private = new PrivateFolder(this.path, LABEL);
  }

  /** A name for a new value file. */
  newFile(): string {
    return `millrace-${randomUUID().replaceAll("-", "")}.npy`;
  }

  draftPathOf(file: string): string {
    return join((this.#private as PrivateFolder).path, file);
  }

  pathOf(file: string): string {
    return join(this.path, file);
  }

  hold(file: string): void {
    this.#holds.set(file, (this.#holds.get(file) ?? 0) + 1);
  }

  /** After its last hold, a draft is deleted at once, and any other file may be swept. */
  release(file: string): void {
    const left = (this.#holds.get(file) ?? 0) - 1;
    if (left > 0) return void this.#holds.set(file, left);
    this.#holds.delete(file);
    try {
      if (!this.#stamps.delete(file) && this.#private) rmSync(this.draftPathOf(file), { force: true });
    } catch {
      // It goes with the private folder.
    }
  }

  isDraft(file: string): boolean {
    return !this.#stamps.has(file);
  }

  /** Whether something else has changed or removed a held file since it was found good. */
  isSpoilt(file: string): boolean {
    const was = this.#stamps.get(file);
    const is = was && statSync(this.pathOf(file), { throwIfNoEntry: false });
    return !isDeepStrictEqual(was, is && stampOf(is));
  }

  /** Puts a finished draft's contents on the disk, and sums them. */
  seal(file: string): Promise<ValueFile> {
    const path = this.draftPathOf(file);
    return this.#inLane(async () => {
      const { size } = await stat(path);
      const [crc32] = await Promise.all([checksumOf(path, size), syncFile(path)]);
      return { file, bytes: size, crc32 };
    });
  }

  /** Makes this the folder's checkpoint. Its files must be held, and the drafts among them sealed. */
  async commit(contents: Omit<Manifest, "id">): Promise<void> {
    await this.#manifest().catch((error: unknown) => {
      if (error instanceof NewerCheckpointError) throw error;
    });
    this.#listHolds();
    for (const { name, file } of contents.buffers) {
      if (this.isSpoilt(file)) throw new Error(`something else has changed or removed ${file}, which holds "${name}"`);
      if (!this.isDraft(file)) continue;
      await moveFile(this.draftPathOf(file), this.pathOf(file));
      this.#stamps.set(file, stampOf(statSync(this.pathOf(file))));
    }
    const draft = this.draftPathOf(MANIFEST_NAME);
    await writeFile(draft, formatManifest({ id: randomUUID(), ...contents }));
    await syncFile(draft);
    await syncFolder(this.path);
    // A parent may be one that this user can only pass through, which is no reason to go without a checkpoint.
    for (const made of this.#unsynced.splice(0)) await syncFolder(dirname(made)).catch(() => {});
    await moveFile(draft, this.pathOf(MANIFEST_NAME));
    await syncFolder(this.path);
  }

  /** The folder's checkpoint, with every file checked, and held once for each buffer that names it. */
  async read(): Promise<Manifest | undefined> {
    for (let manifest; (manifest = await this.#manifest());) {
      for (const { file } of manifest.buffers) this.hold(file);
      let isGood = false;
      try {
        this.#listHoldsIfWritable();
        if ((await this.#manifest())?.id !== manifest.id) continue;
        const checks = manifest.buffers.map((entry) => this.#inLane(() => this.#check(entry)));
        await Promise.allSettled(checks);
        await Promise.all(checks);
        isGood = true;
        return manifest;
      } finally {
        if (!isGood) for (const { file } of manifest.buffers) this.release(file);
      }
    }
    return undefined;
  }

  /** Deletes the value files that nothing needs. Those that it cannot delete are left for the next sweep. */
  async sweep(): Promise<void> {
    if (!this.#private) return;
    try {
      this.#listHolds();
      PrivateFolder.sweep(this.path, LABEL, FOREIGN_HOLD_MS);
      const unused = new Set((await readdir(this.path)).filter((name) => VALUE_FILE_NAME.test(name)));
      const manifest = await this.#manifest();
      for (const { file } of manifest?.buffers ?? []) unused.delete(file);
      if (unused.size === 0) return;
      for (const entry of await readdir(this.path, { withFileTypes: true })) {
        if (!entry.isDirectory() || !entry.name.startsWith(`${LABEL}-`)) continue;
        for (const file of this.#heldBy(entry.name)) unused.delete(file);
      }
      if (unused.size === 0 || (await this.#manifest())?.id !== manifest?.id) return;
      // The manifest may be another runtime's, and not on the disk yet. The one before it needs its files until then.
      await syncFolder(this.path);
      for (const file of unused) await rm(this.pathOf(file), { force: true });
    } catch {
      // Without knowing all that is held, nothing is safe to delete.
    }
  }

  async close(): Promise<void> {
    this.#holds.clear();
    await this.sweep();
    this.#private?.remove();
  }

  async #manifest(): Promise<Manifest | undefined> {
    const text = await readFile(this.pathOf(MANIFEST_NAME), "utf8").catch(ifMissing(undefined));
    return text === undefined ? undefined : parseManifest(text, this.path);
  }

  async #check({ name, file, bytes, crc32 }: Manifest["buffers"][number]): Promise<void> {
    const subject = `${file}, which holds "${name}",`;
    const found = await stat(this.pathOf(file)).catch(ifMissing(undefined));
    if (!found?.isFile()) throw damaged(this.path, `${subject} is missing`);
    if (found.size !== bytes) throw damaged(this.path, `${subject} has ${found.size} bytes instead of ${bytes}`);
    if ((await checksumOf(this.pathOf(file), bytes)) !== crc32)
      throw damaged(this.path, `${subject} does not match its checksum`);
    this.#stamps.set(file, stampOf(found));
  }

  #listHolds(): void {
    const draft = this.draftPathOf(`${HELD_LIST}.new`);
    writeFileSync(draft, [...this.#holds.keys()].join("\n"));
    moveFileSync(draft, this.draftPathOf(HELD_LIST));
  }

  #listHoldsIfWritable(): void {
    try {
      this.prepare();
      this.#listHolds();
    } catch {
      // A read-only or full folder can still be restored from. If a file then goes away, reading it says so.
    }
  }

  #heldBy(privateFolder: string): string[] {
    try {
      return readFileSync(join(this.path, privateFolder, HELD_LIST), "utf8").split("\n");
    } catch (error) {
      return ifMissing([])(error);
    }
  }

  #inLane<T>(work: () => Promise<T>): Promise<T> {
    const result = (this.#lanes.shift() as Promise<unknown>).then(work);
    this.#lanes.push(result.catch(() => {}));
    return result;
  }
}
