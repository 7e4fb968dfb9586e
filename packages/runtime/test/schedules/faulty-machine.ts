import assert from "node:assert/strict";
import { MillraceError } from "@millrace/library";
import { byteOffsetIn } from "@millrace/memory";
import type { Random } from "./random.js";
import { indicesOf, volume } from "./views.js";

const GARBAGE = 0xdeadbeef;
const STUCK = { code: "TIMEOUT", message: "injected" };
const bodies = new Map();

function bodyOf({ id, cpu }) {
  // oxlint-disable-next-line no-new-func -- this is how a worker gets it too
  if (!bodies.has(id)) bodies.set(id, new Function(`return ${cpu.source}`)());
  return bodies.get(id);
}

/** Stands in for the WGSL behind `copy`. */
function copyBlock({ params: [skip, land, ...axes] }, [source, into]) {
  const rank = axes.length / 3;
  const copyFrom = (axis, from, to) => {
    if (axis === rank) return void (into[to] = source[from]);
    for (let at = 0; at < axes[axis]; at++)
      copyFrom(axis + 1, from + at * axes[rank + axis], to + at * axes[2 * rank + axis]);
  };
  copyFrom(0, skip, land);
}

/**
 * Devices and links that really move and compute values, and that take every liberty the contracts of Executor and Link allow: any order of
 * events, late reports, garbage in new blocks and in the targets of unfinished copies, and faults on request.
 */
export class FaultyMachine {
  /** Whether a relayed transfer has succeeded, and whether one has been cut off. */
  readonly relayed = new Set<boolean>();
  /** Between which spaces transfers have succeeded. */
  readonly crossed = new Set<string>();
  /** What has been seen of halos. */
  readonly halos = new Set<string>();
  /** The chance of each kind of fault at each opportunity. */
  faults = { crash: 0, refusal: 0, disk: 0, read: 0, overdue: 0 };
  /** The error codes that the faults so far can explain. */
  readonly injected = new Set<string>();
  /** Unreported. */
  readonly transfers = new Set();
  readonly files = new Map();
  readonly blocks = new Map();
  /** The FaultyFiles that hold users' files. */
  userFiles;
  /** Jobs on workers that were given up for stuck. */
  readonly stuck = new Set();
  /** Each has its executor, the jobs that it has yet to run, and the reports that it has yet to make. */
  readonly #lanes = [];
  readonly #failedTransfers = new WeakSet();
  #time = 0;

  constructor(private readonly random: Random) {}

  /** A device whose `listener` is set once a core has attached it. */
  executor(label, space, traits, refusal) {
    const executor = {
      label,
      space,
      traits,
      refusal,
      listener: undefined,
      attach: (listener) => void (executor.listener = listener),
      launch: (job, lane) => this.#launch(job, lanes[lane]),
      recall: (lane) => this.#recall(lanes[lane]),
      // An agent may have started any number of the jobs by the time that it hears of this.
      requestRecall: label.agent && ((lane) => void (lanes[lane].halted ||= this.random.chance(0.7))),
    };
    const lanes = Array.from({ length: traits.lanes }, () => ({ executor, queue: [], reports: [], halted: false }));
    this.#lanes.push(...lanes);
    return executor;
  }

