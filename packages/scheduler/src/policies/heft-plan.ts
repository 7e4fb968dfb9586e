import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "./policy.js";

/** Each worker remembers this many of its latest idle gaps, so that planning is not quadratic. */
const MAX_GAPS = 512;
/** Ranks that differ only by rounding count as equal. */
const RANK_DIGITS = 12;

/** Where and when the plan runs a task. Steps have no device. Times count from the moment of planning. */
export interface PlanEntry {
  readonly task: PolicyTask;
  /** The values that it reads, with the planned task that writes each. */
  readonly inputs: readonly { readonly buffer: PolicyBuffer; readonly writer: PlanEntry | undefined }[];
  /** The mean time from its start to the end of the graph. */
  rank: number;
  device: PolicyDevice | undefined;
  /** When it starts. Until it has been assigned to a device, this is when its predecessors end. */
  start: number;
  end: number;
}

class WorkerSchedule {
  readonly #gaps: [start: number, end: number][] = [];

  constructor(
    readonly device: PolicyDevice,
    private freeAt: number,
  ) {}

  earliestStart(readyAt: number, ms: number): number {
    const gap = this.#gaps.find(([start, end]) => Math.max(start, readyAt) + ms <= end);
    return Math.max(readyAt, gap ? gap[0] : this.freeAt);
  }

  occupy(start: number, end: number): void {
    const gaps = this.#gaps;
    const at = gaps.findIndex((gap) => gap[0] <= start && end <= gap[1]);
    const pieces: typeof gaps =
      at < 0
        ? [[this.freeAt, start]]
        : [
            [gaps[at][0], start],
            [end, gaps[at][1]],
          ];
    gaps.splice(at < 0 ? gaps.length : at, 1, ...pieces.filter(([from, to]) => to > from));
    if (gaps.length > MAX_GAPS) gaps.shift();
    this.freeAt = Math.max(this.freeAt, end);
  }
}

/** The devices that can run the task, less those where it is risky. */
export function candidatesFor(task: PolicyTask, machine: PolicyMachine): PolicyDevice[] {
  return machine.devices.filter((device) => task.canRunOn(device) && !machine.isRisky(task, device));
}

/** HEFT (Topcuoglu, Hariri and Wu, 2002): by falling upward rank, each task gets the gap in which it ends first. */
export function planHeft(machine: PolicyMachine): Map<PolicyTask, PlanEntry> {
  const devices = machine.devices.filter(({ lost, workers }) => !lost && workers > 0);
  const entries = unassignedEntries(machine.unfinished().filter(({ pending }) => pending));
  rankUpward(entries, devices, machine);
  const schedules = devices.flatMap((device) =>
    Array.from({ length: device.workers }, () => new WorkerSchedule(device, device.backlogMs / device.workers)),
  );
  for (const entry of [...entries.values()].toSorted((a, b) => b.rank - a.rank)) {
    assign(entry, schedules, machine);
    for (const successor of entry.task.successors) {
      const next = entries.get(successor);
      if (next && !next.device) next.start = Math.max(next.start, entry.end);
    }
  }
  return entries;
}

function unassignedEntries(tasks: readonly PolicyTask[]): Map<PolicyTask, PlanEntry> {
  const entries = new Map<PolicyTask, PlanEntry>();
  const writers = new Map<PolicyBuffer, PlanEntry>();
  for (const task of tasks) {
    const inputs = task.buffers
      .filter((_, slot) => task.reads(slot))
      .map((buffer) => ({ buffer, writer: writers.get(buffer) }));
    const entry: PlanEntry = { task, inputs, rank: 0, device: undefined, start: 0, end: 0 };
    entries.set(task, entry);
    for (const [slot, buffer] of task.buffers.entries()) if (task.writes(slot)) writers.set(buffer, entry);
  }
  return entries;
}

function rankUpward(
  entries: Map<PolicyTask, PlanEntry>,
  devices: readonly PolicyDevice[],
  machine: PolicyMachine,
): void {
  const meanBySize = new Map<number, number>();
  const meanTransferMs = (buffer: PolicyBuffer): number => {
    let ms = meanBySize.get(buffer.bytes);
    if (ms !== undefined) return ms;
    ms = 0;
    for (const from of devices) for (const to of devices) ms += machine.transferMs(buffer, to, from);
    meanBySize.set(buffer.bytes, (ms /= Math.max(1, devices.length * (devices.length - 1))));
    return ms;
  };
  for (const entry of [...entries.values()].toReversed()) {
    const { task, inputs } = entry;
    const candidates = candidatesFor(task, machine);
    const totalMs = candidates.reduce((sum, device) => sum + machine.runMs(task, device), 0);
    for (const successor of task.successors) entry.rank = Math.max(entry.rank, entries.get(successor)?.rank ?? 0);
    entry.rank += totalMs / Math.max(1, candidates.length);
    for (const { buffer, writer } of inputs) {
      if (writer) writer.rank = Math.max(writer.rank, meanTransferMs(buffer) + entry.rank);
    }
  }
  for (const entry of entries.values()) entry.rank = Number(entry.rank.toPrecision(RANK_DIGITS));
}

function assign(entry: PlanEntry, schedules: readonly WorkerSchedule[], machine: PolicyMachine): void {
  const { task, inputs, start: releasedAt } = entry;
  let best: WorkerSchedule | undefined;
  entry.end = releasedAt;
  for (const device of candidatesFor(task, machine)) {
    const ms = machine.runMs(task, device) + machine.launchMs(device);
    let readyAt = releasedAt;
    for (const { buffer, writer } of inputs) {
      readyAt = Math.max(readyAt, (writer?.end ?? 0) + machine.transferMs(buffer, device, writer?.device));
    }
    for (const schedule of schedules) {
      const start = schedule.device === device ? schedule.earliestStart(readyAt, ms) : undefined;
      if (start === undefined || (best && start + ms >= entry.end)) continue;
      best = schedule;
      entry.start = start;
      entry.end = start + ms;
    }
  }
  entry.device = best?.device;
  best?.occupy(entry.start, entry.end);
}
