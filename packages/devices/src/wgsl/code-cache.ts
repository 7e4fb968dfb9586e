import { createHash, randomUUID } from "node:crypto";
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

export interface CacheLimits {
  readonly bytes: number;
  readonly files: number;
}

const LIMITS: CacheLimits = { bytes: 64 * 2 ** 20, files: 1024 };
const DIGEST_LENGTH = 64;
/** An entry's file, or a draft of one. */
const OWN_FILE = new RegExp(`^[0-9a-f]{${DIGEST_LENGTH}}(\\.[\\w-]+\\.part)?$`);

export function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** What is read from the cache is run, so no other user may be able to change it. Windows has no such modes. */
function isPrivate({ uid, mode }: Stats): boolean {
  return process.getuid === undefined || (uid === process.getuid() && (mode & 0o022) === 0);
}

/**
 * Compiled code on disk, which any number of threads and processes may share. An entry is a file that holds a checksum
 * and then JSON. Whatever is wrong with the folder or a file, the only effect is that the code is compiled again.
 */
export class CodeCache {
  constructor(
    private readonly folder: string,
    private readonly limits = LIMITS,
  ) {}

  /** `key` must determine the value, which must survive JSON. What `make` throws is passed on, and not kept. */
  get<T>(key: string, make: () => T): T {
    const name = digestOf(key);
    const found = this.#read(name);
    if (found !== undefined) return JSON.parse(found) as T;
    const value = make();
    this.#write(name, JSON.stringify(value));
    return value;
  }

  #isUsable(): boolean {
    const stats = lstatSync(this.folder);
    return stats.isDirectory() && isPrivate(stats);
  }

  #read(name: string): string | undefined {
    const path = join(this.folder, name);
    let json: string | undefined;
    try {
      const stats = lstatSync(path);
      if (!this.#isUsable() || !stats.isFile() || !isPrivate(stats) || stats.size > this.limits.bytes) return undefined;
      const text = readFileSync(path, "utf8");
      // The checksum covers the name too, so that one entry cannot pass for another.
      if (!text.startsWith(digestOf(name + text.slice(DIGEST_LENGTH)))) return undefined;
      json = text.slice(DIGEST_LENGTH);
      utimesSync(path, new Date(), new Date());
    } catch {
      // The entry is missing, or it was read but cannot be marked as used.
    }
    return json;
  }

  /** A rename is atomic, so that no reader sees half a file. */
  #write(name: string, json: string): void {
    const path = join(this.folder, name);
    const draft = `${path}.${randomUUID()}.part`;
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      if (!this.#isUsable()) return;
      try {
        writeFileSync(draft, digestOf(name + json) + json, { flag: "wx", mode: 0o600 });
        renameSync(draft, path);
      } finally {
        rmSync(draft, { force: true });
      }
      this.#trim();
    } catch {
      // The next run compiles again.
    }
  }

  /** Keeps the most recently used files that fit. A killed writer's draft ages and goes like any other. */
  #trim(): void {
    const files = readdirSync(this.folder).flatMap((name) => {
      const path = join(this.folder, name);
      const stats = OWN_FILE.test(name) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
      return stats?.isFile() ? [{ path, stats }] : [];
    });
    files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
    let [bytes, count] = [0, 0];
    for (const { path, stats } of files) {
      if (count === this.limits.files || bytes + stats.size > this.limits.bytes) rmSync(path, { force: true });
      else [bytes, count] = [bytes + stats.size, count + 1];
    }
  }
}
