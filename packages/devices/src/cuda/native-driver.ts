// NVIDIA's own driver, called through koffi.
import { formatUuid } from "../adapters/uuid.js";
import { type Koffi, koffiProblem, loadKoffi } from "../native.js";
import {
  type CardDescription,
  type Context,
  type Copy,
  type Driver,
  DriverError,
  type Entry,
  type Event,
  type LaunchShape,
  type Module,
  Status,
  type Stream,
} from "./driver.js";
import { HugePages } from "./huge-pages.js";
import {
  bindLibcuda,
  CardAttribute,
  Copy2d,
  Flag,
  JitOption,
  LaunchOption,
  type Libcuda,
  MAX_DYNAMIC_SHARED_BYTES,
  NOT_READY,
  SUCCESS,
  UNIFIED_MEMORY,
} from "./libcuda.js";

// The offsets of what the driver reads and writes through pointers. It is all in one piece of shared memory, which
// never moves.
const RESULT = 0;
const PARAMETER_BYTES = 8;
/** Five pointers: a key and a value for the parameters' address, the same for their size, and an end. */
const LAUNCH_OPTIONS = 16;
/** Two 32-bit keys. */
const JIT_KEYS = 56;
const JIT_VALUES = 64;
const COPY = 80;
const TEXT = COPY + Copy2d.BYTES;
const TEXT_BYTES = 8192;

const HIGH_WORD = 2 ** 32;

class NativeDriver implements Driver {
  readonly version: number;
  readonly #koffi: Koffi;
  readonly #cuda: Libcuda;
  readonly #memory = new SharedArrayBuffer(TEXT + TEXT_BYTES);
  readonly #view = new DataView(this.#memory);
  readonly #text = Buffer.from(this.#memory, TEXT);
  readonly #base: number;
  readonly #preparedPages: HugePages[] = [];
  /** By address: what `allocateHost` has given by registering it. */
  readonly #pinnedPages = new Map<number, HugePages>();
  /** The parameters whose address the launch options hold. */
  #lastValues: DataView | undefined;

