import assert from "node:assert/strict";
import { MillraceError } from "@millrace/library";
import { byteOffsetIn } from "@millrace/memory";
import { indicesOf } from "./interpreter.js";
import type { Random } from "./random.js";
import { volume } from "./random-graph.js";

const GARBAGE = 0xdeadbeef;
const STUCK = { code: "TIMEOUT", message: "injected" };
const bodies = new Map();

function bodyOf({ id, cpu }) {
  // oxlint-disable-next-line no-new-func -- this is how a worker gets it too
  if (!bodies.has(id)) bodies.set(id, new Function(`return ${cpu.source}`)());
  return bodies.get(id);
}

/** Stands in for the GPU-only kernel behind `copy`. */
function copyBlock({ data, params }, [source, into]) {
  const part = (from) => params.slice(from, from + data[0].shape.length);
  const to = indicesOf(part(4), part(8), data[1].shape);
  indicesOf(part(0), part(8), data[0].shape).forEach((from, at) => (into[to[at]] = source[from]));
}

/**
 * Devices that really move and compute values, and that take every liberty the Machine contract allows: any order of
 * events, late reports, garbage in new blocks and in the targets of unfinished copies, and faults on request.
 */
export class UnrulyMachine {
  core;
  /** Every second buffer or so. */
  readonly relayAboveBytes = 32;
  /** Whether a relayed upload has succeeded, and whether one has been cut off. */
  readonly relayed = new Set<boolean>();
  /** The chance of each kind of fault at each opportunity. */
  faults = { crash: 0, refusal: 0, disk: 0, read: 0, overdue: 0 };
  /** The error codes that the faults so far can explain. */
  readonly injected = new Set<string>();
  /** Unreported. */
  readonly transfers = new Set();
  readonly files = new Map();
  readonly blocks = new Map();
  /** The UnrulyFiles that hold users' files. */
  userFiles;
  /** Flights on workers that were given up for stuck. */
  readonly stuck = new Set();
  readonly #lanes = new Map();
  readonly #failedTransfers = new WeakSet();
  #time = 0;

  constructor(private readonly random: Random) {}

  launch(flight, lane, gpu) {
    const state = this.#lane(lane);
    if (gpu && state.queue.length + state.reports.length === 0) state.halted = false;
    assert(
      !gpu || gpu.follows || flight.task.waiting === 0,
      "a task with unfinished predecessors must say that it follows",
    );
    state.queue.push({ flight, follows: gpu?.follows });
  }

  recall(lane) {
    if (lane.device.kind === "gpu") return 0;
    const state = this.#lane(lane);
    if (state.reports.length === 0) state.halted = false;
    return state.queue.splice(state.queue[0]?.inputs ? 1 : 0).length;
  }

