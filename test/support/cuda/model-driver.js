// A model of NVIDIA's driver, behind the interface in packages/devices/src/cuda/driver.ts. README.md says how to use it.
import { loadPtx } from "../ptx/index.js";
import { visibleCards } from "./cards.js";
import * as limits from "./launch-limits.js";
import { breakRule, logCall } from "./log.js";
import { extentOf, Footprint, noteAccesses } from "./races.js";
import { addressOf, memcpy, Regions } from "./regions.js";
import { Streams } from "./streams.js";

export { readCounts } from "./log.js";

const STATUS = {
  INVALID_VALUE: 1,
  OUT_OF_MEMORY: 2,
  NO_DEVICE: 100,
  INVALID_DEVICE: 101,
  PEER_ACCESS_UNSUPPORTED: 217,
  INVALID_PTX: 218,
  UNSUPPORTED_PTX_VERSION: 222,
  INVALID_HANDLE: 400,
  NOT_FOUND: 500,
  ILLEGAL_ADDRESS: 700,
  PEER_ACCESS_ALREADY_ENABLED: 704,
  HOST_MEMORY_ALREADY_REGISTERED: 712,
  NOT_SUPPORTED: 801,
};
const MAX_PITCH = 2 ** 31 - 1;

class DefaultError extends Error {
  name = "DriverError";

  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const holds = (region, start, bytes) => start >= region.address && start + bytes <= region.address + region.bytes;
const threeAxes = ([x, y = 1, z = 1]) => [x, y, z];

export class ModelDriver {
  #options;
  #DriverError;
  #cards;
  #streams;
  #regions = new Regions();
  /** Every living context, stream, event, module and entry. */
  #handles = new Map();
  #nextHandle = 2 ** 40;
  #current;