  constructor(koffi: Koffi) {
    this.#koffi = koffi;
    this.#cuda = bindLibcuda(koffi);
    this.#base = this.addressOf(this.#memory);
    const { BUFFER_POINTER, BUFFER_SIZE, END } = LaunchOption;
    const launchOptions = [BUFFER_POINTER, 0, BUFFER_SIZE, this.#base + PARAMETER_BYTES, END];
    for (const [place, word] of launchOptions.entries()) this.#setWord(LAUNCH_OPTIONS + 8 * place, word);
    this.#setWord(COPY + Copy2d.FROM_TYPE, UNIFIED_MEMORY);
    this.#setWord(COPY + Copy2d.TO_TYPE, UNIFIED_MEMORY);
    this.#check(this.#cuda.cuInit(0), "cuInit");
    this.version = this.#int("cuDriverGetVersion");
  }

  cards(): CardDescription[] {
    return Array.from({ length: this.#int("cuDeviceGetCount") }, (_, ordinal) => this.#describeCard(ordinal));
  }

  canAccessPeer(ordinal: number, peer: number): boolean {
    return this.#int("cuDeviceCanAccessPeer", this.#device(ordinal), this.#device(peer)) !== 0;
  }

  addressOf(memory: SharedArrayBuffer): number {
    return Number(this.#koffi.address(new Uint8Array(memory, 0, Math.min(1, memory.byteLength))));
  }

  createContext(ordinal: number): Context {
    return this.#word("cuCtxCreate_v2", 0, this.#device(ordinal));
  }

  destroyContext(context: Context): void {
    this.#check(this.#cuda.cuCtxDestroy_v2(context), "cuCtxDestroy");
  }

  useContext(context: Context): void {
    this.#check(this.#cuda.cuCtxSetCurrent(context), "cuCtxSetCurrent");
  }

  enablePeerAccess(peer: Context): void {
    this.#check(this.#cuda.cuCtxEnablePeerAccess(peer, 0), "cuCtxEnablePeerAccess");
  }

  allocate(bytes: number): number {
    return this.#word("cuMemAlloc_v2", bytes);
  }

  free(address: number): void {
    this.#check(this.#cuda.cuMemFree_v2(address), "cuMemFree");
  }

  async prepareHost(bytes: number): Promise<void> {
    if (HugePages.suit(bytes)) this.#preparedPages.push(await new HugePages(bytes).populate());
  }

  allocateHost(bytes: number): number {
    if (HugePages.suit(bytes)) {
      const prepared = this.#preparedPages.pop();
      const pages = prepared?.bytes === bytes ? prepared : new HugePages(bytes);
      if (this.#cuda.cuMemHostRegister_v2(pages.address, bytes, 0) === SUCCESS) {
        this.#pinnedPages.set(pages.address, pages);
        return pages.address;
      }
    }
    return this.#word("cuMemHostAlloc", bytes, 0);
  }

  freeHost(address: number): void {
    const pages = this.#pinnedPages.get(address);
    if (!pages) return this.#check(this.#cuda.cuMemFreeHost(address), "cuMemFreeHost");
    this.unregister(address);
    this.#pinnedPages.delete(address);
    pages.discard();
  }

  register(address: number, bytes: number): void {
    this.#check(this.#cuda.cuMemHostRegister_v2(address, bytes, Flag.REGISTER_PORTABLE), "cuMemHostRegister");
  }

  unregister(address: number): void {
    this.#check(this.#cuda.cuMemHostUnregister(address), "cuMemHostUnregister");
  }

  createStream(): Stream {
    return this.#word("cuStreamCreate", Flag.STREAM_NON_BLOCKING);
  }

  createEvent(isTimed: boolean): Event {
    return this.#word("cuEventCreate", isTimed ? 0 : Flag.EVENT_DISABLE_TIMING);
  }

  record(event: Event, stream: Stream): void {
    this.#check(this.#cuda.cuEventRecord(event, stream), "cuEventRecord");
  }

  wait(stream: Stream, event: Event): void {
    this.#check(this.#cuda.cuStreamWaitEvent(stream, event, 0), "cuStreamWaitEvent");
  }

  isDone(event: Event): boolean {
    const status = this.#cuda.cuEventQuery(event);
    if (status === NOT_READY) return false;
    this.#check(status, "cuEventQuery");
    return true;
  }

  elapsedMs(start: Event, end: Event): number {
    this.#check(this.#cuda.cuEventElapsedTime(this.#base + RESULT, start, end), "cuEventElapsedTime");
    return this.#view.getFloat32(RESULT, true);
  }

  copy({ to, toPitch, from, fromPitch, rowBytes, rows }: Copy, stream: Stream): void {
    if (rows === 1 || (toPitch === rowBytes && fromPitch === rowBytes)) {
      this.#check(this.#cuda.cuMemcpyAsync(to, from, rows * rowBytes, stream), "cuMemcpyAsync");
      return;
    }
    this.#setWord(COPY + Copy2d.FROM, from);
    this.#setWord(COPY + Copy2d.FROM_PITCH, fromPitch);
    this.#setWord(COPY + Copy2d.TO, to);
    this.#setWord(COPY + Copy2d.TO_PITCH, toPitch);
    this.#setWord(COPY + Copy2d.ROW_BYTES, rowBytes);
    this.#setWord(COPY + Copy2d.ROWS, rows);
    this.#check(this.#cuda.cuMemcpy2DAsync_v2(this.#base + COPY, stream), "cuMemcpy2DAsync");
  }

  copyPeer(to: number, toContext: Context, from: number, fromContext: Context, bytes: number, stream: Stream): void {
    this.#check(this.#cuda.cuMemcpyPeerAsync(to, toContext, from, fromContext, bytes, stream), "cuMemcpyPeerAsync");
  }

  fill(address: number, word: number, count: number, pitch: number, stream: Stream): void {
    const status =
      pitch === 4 || count === 1
        ? this.#cuda.cuMemsetD32Async(address, word >>> 0, count, stream)
        : this.#cuda.cuMemsetD2D32Async(address, pitch, word >>> 0, 1, count, stream);
    this.#check(status, "cuMemsetAsync");
  }

  loadModule(ptx: string): Module {
    const base = this.#base;
    this.#view.setInt32(JIT_KEYS, JitOption.ERROR_LOG, true);
    this.#view.setInt32(JIT_KEYS + 4, JitOption.ERROR_LOG_BYTES, true);
    this.#setWord(JIT_VALUES, base + TEXT);
    this.#setWord(JIT_VALUES + 8, TEXT_BYTES - 1);
    this.#text.fill(0);
    const status = this.#cuda.cuModuleLoadDataEx(base + RESULT, ptx, 2, base + JIT_KEYS, base + JIT_VALUES);
    const log = status === SUCCESS ? "" : this.#writtenText().trim();
    if (log) throw new DriverError(log, status);
    this.#check(status, "cuModuleLoadDataEx");
    return this.#writtenWord();
  }

  unloadModule(module: Module): void {
    this.#check(this.#cuda.cuModuleUnload(module), "cuModuleUnload");
  }

  entryOf(module: Module, name: string): Entry {
    return this.#word("cuModuleGetFunction", module, name);
  }

  allowSharedBytes(entry: Entry, bytes: number): void {
    this.#check(this.#cuda.cuFuncSetAttribute(entry, MAX_DYNAMIC_SHARED_BYTES, bytes), "cuFuncSetAttribute");
  }

  launch(entry: Entry, shape: LaunchShape, values: DataView<SharedArrayBuffer>, bytes: number, stream: Stream): void {
    if (values !== this.#lastValues) {
      this.#setWord(LAUNCH_OPTIONS + 8, this.addressOf(values.buffer) + values.byteOffset);
      this.#lastValues = values;
    }
    this.#view.setUint32(PARAMETER_BYTES, bytes, true);
    const { grid, block } = shape;
    const status = this.#cuda.cuLaunchKernel(
      entry,
      grid[0],
      grid[1] ?? 1,
      grid[2] ?? 1,
      block[0],
      block[1] ?? 1,
      block[2] ?? 1,
      shape.sharedBytes,
      stream,
      0,
      bytes === 0 ? 0 : this.#base + LAUNCH_OPTIONS,
    );
    this.#check(status, "cuLaunchKernel");
  }

  #describeCard(ordinal: number): CardDescription {
    const device = this.#device(ordinal);
    const attribute = (which: number): number => this.#int("cuDeviceGetAttribute", which, device);
    const text = (call: "cuDeviceGetName" | "cuDeviceGetPCIBusId"): string => {
      this.#check(this.#cuda[call](this.#base + TEXT, TEXT_BYTES, device), call);
      return this.#writtenText();
    };
    const name = text("cuDeviceGetName");
    this.#check(this.#cuda.cuDeviceGetUuid(this.#base + TEXT, device), "cuDeviceGetUuid");
    const digits = formatUuid(this.#text);
    return {
      ordinal,
      uuid: `${/\bMIG\b/.test(name) ? "MIG" : "GPU"}-${digits}`,
      name,
      // Some drivers give the domain eight digits.
      pciAddress: text("cuDeviceGetPCIBusId")
        .toLowerCase()
        .replace(/^0+(?=\w{4}:)/, ""),
      memoryBytes: this.#word("cuDeviceTotalMem_v2", device),
      isIntegrated: attribute(CardAttribute.INTEGRATED) !== 0,
      capability: 10 * attribute(CardAttribute.MAJOR) + attribute(CardAttribute.MINOR),
      multiprocessors: attribute(CardAttribute.MULTIPROCESSORS),
    };
  }

  #device(ordinal: number): number {
    return this.#int("cuDeviceGet", ordinal);
  }

  #check(status: number, call: string): void {
    if (status !== SUCCESS) throw new DriverError(`${call} failed: ${this.#cuda.describe(status)}`, status);
  }

  /** Makes a call whose first parameter points at its result, a handle, an address or a size. */
  #word(call: Exclude<keyof Libcuda, "describe">, ...parameters: (number | string)[]): number {
    this.#setWord(RESULT, 0);
    this.#check(this.#cuda[call](this.#base + RESULT, ...parameters), call.replace("_v2", ""));
    return this.#writtenWord();
  }

  /** The same for a result of 32 bits. */
  #int(call: Exclude<keyof Libcuda, "describe">, ...parameters: number[]): number {
    return this.#word(call, ...parameters) | 0;
  }

  #setWord(offset: number, value: number): void {
    this.#view.setUint32(offset, value >>> 0, true);
    this.#view.setUint32(offset + 4, Math.floor(value / HIGH_WORD), true);
  }

  #writtenWord(): number {
    return this.#view.getUint32(RESULT, true) + this.#view.getUint32(RESULT + 4, true) * HIGH_WORD;
  }

  #writtenText(): string {
    return this.#text.toString("utf8", 0, this.#text.indexOf(0));
  }
}

/** Starts the driver, for use by this thread. Fails with `NOT_FOUND` without one, and `NO_DEVICE` without a card. */
export function openDriver(): Driver {
  const koffi = loadKoffi();
  if (!koffi) throw new DriverError(`the optional package koffi did not load (${koffiProblem()})`, Status.NOT_FOUND);
  return new NativeDriver(koffi);
}