  transfer(transfer) {
    const { source, target, shape } = transfer;
    assert(source.region.store.kind !== "gpu" || target.region.store.kind !== "gpu", "no copy goes from GPU to GPU");
    assert(source.region.store.kind !== "encoded" || target.region.store.kind !== "gpu", "only the host can decode");
    const download = this.#unreported(source.filledBy);
    assert(!source.filledBy || download, "only a download that is under way is relayed");
    const values = download?.values ?? this.#load(source, shape);
    this.#store(
      target,
      shape,
      values.map(() => GARBAGE),
    );
    this.transfers.add({ transfer, values });
  }

  copyIn(array, region) {
    this.#store({ region }, region.extent, array);
  }

  /** Makes one thing happen. False if nothing can. */
  step() {
    const moves = [...this.transfers]
      .filter(({ transfer }) => !this.#unreported(transfer.source.filledBy))
      .map((pending) => () => this.#finishTransfer(pending));
    for (const [lane, state] of this.#lanes) {
      if (state.reports.length > 0) moves.push(() => this.core.finished(...state.reports.shift()));
      if (this.#canAdvance(lane, state)) moves.push(() => this.#advance(lane, state));
    }
    for (const flight of this.stuck) moves.push(() => this.#advanceStuck(flight));
    if (moves.length > 0) this.random.pick(moves)();
    return moves.length > 0;
  }

  get now() {
    return (this.#time += this.random.pick([0.001, 0.001, 0.1, 3]));
  }

  /** The shared memory and the paths that are being read or written at this moment. */
  touched() {
    const ends = [...this.transfers].flatMap(({ transfer }) => [transfer.source.region, transfer.target.region]);
    const flights = [...this.#lanes.values()].flatMap(({ queue }) => queue.map(({ flight }) => flight));
    const held = [...flights, ...this.stuck].flatMap((flight) => flight.held);
    return [...ends, ...held].flatMap(({ store }) => store.arena?.buffer ?? (store.file ?? store).path ?? []);
  }

  /** Whether the space is at either end of a relay. */
  isRelaying(space) {
    return [...this.transfers].some(
      ({ transfer: { source, target } }) =>
        source.filledBy && [source.filledBy.source, target].some(({ replica }) => replica.space === space),
    );
  }

  lose(device) {
    this.injected.add("DEVICE_LOST");
    // Its unsent reports are no longer trusted.
    for (const report of this.#lane(device.lanes[0]).reports) report[1] = "returned";
    this.core.lost(device, "unplugged");
  }

  #lane(lane) {
    if (!this.#lanes.has(lane)) this.#lanes.set(lane, { queue: [], reports: [], halted: false });
    return this.#lanes.get(lane);
  }

  #unreported(wanted) {
    return wanted && [...this.transfers].find(({ transfer }) => transfer === wanted);
  }

  strikes(fault, code) {
    if (!this.random.chance(this.faults[fault])) return false;
    this.injected.add(code);
    return true;
  }

  #block({ space, store }) {
    const key = `${space.id} ${store.id}`;
    if (!this.blocks.has(key))
      this.blocks.set(key, { words: new Uint32Array(store.size / 4).fill(GARBAGE), isNew: true });
    return this.blocks.get(key);
  }

  /** The first use of a block is when its allocation can fail. */
  #isBad(replica) {
    const block = this.#block(replica);
    if (block.isNew && this.strikes("refusal", "OUT_OF_MEMORY")) {
      block.bad = true;
      this.core.refused(
        this.core.devices.find(({ space }) => space === replica.space),
        replica.store.id,
      );
    }
    block.isNew = false;
    return block.bad;
  }

  #words({ region: { store, extent }, replica }) {
    const length = volume(extent);
    if (store.kind === "memory") return new Uint32Array(store.arena.buffer, store.offset, length);
    if (store.kind === "fill") return new Uint32Array(length).fill(store.pattern[0]);
    if (store.kind === "gpu") return this.#block(replica).words;
    return store.array ?? this.files.get((store.file ?? store).path);
  }

  #load(place, shape) {
    const words = this.#words(place);
    return indicesOf(place.region.start, shape, place.region.extent).map((at) => words[at]);
  }

  #store(place, shape, values) {
    const words = this.#words(place);
    indicesOf(place.region.start, shape, place.region.extent).forEach((at, index) => (words[at] = values[index]));
  }

  #finishTransfer(pending) {
    const { source, target, shape } = pending.transfer;
    const isUpload = target.region.store.kind === "gpu";
    let code;
    const isCutOff = this.#failedTransfers.has(source.filledBy);
    if (source.filledBy) this.relayed.add(!isCutOff);
    if (isCutOff || source.replica?.space.lost || target.replica?.space.lost) code = "DEVICE_LOST";
    else if (isUpload && this.#isBad(target.replica)) code = "OUT_OF_MEMORY";
    else if (target.region.store.kind === "file" && this.strikes("disk", "SPILL_FAILED")) code = "SPILL_FAILED";
    else if (source.region.store.kind === "file" && this.strikes("read", "IO_FAILED")) code = "IO_FAILED";
    const { path, stamp } = source.region.store.file ?? source.region.store;
    if (stamp && stamp !== this.userFiles.stampOf(path)) code ??= "FILE_INVALID";
    const isTorn = this.#load(source, shape).some((value, at) => value !== pending.values[at]);
    if (!code && !isTorn) this.#store(target, shape, pending.values);
    if (code && isUpload) this.#block(target.replica).bad = true;
    if (code) this.#failedTransfers.add(pending.transfer);
    this.transfers.delete(pending);
    this.core.transferred(pending.transfer, code && new MillraceError(code, "injected"), this.#time, this.now);
  }

  #canAdvance({ device }, { queue, halted }) {
    if (queue.length === 0) return false;
    if (device.kind === "cpu") return !halted;
    return ![...this.transfers].some(({ transfer }) => queue[0].flight.held.includes(transfer.target.replica));
  }

  #arrays({ data, held, device }) {
    return held.map((replica, slot) => {
      const length = data[slot].bytes / 4;
      assert.equal(replica.space, device.space, "a flight's memory is in its device's space");
      if (device.kind === "gpu") return this.#block(replica).words.subarray(0, length);
      return new Uint32Array(replica.store.arena.buffer, byteOffsetIn(replica, data[slot]), length);
    });
  }

  /** Starts the lane's first flight, or ends it. */
  #advance({ device }, state) {
    const [entry] = state.queue;
    const { flight } = entry;
    const report = (outcome) => {
      state.queue.shift();
      state.halted ||= outcome !== "done";
      const endedAt = this.now;
      const ms = this.random.pick([0.001, 0.001, 0.05, 2]);
      state.reports.push([flight, outcome, endedAt - ms, endedAt, ms]);
    };
    if (device.lost) return report("returned");
    const arrays = this.#arrays(flight);
    const inputs = JSON.stringify(arrays.map((array, slot) => flight.task.reads(slot) && [...array]));
    if (entry.inputs === undefined) {
      const isHeldBack = state.halted && (entry.follows || this.random.chance(0.5));
      if (device.kind === "gpu" && (isHeldBack || flight.held.some((replica) => this.#isBad(replica))))
        return report("returned");
      return void (entry.inputs = inputs);
    }
    // What a kernel reads once it has failed does not matter.
    if (!entry.isOverdue) assert.equal(inputs, entry.inputs, `the inputs of ${flight.task.id} changed while it ran`);
    if (flight.timeout < Infinity && this.strikes("overdue", "TIMEOUT")) {
      entry.isOverdue = true;
      if (device.kind === "gpu") return this.core.overdue(flight);
      this.stuck.add(state.queue.shift().flight);
      return this.core.abandoned(flight, STUCK, this.#time, this.now);
    }
    const mayCrash = device.kind === "cpu" || flight.task.work.isLeaf;
    if (mayCrash && this.strikes("crash", "WORKER_CRASHED")) {
      arrays.forEach((array, slot) => flight.task.writes(slot) && array.fill(GARBAGE));
      return report({ code: "WORKER_CRASHED", message: "injected" });
    }
    report(this.#run(flight, arrays));
  }

  /** Lets a stuck body write garbage, and perhaps end. */
  #advanceStuck(flight) {
    this.#arrays(flight).forEach((array, slot) => flight.task.writes(slot) && array.fill(GARBAGE));
    if (this.random.chance(0.8)) return;
    this.stuck.delete(flight);
    this.core.finished(flight, STUCK, this.#time, this.now, NaN);
  }

  #run(flight, arrays) {
    const { program, params } = flight;
    try {
      if (!program.cpu) copyBlock(flight, arrays);
      else
        bodyOf(program)(Object.fromEntries(program.slots.map(({ name }, slot) => [name, arrays[slot]])), {
          k: params[0],
        });
      return "done";
    } catch (cause) {
      return { code: "KERNEL_FAILED", message: cause.message, cause };
    }
  }
}
