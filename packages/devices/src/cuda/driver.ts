// All that Millrace asks of NVIDIA's driver. Handles and addresses are numbers, since they fit in 53 bits. Host and
// card memory share one address space. A host address is a real one of this process, which any thread may have found
// and koffi can reach. A call that fails throws a `DriverError`.

export type Context = number;
export type Stream = number;
export type Event = number;
export type Module = number;
export type Entry = number;

/** The results of the driver that Millrace tells apart. */
export const Status = {
  INVALID_VALUE: 1,
  OUT_OF_MEMORY: 2,
  NO_DEVICE: 100,
  INVALID_PTX: 218,
  UNSUPPORTED_PTX_VERSION: 222,
  NOT_FOUND: 500,
  ILLEGAL_ADDRESS: 700,
  LAUNCH_OUT_OF_RESOURCES: 701,
  ALREADY_REGISTERED: 712,
} as const;

export class DriverError extends Error {
  override readonly name = "DriverError";

  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function isOutOfMemory(error: unknown): boolean {
  return error instanceof DriverError && error.status === Status.OUT_OF_MEMORY;
}

export interface CardDescription {
  /** Its place among the cards that `CUDA_VISIBLE_DEVICES` leaves. */
  readonly ordinal: number;
  /** As `nvidia-smi -L` prints it: `GPU-` and 32 hexadecimal digits, in five groups. */
  readonly uuid: string;
  readonly name: string;
  /** As `lspci -D` prints it. */
  readonly pciAddress: string;
  readonly memoryBytes: number;
  readonly isIntegrated: boolean;
  /** Its compute capability, as 90 for 9.0. */
  readonly capability: number;
  readonly multiprocessors: number;
}

/** `rows` runs of `rowBytes`, which start a pitch apart on each side. */
export interface Copy {
  readonly to: number;
  readonly toPitch: number;
  readonly from: number;
  readonly fromPitch: number;
  readonly rowBytes: number;
  readonly rows: number;
}

/** WGSL's indices have 32 bits. A buffer of this size has fewer elements than that, with room for a last stride. */
export const MAX_BUFFER_BYTES = 2 ** 33 - 2 ** 24;
/** The largest pitch of a copy with several rows. */
export const MAX_PITCH = 2 ** 31 - 1;
/** The most blocks along each axis of one launch. */
export const MAX_GRID = [2 ** 31 - 1, 65_535, 65_535] as const;

export interface LaunchShape {
  readonly grid: readonly number[];
  readonly block: readonly number[];
  readonly sharedBytes: number;
}

/**
 * Every call below `useContext` acts in the context that the thread last created or used, and a stream, event, module or
 * entry may be used only in its own. The exception is `wait`, whose event may be of any context.
 *
 * A stream runs its work in order, and streams are ordered with each other only by `wait`. After a kernel has faulted,
 * every call in its context fails, except `destroyContext`.
 */
export interface Driver {
  /** The newest CUDA that it supports, as 12040 for 12.4. */
  readonly version: number;
  cards(): CardDescription[];
  canAccessPeer(ordinal: number, peer: number): boolean;
  /** Where this memory lies, for as long as it lives. */
  addressOf(memory: SharedArrayBuffer): number;

  createContext(ordinal: number): Context;
  /** Frees all that was made in it, and undoes its registrations. */
  destroyContext(context: Context): void;
  useContext(context: Context): void;
  /** Lets copies to and from the other context's card go directly. Without it, the driver sends them through the host. */
  enablePeerAccess(peer: Context): void;

  /** The address is a multiple of 256. */
  allocate(bytes: number): number;
  /** Blocks until every stream of the context is idle. */
  free(address: number): void;
  /** Does in the background what it can of the next `allocateHost` of this size. */
  prepareHost(bytes: number): Promise<void>;
  /** Pinned host memory, for this context. */
  allocateHost(bytes: number): number;
  /** No copy may still be using it. It may block as `free` does. */
  freeHost(address: number): void;
  /**
   * Pins a range of host memory, for every context. It must overlap no other, and must stay alive and keep its pages
   * until it is unregistered.
   */
  register(address: number, bytes: number): void;
  /** It must be called in the context that registered the range, and no copy may still be using it. */
  unregister(address: number): void;

  createStream(): Stream;
  createEvent(isTimed: boolean): Event;
  /** Makes the event stand for all that is in the stream now. */
  record(event: Event, stream: Stream): void;
  /** Holds the stream's later work back until what the event stands for now has ended. */
  wait(stream: Stream, event: Event): void;
  isDone(event: Event): boolean;
  /** Both events must be timed, and done. */
  elapsedMs(start: Event, end: Event): number;

  /**
   * Each side lies within one allocation of this context, on the card or the host, or one registered range. Any other
   * host memory would block the thread, so Millrace never passes it.
   */
  copy(copy: Copy, stream: Stream): void;
  /** The stream is of the current context, which is one of the two. */
  copyPeer(to: number, toContext: Context, from: number, fromContext: Context, bytes: number, stream: Stream): void;
  /** Sets `count` 32-bit words, each `pitch` bytes after the last. */
  fill(address: number, word: number, count: number, pitch: number, stream: Stream): void;

  /** The error for bad PTX has the assembler's log as its message. */
  loadModule(ptx: string): Module;
  /** No kernel of it may be queued or running. */
  unloadModule(module: Module): void;
  entryOf(module: Module, name: string): Entry;
  /** A launch with over 48 KiB of dynamic shared memory needs this first. */
  allowSharedBytes(entry: Entry, bytes: number): void;
  /** The first `bytes` of `values` are the entry's parameters, each at its natural alignment. They are copied at once. */
  launch(entry: Entry, shape: LaunchShape, values: DataView<SharedArrayBuffer>, bytes: number, stream: Stream): void;
}
