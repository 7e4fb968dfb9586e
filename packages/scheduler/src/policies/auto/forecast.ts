import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "../policy.js";
import { TileDistribution } from "./tile-distribution.js";

/** A transfer is shared among at most this many later uses of the buffer. */
const MOST_SHARERS = 16;
const SUCCESSORS_CONSULTED = 4;
/** For a shorter task, planning takes more time than it could save. */
const WORTH_PLANNING_MS = 0.05;
/** Another device needs more than `WORTH_PLANNING_MS` to fetch and read this much. */
const HOLDING_BYTES = 2 ** 19;

const addBytes = (total: number, { bytes }: PolicyBuffer): number => total + bytes;

/** What `auto` expects a task to cost on each device. */
export class Forecast {
  /** The devices that can take work. */
  readonly devices: readonly PolicyDevice[];
  readonly distribution: TileDistribution;
  readonly #inProgram: PolicyDevice | undefined;
  /** By device: when its latest task should end, counting the wait for its inputs. */
  readonly #busyUntil: number[];

  constructor(readonly machine: PolicyMachine) {
    this.devices = machine.devices.filter(({ lost, workers }) => !lost && workers > 0);
    this.#inProgram = machine.devices.find(({ inProgramMemory }) => inProgramMemory);
    this.distribution = new TileDistribution(
      machine,
      this.devices.filter(({ prefetches }) => prefetches),
    );
    this.#busyUntil = machine.devices.map(() => 0);
  }

  /** The only device that can run the task, if there is only one, or the GPU that its tile is bound to. */
  onlyDevice(task: PolicyTask): PolicyDevice | undefined {
    const { devices } = this;
    if (devices.length === 1) return devices[0];
    const bound = this.distribution.boundGpuOf(task);
    if (bound) return bound;
    let only: PolicyDevice | undefined;
    for (let at = 0; at < devices.length; at++) {
      if (!task.canRunOn(devices[at])) continue;
      if (only) return undefined;
      only = devices[at];
    }
    return only;
  }

  /** The kernel and launch time. Infinity if the task cannot run on the device, or is risky there. */
  workMs(task: PolicyTask, device: PolicyDevice): number {
    const { machine } = this;
    if (!task.canRunOn(device) || machine.isRisky(task, device)) return Infinity;
    return machine.runMs(task, device) + machine.launchMs(device);
  }

  isLong(task: PolicyTask, device: PolicyDevice): boolean {
    return this.machine.runMs(task, device) + this.machine.launchMs(device) >= WORTH_PLANNING_MS;
  }

  /** The time from taking the task to finishing it, on an idle device. */
  costMs(task: PolicyTask, device: PolicyDevice): number {
    return this.workMs(task, device) + this.machine.fetchMs(task, device);
  }

  /** The time of the transfers that running the task here causes, divided among all the pending uses that benefit. */
  transferShareMs(task: PolicyTask, device: PolicyDevice): number {
    const { machine } = this;
    const { buffers } = task;
    let ms = 0;
    for (let slot = 0; slot < buffers.length; slot++) {
      const buffer = buffers[slot];
      const sharers = Math.min(MOST_SHARERS, machine.usesOf(buffer)) || 1;
      const fetchMs = task.reads(slot) ? machine.transferMs(buffer, device) : 0;
      // What is written has to reach the program's memory in the end.
      const returnMs = task.writes(slot) && this.#inProgram ? machine.transferMs(buffer, this.#inProgram, device) : 0;
      ms += (fetchMs + returnMs) / sharers;
    }
    return ms;
  }

  /**
   * `transferShareMs`, plus the cost to later tasks: of scattering a matrix's tiles, or of a GPU waiting for a worker.
   */
  transferPenaltyMs(task: PolicyTask, device: PolicyDevice): number {
    const ms = this.transferShareMs(task, device);
    if (device.prefetches) return ms + this.distribution.migrationPenaltyMs(task, device);
    return ms > 0 ? ms + this.#detourMs(task, device) : 0;
  }