  #launch(job, lane) {
    if (!lane.executor.traits.canRecall && lane.queue.length + lane.reports.length === 0) lane.halted = false;
    assert(job.options.follows || job.task.predecessorsLeft === 0, "a job with unfinished predecessors says so");
    if (job.task.work.name === "halo") this.halos.add("a halo copied on a GPU");
    lane.queue.push({ job });
  }

  #recall(lane) {
    if (lane.reports.length === 0) lane.halted = false;
    return lane.queue.splice(lane.queue[0]?.inputs ? 1 : 0).length;
  }

  /** The `start` of a link whose transfers must begin in one of `sources` and end in one of `targets`. */
  starter(sources, targets) {
    return (transfer) => {
      const { source, target } = transfer;
      assert(sources().includes(source.space) && targets().includes(target.space), "a link reaches only its own ends");
      this.#transfer(transfer);
    };
  }

  #transfer(transfer) {
    const { source, target, shape } = transfer;
    for (const { space, region } of [source, target])
      assert(space.traits.isStrided || volume(region.extent) === volume(shape), "a GPU copies only whole replicas");
    assert(
      source.region.store.kind !== "encoded" || ["host", "disk"].includes(target.space.id),
      "only the program decodes",
    );
    const { store, extent } = source.region;
    assert(store.kind !== "encoded" || String(extent) === String(store.file.shape), "a file decodes in its own shape");
    assert(!source.scattered && !target.scattered, "a link copies only boxes");
    if (transfer.handle.name.endsWith("(border)")) this.halos.add("a border that travelled alone");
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
    for (const lane of this.#lanes) {
      if (lane.reports.length > 0) moves.push(() => lane.executor.listener.finished(...lane.reports.shift()));
      if (this.#canAdvance(lane)) moves.push(() => this.#advance(lane));
    }
    for (const job of this.stuck) moves.push(() => this.#advanceStuck(job));
    if (moves.length > 0) this.random.pick(moves)();
    return moves.length > 0;
  }

  get now() {
    return (this.#time += this.random.pick([0.001, 0.001, 0.1, 3]));
  }

  /** The shared memory and the paths that are being read or written at this moment. */
  touched() {
    const ends = [...this.transfers].flatMap(({ transfer }) => [transfer.source.region, transfer.target.region]);
    const jobs = this.#lanes.flatMap(({ queue }) => queue.map(({ job }) => job));
    const replicas = [...jobs, ...this.stuck].flatMap((job) => job.replicas);
    return [...ends, ...replicas].flatMap(({ store }) => store.arena?.buffer ?? (store.file ?? store).path ?? []);
  }

  /** Whether the space is at either end of a relay. */
  isRelaying(space) {
    return [...this.transfers].some(
      ({ transfer: { source, target } }) =>
        source.filledBy && [source.filledBy.source, target].some((end) => end.space === space),
    );
  }

  /** Loses a GPU, or the whole host of an agent's CPU. */
  lose({ executor }) {
    this.injected.add("DEVICE_LOST");
    executor.listener.lost("unplugged");
    // Its unsent reports are no longer trusted.
    for (const lane of this.#lanes)
      if (lane.executor.space.lost) for (const report of lane.reports) report[1] = "returned";
  }

  /** Fails the link's transfers that are under way. */
  cut(link) {
    for (const pending of this.transfers) {
      const { source, target } = pending.transfer;
      const [from, to] = [source, target].map(({ space }) => space.id.replace("disk", "host"));
      pending.isCut ||= from === link.from.id && to === link.to.id;
    }
  }

  /** The lane of the GPU that has this memory. */
  #laneIn(space) {
    return this.#lanes.find(({ executor }) => executor.space === space);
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
      this.#laneIn(replica.space).executor.listener.allocationFailed(replica);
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

  #load(endpoint, shape) {
    const words = this.#words(endpoint);
    return indicesOf(endpoint.region.start, shape, endpoint.region.extent).map((at) => words[at]);
  }

  #store(endpoint, shape, values) {
    const words = this.#words(endpoint);
    indicesOf(endpoint.region.start, shape, endpoint.region.extent).forEach((at, index) => (words[at] = values[index]));
  }

  #finishTransfer(pending) {
    const { source, target, shape } = pending.transfer;
    const isUpload = target.region.store.kind === "gpu";
    let code;
    const isCutOff = this.#failedTransfers.has(source.filledBy);
    if (source.filledBy) this.relayed.add(!isCutOff);
    if (isCutOff || pending.isCut || source.space.lost || target.space.lost) code = "DEVICE_LOST";
    else if (isUpload && this.#isBad(target.replica)) code = "OUT_OF_MEMORY";
    else if (target.region.store.kind === "file" && this.strikes("disk", "SPILL_FAILED")) code = "SPILL_FAILED";
    else if (source.region.store.kind === "file" && this.strikes("read", "IO_FAILED")) code = "IO_FAILED";
    const { path, stamp } = source.region.store.file ?? source.region.store;
    if (stamp && stamp !== this.userFiles.stampOf(path)) code ??= "FILE_INVALID";
    const isTorn = this.#load(source, shape).some((value, at) => value !== pending.values[at]);
    if (!code && !isTorn) this.#store(target, shape, pending.values);
    if (code && isUpload) this.#block(target.replica).bad = true;
    if (code) this.#failedTransfers.add(pending.transfer);
    else this.crossed.add(`${source.space.id} to ${target.space.id}`);
    this.transfers.delete(pending);
    pending.transfer.finish(code && new MillraceError(code, "injected"), this.#time, this.now);
  }

  #canAdvance({ executor, queue, halted }) {
    if (queue.length === 0) return false;
    if (!executor.traits.awaitsInputs) return !halted || !executor.traits.canRecall;
    return ![...this.transfers].some(({ transfer }) => queue[0].job.replicas.includes(transfer.target.replica));
  }

  #arrays({ operands, replicas, device }) {
    return replicas.map((replica, slot) => {
      const length = operands[slot].bytes / 4;
      assert.equal(replica.space, device.space, "a job's memory is in its device's space");
      if (device.kind === "gpu") return this.#block(replica).words.subarray(0, length);
      return new Uint32Array(replica.store.arena.buffer, byteOffsetIn(replica, operands[slot]), length);
    });
  }

  /** Starts the lane's first job, or ends it. */
  #advance(lane) {
    const [entry] = lane.queue;
    const { job } = entry;
    const { device } = job;
    const { listener } = lane.executor;
    const report = (outcome) => {
      lane.queue.shift();
      lane.halted ||= outcome !== "done";
      const endedAt = this.now;
      const ms = this.random.pick([0.001, 0.001, 0.05, 2]);
      lane.reports.push([job, outcome, endedAt - ms, endedAt, ms]);
    };
    if (device.space.lost) return report("returned");
    const arrays = this.#arrays(job);
    const inputs = JSON.stringify(arrays.map((array, slot) => job.task.reads(slot) && [...array]));
    if (entry.inputs === undefined) {
      const isHeldBack = lane.halted && (job.options.follows || this.random.chance(0.5));
      if (device.agent && lane.halted) return report("returned");
      if (device.kind === "gpu" && (isHeldBack || job.replicas.some((replica) => this.#isBad(replica))))
        return report("returned");
      return void (entry.inputs = inputs);
    }
    // What a kernel reads once it has failed does not matter.
    if (!entry.isOverdue) assert.equal(inputs, entry.inputs, `the inputs of ${job.task.id} changed while it ran`);
    if (job.timeout < Infinity && this.strikes("overdue", "TIMEOUT")) {
      entry.isOverdue = true;
      if (device.kind === "gpu") return listener.overdue(job);
      this.stuck.add(lane.queue.shift().job);
      return listener.abandoned(job, STUCK, this.#time, this.now);
    }
    const mayCrash = device.kind === "cpu" || job.task.work.isLeaf;
    if (mayCrash && this.strikes("crash", "WORKER_CRASHED")) {
      arrays.forEach((array, slot) => job.task.writes(slot) && array.fill(GARBAGE));
      return report({ code: "WORKER_CRASHED", message: "injected" });
    }
    report(this.#run(job, arrays));
  }

  /** Lets a stuck body write garbage, and perhaps end. */
  #advanceStuck(job) {
    this.#arrays(job).forEach((array, slot) => job.task.writes(slot) && array.fill(GARBAGE));
    if (this.random.chance(0.8)) return;
    this.stuck.delete(job);
    job.device.executor.listener.finished(job, STUCK, this.#time, this.now, NaN);
  }

  #run(job, arrays) {
    const { program, params } = job;
    try {
      if (!program.cpu) copyBlock(job, arrays);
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