  constructor(options = {}, DriverError = DefaultError) {
    this.#options = options;
    this.#DriverError = DriverError;
    this.version = options.version ?? 13_000;
    this.#cards = visibleCards(options);
    this.#streams = new Streams(options.seed ?? 1);
    if (this.#cards.length === 0) this.#fail("NO_DEVICE", "no CUDA-capable device is detected");
  }

  cards() {
    return structuredClone(this.#cards);
  }

  canAccessPeer(ordinal, peer) {
    return this.#card(ordinal) !== this.#card(peer) && (this.#options.peerAccess ?? true);
  }

  addressOf(memory) {
    return addressOf(memory);
  }

  createContext(ordinal) {
    this.#current = { card: this.#card(ordinal), peers: new Set(), launches: 0, fault: undefined };
    this.#log("createContext");
    return this.#newHandle("context", this.#current);
  }

  destroyContext(handle) {
    const context = this.#any("context", handle);
    this.#streams.drain(context);
    this.#streams.abandon(context);
    for (const region of this.#regions.all.filter((one) => one.context === context)) this.#release(region);
    for (const [key, entry] of this.#handles) if (entry.context === context) this.#handles.delete(key);
    if (this.#current === context) this.#current = undefined;
    this.#log("destroyContext");
  }

  useContext(handle) {
    this.#current = this.#any("context", handle);
  }

  enablePeerAccess(handle) {
    const { card, peers } = this.#context();
    const peer = this.#any("context", handle);
    if (!this.canAccessPeer(card.ordinal, peer.card.ordinal)) this.#fail("PEER_ACCESS_UNSUPPORTED", "no peer access");
    if (peers.has(peer)) this.#fail("PEER_ACCESS_ALREADY_ENABLED", "peer access is already enabled");
    peers.add(peer);
  }

  allocate(bytes) {
    const context = this.#context();
    const { memoryBytes, freeBytes = memoryBytes } = context.card;
    this.#demandRoom(bytes, freeBytes, (region) => region.kind === "card" && region.context.card === context.card);
    this.#log("allocate", bytes);
    return this.#regions.allocateOnCard(context, bytes);
  }

  free(address) {
    this.#free("free", "card", address);
  }

  async prepareHost() {}

  allocateHost(bytes) {
    const context = this.#context();
    this.#demandRoom(bytes, this.#options.pinnedLimit, ({ kind }) => kind === "pinned");
    this.#log("allocateHost", bytes);
    return this.#regions.allocateOnHost(context, bytes);
  }

  freeHost(address) {
    this.#free("freeHost", "pinned", address);
  }

  register(address, bytes) {
    const context = this.#context();
    if (this.#options.failsToRegister) this.#fail("NOT_SUPPORTED", "operation not supported");
    if (this.#regions.overlaps(address, bytes)) this.#fail("HOST_MEMORY_ALREADY_REGISTERED", "the range is mapped");
    this.#demandRoom(bytes, this.#options.registerLimit, ({ kind }) => kind === "registered");
    this.#log("register", bytes);
    this.#regions.register(context, address, bytes);
  }

  unregister(address) {
    const region = this.#regionStartingAt("unregister", "registered", address);
    this.#release(region);
    this.#log("unregister", region.bytes);
  }

  createStream() {
    return this.#newHandle("stream", this.#streams.create(this.#context()));
  }

  createEvent(isTimed) {
    this.#context();
    this.#log("createEvent");
    return this.#newHandle("event", { isTimed, operation: undefined });
  }

  record(event, stream) {
    this.#own("event", event).operation = this.#streams.enqueue(this.#own("stream", stream), "an event");
  }

  wait(stream, event) {
    this.#streams.enqueue(this.#own("stream", stream), "a wait", undefined, this.#any("event", event).operation);
  }

  isDone(event) {
    const { operation } = this.#own("event", event);
    const isDone = !operation || this.#streams.poll(operation);
    this.#context();
    return isDone;
  }

  elapsedMs(start, end) {
    const [from, to] = [start, end].map((handle) => {
      const { isTimed, operation } = this.#own("event", handle);
      if (!isTimed || !operation) this.#fail("INVALID_HANDLE", "the event is not timed, or was never recorded");
      if (!this.#streams.isSeenToEnd(operation)) this.#break("elapsedMs was given an event not known to be done");
      return operation.endedAt;
    });
    return to - from;
  }

  copy({ to, toPitch, from, fromPitch, rowBytes, rows }, handle) {
    const stream = this.#own("stream", handle);
    if (rows === 0 || rowBytes === 0) return;
    if (rows > 1 && [toPitch, fromPitch].some((pitch) => pitch < rowBytes || pitch > MAX_PITCH)) {
      this.#fail("INVALID_VALUE", `rows of ${rowBytes} bytes cannot have pitches of ${fromPitch} and ${toPitch}`);
    }
    const target = this.#side(stream.context, { start: to, pitch: toPitch, rowBytes, rows, isWrite: true });
    const source = this.#side(stream.context, { start: from, pitch: fromPitch, rowBytes, rows, isWrite: false });
    const [isUp, isDown] = [source, target].map(({ region }) => region.kind !== "card");
    this.#move(stream, isUp === isDown ? "copy" : isUp ? "upload" : "download", target, source);
  }

  copyPeer(to, toContext, from, fromContext, bytes, handle) {
    const stream = this.#own("stream", handle);
    const contexts = [toContext, fromContext].map((context) => this.#any("context", context));
    if (!contexts.includes(stream.context)) this.#break("copyPeer was given the stream of a third context");
    for (const context of contexts) this.#demandUnspoilt(context);
    if (bytes === 0) return;
    const [target, source] = [to, from].map((start, side) =>
      this.#side(contexts[side], { start, pitch: 0, rowBytes: bytes, rows: 1, isWrite: side === 0 }),
    );
    if (target.region.kind !== "card" || source.region.kind !== "card") this.#break("copyPeer was given host memory");
    this.#move(stream, "copyPeer", target, source);
  }

  fill(address, word, count, pitch, handle) {
    const stream = this.#own("stream", handle);
    if (count === 0) return;
    if (address % 4 !== 0 || (count > 1 && (pitch % 4 !== 0 || pitch < 4 || pitch > MAX_PITCH))) {
      this.#fail("INVALID_VALUE", "a fill must be aligned to words");
    }
    const shape = pitch === 4 ? { rowBytes: 4 * count, rows: 1 } : { rowBytes: 4, rows: count };
    const target = this.#side(stream.context, { start: address, pitch, ...shape, isWrite: true });
    const { view, address: first } = target.region;
    if (!view) this.#break("fill was given registered memory");
    this.#log("fill", 4 * count);
    this.#enqueue(stream, "a fill", [target], () => {
      for (let index = 0; index < count; index++) view.setUint32(address - first + index * pitch, word, true);
    });
  }

  loadModule(ptx) {
    const { card } = this.#context();
    if (limits.isNewerThanDriver(ptx, this.version)) this.#fail("UNSUPPORTED_PTX_VERSION", "Unsupported .version");
    if (limits.isNewerThanCard(ptx, card)) this.#fail("INVALID_PTX", "the .target is newer than the card");
    let kernels;
    try {
      kernels = loadPtx(ptx);
    } catch (error) {
      this.#fail("INVALID_PTX", error.message);
    }
    for (const { parameterBytes, sharedBytes } of kernels.values()) {
      if (parameterBytes > limits.MAX_PARAMETER_BYTES) this.#fail("INVALID_PTX", "too much parameter space");
      if (sharedBytes > limits.DEFAULT_SHARED_BYTES) this.#fail("INVALID_PTX", "too much shared data");
    }
    this.#log("loadModule", ptx.length);
    return this.#newHandle("module", { kernels, entries: new Map(), lastUses: new Map() });
  }

  unloadModule(handle) {
    const module = this.#own("module", handle);
    this.#demandUnused(module, "a module was unloaded");
    for (const key of [handle, ...module.entries.values()]) this.#handles.delete(key);
    this.#log("unloadModule");
  }

  entryOf(handle, name) {
    const module = this.#own("module", handle);
    const kernel = module.kernels.get(name) ?? this.#fail("NOT_FOUND", "named symbol not found");
    if (!module.entries.has(name)) {
      const allowedSharedBytes = limits.DEFAULT_SHARED_BYTES - kernel.sharedBytes;
      module.entries.set(name, this.#newHandle("entry", { module, name, kernel, allowedSharedBytes }));
    }
    return module.entries.get(name);
  }

  allowSharedBytes(handle, bytes) {
    const entry = this.#own("entry", handle);
    if (entry.kernel.sharedBytes + bytes > limits.MAX_SHARED_BYTES)
      this.#fail("INVALID_VALUE", "too much shared memory");
    entry.allowedSharedBytes = bytes;
  }

  launch(entryHandle, { grid, block, sharedBytes }, values, bytes, streamHandle) {
    const [entry, stream] = [this.#own("entry", entryHandle), this.#own("stream", streamHandle)];
    const { module, name, kernel } = entry;
    const shape = { grid: threeAxes(grid), block: threeAxes(block), sharedBytes };
    const problem = limits.launchProblem(entry, shape);
    if (problem) this.#fail("INVALID_VALUE", `cannot launch ${problem}`);
    if (bytes !== kernel.parameterBytes || bytes > values.byteLength) {
      this.#break(`${name} takes ${kernel.parameterBytes} bytes of parameters, and was given ${bytes}`);
    }
    const parameters = new DataView(new Uint8Array(values.buffer, values.byteOffset, bytes).slice().buffer);
    this.#log("launch");
    const run = (operation) => this.#runKernel(operation, (resolve) => kernel.run(shape, parameters, resolve));
    module.lastUses.set(stream, this.#streams.enqueue(stream, `the kernel ${name}`, run));
  }

  #runKernel(operation, run) {
    const { context } = operation.stream;
    const footprints = [];
    const footprintAt = (address, bytes) => {
      for (const footprint of footprints) if (holds(footprint.region, address, bytes)) return footprint;
      const region = this.#regions.at(address);
      if (!region?.view || region.context !== context || !holds(region, address, bytes)) {
        throw new Error(`${bytes} bytes at ${address} lie in no allocation of this context`);
      }
      return footprints[footprints.push(new Footprint(region)) - 1];
    };
    const resolve = (address, bytes) => {
      const footprint = footprintAt(address, bytes);
      const offset = address - footprint.region.address;
      footprint.touch(offset, bytes);
      return { view: footprint.region.view, offset };
    };
    try {
      const { faultAfterLaunches = this.#options.faultAfterLaunches } = context.card;
      if (context.launches++ >= faultAfterLaunches) throw new Error("the model was told to fault");
      run(resolve);
    } catch (error) {
      context.fault = `an illegal memory access was encountered in ${operation.name}: ${error.message}`;
      this.#streams.abandon(context);
      return;
    }
    for (const footprint of footprints) this.#note(footprint.region, operation, footprint.accesses());
  }

  #move(stream, call, target, source) {
    const { rows, rowBytes } = target;
    this.#log(call, rows * rowBytes);
    this.#enqueue(stream, call === "upload" ? "an upload" : `a ${call}`, [source, target], () => {
      const [to, from] = [target, source].map(({ region, start }) => region.real + start - region.address);
      for (let row = 0; row < rows; row++) memcpy(to + row * target.pitch, from + row * source.pitch, rowBytes);
    });
  }

  #enqueue(stream, name, sides, run) {
    const operation = this.#streams.enqueue(stream, name, () => {
      for (const side of sides) this.#note(side.region, operation, [side]);
      run();
    });
    for (const { region } of sides) region.lastUses.set(stream, operation);
  }

  #note(region, operation, accesses) {
    const race = noteAccesses(region, operation, accesses, this.#streams);
    if (race) this.#break(race);
  }

  /** One side of a copy or a fill, with the region that it lies in. */
  #side(context, access) {
    const { start, rows, rowBytes } = access;
    if (![start, rows, rowBytes].every((count) => Number.isSafeInteger(count) && count > 0)) {
      this.#break(`a copy was given ${rows} rows of ${rowBytes} bytes at ${start}`);
    }
    const region =
      this.#regions.at(start) ?? this.#break("a copy uses memory that is neither allocated nor registered");
    if (region.kind !== "registered" && region.context !== context) this.#break("a copy uses another context's memory");
    const side = { ...access, pitch: rows === 1 ? 0 : access.pitch, region };
    if (!holds(region, start, extentOf(side))) this.#fail("INVALID_VALUE", "a copy leaves its range");
    return side;
  }

  #free(call, kind, address) {
    const region = this.#regionStartingAt(call, kind, address);
    this.#streams.drain(region.context);
    this.#context();
    this.#release(region);
    this.#log(call, region.bytes);
  }

  #regionStartingAt(call, kind, address) {
    const [context, region] = [this.#context(), this.#regions.at(address)];
    if (region?.kind !== kind || region.address !== address)
      this.#break(`${call} was not given the start of ${kind} memory`);
    if (region.context !== context) this.#break(`${call} was called in the wrong context`);
    return region;
  }

  #release(region) {
    this.#demandUnused(region, `${region.kind} memory was released`);
    this.#regions.remove(region);
    if (region.hasLostPages?.()) this.#break("registered memory gave its pages back before it was unregistered");
  }

  #demandUnused({ lastUses }, what) {
    const use = [...lastUses.values()].find((operation) => !this.#streams.isSeenToEnd(operation));
    if (use) this.#break(`${what} while ${use.name} might still use it`);
  }

  #demandRoom(bytes, limit, isCounted) {
    if (!Number.isSafeInteger(bytes) || bytes < 1) this.#fail("INVALID_VALUE", `${bytes} is not a size`);
    if (this.#regions.bytesIn(isCounted) + bytes > limit) this.#fail("OUT_OF_MEMORY", "out of memory");
  }

  #demandUnspoilt({ fault }) {
    if (fault) this.#fail("ILLEGAL_ADDRESS", fault);
  }