  /** If a worker runs a task that lies between two tasks of a GPU, that GPU waits for two extra round trips. */
  #detourMs(task: PolicyTask, cpu: PolicyDevice): number {
    const gpu = this.devices.find(({ prefetches }) => prefetches);
    if (!gpu) return 0;
    return this.#goesBack(task, gpu, cpu) ? 2 * this.machine.launchMs(gpu) : 0;
  }

  #goesBack({ successors }: PolicyTask, gpu: PolicyDevice, cpu: PolicyDevice): boolean {
    return successors.slice(0, SUCCESSORS_CONSULTED).some((next) => this.workMs(next, gpu) < this.workMs(next, cpu));
  }

  /**
   * The time that a GPU and its link are spared if a worker runs the task, less the transfers that this costs them. The
   * two work side by side, and an input that other tasks use too has to be sent all the same.
   */
  reliefMs(task: PolicyTask, gpu: PolicyDevice, cpu: PolicyDevice): number {
    const { machine } = this;
    const goesBack = this.#goesBack(task, gpu, cpu);
    let [sparedMs, sharedMs, addedMs] = [0, 0, machine.fetchMs(task, cpu)];
    for (const [slot, buffer] of task.buffers.entries()) {
      const [ms, uses] = [task.reads(slot) ? machine.transferMs(buffer, gpu) : 0, machine.usesOf(buffer)];
      if (uses > 1) sharedMs += ms / uses;
      else sparedMs += ms;
      if (task.writes(slot) && goesBack) addedMs += machine.transferMs(buffer, gpu, cpu);
    }
    return Math.max(this.workMs(task, gpu) - sharedMs, sparedMs) - addedMs;
  }

  /**
   * Whether the task is plainly best left on a GPU: it is short there, and that GPU alone has its large inputs. Such tasks
   * come in quick series, in which comparing the devices would take as long as running them.
   */
  #isHeldBy(task: PolicyTask, gpu: PolicyDevice): boolean {
    const { machine } = this;
    const { buffers } = task;
    // Tiny tasks are the most numerous, and are ruled out before any replica is looked up.
    if (buffers.reduce(addBytes, 0) < HOLDING_BYTES) return false;
    let bytes = 0;
    for (let slot = 0; slot < buffers.length; slot++) {
      if (!task.reads(slot)) continue;
      if (!machine.holds(gpu, buffers[slot])) return false;
      if (!this.devices.some((other) => other !== gpu && machine.holds(other, buffers[slot])))
        bytes += buffers[slot].bytes;
    }
    return (
      bytes >= HOLDING_BYTES &&
      task.canRunOn(gpu) &&
      machine.isMeasured(task, gpu) &&
      machine.runMs(task, gpu) < WORTH_PLANNING_MS
    );
  }

  /** Where the task is cheapest, however busy the devices are. */
  homeOf(task: PolicyTask): PolicyDevice {
    let home = this.devices[0];
    let least = Infinity;
    for (const device of this.devices) {
      if (device.prefetches && this.#isHeldBy(task, device)) return device;
      let ms = this.workMs(task, device);
      if (ms < least) ms += this.transferPenaltyMs(task, device);
      if (ms >= least) continue;
      least = ms;
      home = device;
    }
    return least < Infinity ? home : (this.devices.find((device) => task.canRunOn(device)) ?? home);
  }

  freeInMs(device: PolicyDevice): number {
    const ms = this.machine.freeInMs(device);
    return ms > 0 ? Math.max(ms, this.#busyUntil[device.index] - this.machine.now) : 0;
  }

  /** When the task would end on a device that is free in `freeInMs`. Its inputs travel in the meantime. */
  finishMs(task: PolicyTask, device: PolicyDevice, freeInMs: number): number {
    const workMs = this.workMs(task, device);
    return workMs === Infinity ? workMs : Math.max(freeInMs, this.machine.fetchMs(task, device)) + workMs;
  }

  noteTaken(task: PolicyTask, device: PolicyDevice): void {
    if (!device.prefetches || this.devices.length === 1) return;
    const { machine } = this;
    this.distribution.noteTaken(task, device);
    const startMs = Math.max(machine.freeInMs(device), machine.fetchMs(task, device));
    this.#busyUntil[device.index] = machine.now + startMs + machine.runMs(task, device);
  }
}
