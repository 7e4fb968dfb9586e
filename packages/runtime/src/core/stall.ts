import { MillraceError } from "@millrace/base";
import type { Core } from "./core.js";
import { bytesOf } from "./operand.js";
import { DORMANT, OFFERED, QUEUED } from "./task.js";

/** Work is left, nothing is in flight, and nothing can start. Fails what is in the way, so that the rest can go on. */
export function breakStall(core: Core): void {
  const { devices, steps, hostCopies, lifecycle, residency, placement, graph } = core;
  const { host } = residency;

  const unsecured = hostCopies.blocked.shift();
  if (unsecured) return lifecycle.fail(unsecured.task, residency.outOfMemory(bytesOf(unsecured.data), host));

  const device = devices.find(({ head }) => head?.state === QUEUED);
  const step = steps.blocked.find(({ state }) => state === QUEUED);
  if (device?.head && !(step && step.index < device.head.index)) {
    const task = device.head;
    device.head = undefined;
    return lifecycle.fail(
      task,
      residency.outOfMemory(device.bytesNeeded(task.data, task.work.isGrouped), device.space),
    );
  }
  if (step)
    return lifecycle.fail(step, residency.outOfMemory(bytesOf(step.data.map((each) => each.root ?? each)), host));

  const pending = graph.tasks.toArray().filter(({ state }) => state !== DORMANT);
  const offered = pending.filter(({ state }) => state === OFFERED);
  const reason =
    offered.length > 0 ? "the policy gave it to no device, although all were idle" : "nothing could release it";
  for (const task of offered.length > 0 ? offered : pending.slice(0, 1)) {
    if (task.state === OFFERED) placement.withdraw(task);
    lifecycle.fail(task, new MillraceError("STALLED", reason));
  }
}