  #card(ordinal) {
    return this.#cards[ordinal] ?? this.#fail("INVALID_DEVICE", "invalid device ordinal");
  }

  #context() {
    this.#demandUnspoilt(this.#current ?? this.#break("no context is current"));
    return this.#current;
  }

  #newHandle(kind, value) {
    this.#handles.set(this.#nextHandle, { kind, value, context: this.#current });
    return this.#nextHandle++;
  }

  #any(kind, handle) {
    const entry = this.#handles.get(handle);
    return entry?.kind === kind ? entry.value : this.#break(`${handle} is no living ${kind}`);
  }

  #own(kind, handle) {
    const [context, value] = [this.#context(), this.#any(kind, handle)];
    return this.#handles.get(handle).context === context ? value : this.#break(`the ${kind} is of another context`);
  }

  #fail(status, text) {
    throw new this.#DriverError(`${text} (CUDA_ERROR_${status})`, STATUS[status]);
  }

  #break(rule) {
    breakRule(rule, this.#options);
  }

  #log(call, bytes) {
    logCall(this.#options.log, call, bytes);
  }
}

export function openDriver(DriverError) {
  const options = JSON.parse(process.env.MILLRACE_CUDA_MODEL || "{}");
  return new ModelDriver({ visibleDevices: process.env.CUDA_VISIBLE_DEVICES, ...options }, DriverError);
}
