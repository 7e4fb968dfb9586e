import { type ElementType, serialName } from "@millrace/base";
import type { Arena, Region } from "@millrace/memory";
import type { Core } from "../core/core.js";
import { type Constraints, UNCONSTRAINED } from "../core/task.js";
import type { Grouping } from "../kernel/plan.js";
import { UnobservedFailures } from "./failures.js";
import { type FileSystem, RealFileSystem } from "./file-system.js";
import { FileUses } from "./file-uses.js";
import { HostRoom } from "./host-room.js";
import { Tally } from "./tally.js";

/** What the API needs from whatever drives the core: real devices, or a simulation. */
export interface Driver {
  /** The graph has changed, so the core must be pumped soon. */
  poke(): void;
  /** A promise to wait for if the event loop has been kept from turning for too long. */
  breathe(): Promise<void> | undefined;
  /** Copies a caller's array before returning. */
  copyIn(array: ArrayBufferView, target: Region, type: ElementType, name: string): void;
  /** Makes a caller's shared memory usable by other threads, until `release` is called. */
  borrow(buffer: SharedArrayBuffer): { readonly arena: Arena; release(): void };
}

export interface ContextOptions {
  readonly grouping: Grouping;
  readonly timeout: number;
  readonly maxPending: number;
}

/** What all the scopes of one runtime share. */
export class Context {
  readonly unobserved = new UnobservedFailures();
  readonly root = new Tally(undefined, "scope", this.unobserved);
  /** What a task gets when `submit` is given no options. */
  readonly defaults: Constraints;
  readonly files: FileUses;
  readonly hostRoom: HostRoom;
  /** It takes no more work. */
  isClosed = false;
  /** The core will not be pumped again. */
  isStopped = false;
  #bufferCount = 0;

  constructor(
    readonly core: Core,
    readonly driver: Driver,
    readonly options: ContextOptions,
    fileSystem: FileSystem = new RealFileSystem(),
  ) {
    this.files = new FileUses(fileSystem);
    this.hostRoom = new HostRoom(core, () => this.root.whenSettled());
    this.root.onSettled = this.hostRoom.recheck;
    this.defaults = { ...UNCONSTRAINED, timeout: options.timeout };
  }

  nextBufferName(): string {
    return serialName("buffer", this.#bufferCount++);
  }
}
