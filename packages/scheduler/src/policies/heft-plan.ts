import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "./policy.js";

/** Each worker remembers this many of its latest idle gaps, so that planning is not quadratic. */
const MAX_GAPS = 512;
/** Ranks that differ only by rounding count as equal. */
const RANK_DIGITS = 12;

/** A task's place in the plan. Steps have no device. Times count from the moment of planning. */
export interface Booking {
  readonly task: PolicyTask;
  /** The values that it reads, with the planned task that writes each. */
  readonly inputs: readonly { readonly buffer: PolicyBuffer; readonly writer: Booking | undefined }[];
  /** The mean time from its start to the end of the graph. */
  rank: number;
  device: PolicyDevice | undefined;
  /** Until it is booked, when its predecessors end. */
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

  book(start: number, end: number): void {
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
export function planHeft(machine: PolicyMachine): Map<PolicyTask, Booking> {
  const devices = machine.devices.filter(({ lost, workers }) => !lost && workers > 0);
  const bookings = blankBookings(machine.unfinished().filter(({ pending }) => pending));
  rankUpward(bookings, devices, machine);
  const schedules = devices.flatMap((device) =>
    Array.from({ length: device.workers }, () => new WorkerSchedule(device, device.backlogMs / device.workers)),
  );
  for (const booking of [...bookings.values()].toSorted((a, b) => b.rank - a.rank)) {
    book(booking, schedules, machine);
    for (const successor of booking.task.successors) {
      const next = bookings.get(successor);
      if (next && !next.device) next.start = Math.max(next.start, booking.end);
    }
  }
  return bookings;
}

function blankBookings(tasks: readonly PolicyTask[]): Map<PolicyTask, Booking> {
  const bookings = new Map<PolicyTask, Booking>();
  const writers = new Map<PolicyBuffer, Booking>();
  for (const task of tasks) {
    const inputs = task.buffers
      .filter((_, slot) => task.reads(slot))
      .map((buffer) => ({ buffer, writer: writers.get(buffer) }));
    const booking: Booking = { task, inputs, rank: 0, device: undefined, start: 0, end: 0 };
    bookings.set(task, booking);
    for (const [slot, buffer] of task.buffers.entries()) if (task.writes(slot)) writers.set(buffer, booking);
  }
  return bookings;
}

function rankUpward(
  bookings: Map<PolicyTask, Booking>,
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
  for (const booking of [...bookings.values()].toReversed()) {
    const { task, inputs } = booking;
    const candidates = candidatesFor(task, machine);
    const totalMs = candidates.reduce((sum, device) => sum + machine.runMs(task, device), 0);
    for (const successor of task.successors) booking.rank = Math.max(booking.rank, bookings.get(successor)?.rank ?? 0);
    booking.rank += totalMs / Math.max(1, candidates.length);
    for (const { buffer, writer } of inputs) {
      if (writer) writer.rank = Math.max(writer.rank, meanTransferMs(buffer) + booking.rank);
    }
  }
  for (const booking of bookings.values()) booking.rank = Number(booking.rank.toPrecision(RANK_DIGITS));
}

function book(booking: Booking, schedules: readonly WorkerSchedule[], machine: PolicyMachine): void {
  const { task, inputs, start: releasedAt } = booking;
  let best: WorkerSchedule | undefined;
  booking.end = releasedAt;
  for (const device of candidatesFor(task, machine)) {
    const ms = machine.runMs(task, device) + machine.launchMs(device);
    let readyAt = releasedAt;
    for (const { buffer, writer } of inputs) {
      readyAt = Math.max(readyAt, (writer?.end ?? 0) + machine.transferMs(buffer, device, writer?.device));
    }
    for (const schedule of schedules) {
      const start = schedule.device === device ? schedule.earliestStart(readyAt, ms) : undefined;
      if (start === undefined || (best && start + ms >= booking.end)) continue;
      best = schedule;
      booking.start = start;
      booking.end = start + ms;
    }
  }
  booking.device = best?.device;
  best?.book(booking.start, booking.end);
}
