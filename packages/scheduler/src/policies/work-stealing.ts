import { fairSharesOf } from "./fair-share.js";
import type { Policy, PolicyDevice, PolicyFactory, PolicyMachine, PolicyTask } from "./policy.js";
import { MAX_RANK } from "./sorted-tasks.js";
import { TaskQueue } from "./task-queue.js";

/** How strongly a task is drawn to a device. Where nothing draws it, it goes to the device that released it. */
type Attraction = (machine: PolicyMachine, task: PolicyTask, device: PolicyDevice) => number;

function byAge(a: PolicyTask, b: PolicyTask): number {
  return b.priority - a.priority || a.index - b.index;
}

/** Each device runs the task that was released to it last. One that has none steals the oldest, whatever that costs. */
function workStealing(machine: PolicyMachine, attraction?: Attraction): Policy {
  const { devices } = machine;
  const shares = fairSharesOf(machine);
  const owned = shares.map((share) => new TaskQueue(share));
  const stealable = shares.map((share) => new TaskQueue(share, byAge));
  const releasers = new WeakMap<PolicyTask, PolicyDevice>();
  let turn = 0;

  const noteStarted = (task: PolicyTask, device: PolicyDevice): void => {
    for (const successor of task.successors) releasers.set(successor, device);
  };

  return {
    ready(task) {
      const able = devices.filter((device) => task.canRunOn(device));
      const releaser = releasers.get(task);
      turn = (turn % MAX_RANK) + 1;
      task.rank = releaser ? turn : 0;
      let owner = releaser && able.includes(releaser) ? releaser : able[turn % able.length];
      if (attraction && able.length > 1) {
        const pulls = able.map((device) => attraction(machine, task, device));
        const strongest = Math.max(...pulls);
        if (strongest > pulls[able.indexOf(owner)]) owner = able[pulls.indexOf(strongest)];
      }
      for (const device of able) (device === owner ? owned : stealable)[device.index].push(task);
    },
    next(device) {
      const [own, others] = [owned[device.index], stealable[device.index]];
      const rival = others.first?.priority ?? -Infinity;
      const task = own.first && own.first.priority >= rival ? own.shift() : others.shift();
      if (task) noteStarted(task, device);
      return task;
    },
    follow(task, device) {
      const rivals = [owned, stealable].flatMap((queues) => queues[device.index].first ?? []);
      // Plain stealing knows only ready tasks: to prefer one that is not would be a kind of affinity.
      if (rivals.some(({ priority }) => !attraction || priority > task.priority)) return false;
      if (owned[device.index].hasOtherScopeThan(task)) return false;
      const pull = (each: PolicyDevice): number =>
        attraction && task.canRunOn(each) ? attraction(machine, task, each) : 0;
      if (devices.some((other) => pull(other) > pull(device))) return false;
      noteStarted(task, device);
      return true;
    },
  };
}

function bytesHeld(isCounted: (task: PolicyTask, slot: number) => boolean): Attraction {
  return (machine, task, device) =>
    task.buffers.reduce(
      (bytes, buffer, slot) => (isCounted(task, slot) && machine.holds(device, buffer) ? bytes + buffer.bytes : bytes),
      0,
    );
}

const inputBytes = bytesHeld((task, slot) => task.reads(slot));
const outputBytes = bytesHeld((task, slot) => task.writes(slot));

export const steal: PolicyFactory = (machine) => workStealing(machine);
/** XKaapi's first heuristic: a ready task goes to the device that holds most of its input bytes. */
export const dataAware: PolicyFactory = (machine) => workStealing(machine, inputBytes);
/** XKaapi's second: a ready task goes to the device that holds what it writes. */
export const locality: PolicyFactory = (machine) => workStealing(machine, outputBytes);
