import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { RETIRED } from "../graph/task-state.js";
import { viewOf } from "../tiles/tiling.js";
import type { Device } from "./device.js";

/** Only this many of an operand's latest uses are looked at, so that the answer takes constant time. */
const USES_CONSULTED = 4;

/** Whether the operand, as a whole, is expected to be on a GPU after the tasks submitted so far. */
export function isExpectedOnGpu(operand: Operand, devices: readonly Device[]): boolean {
  if (viewOf(operand)?.loaded === false) return false;
  for (let index = 0; index < devices.length; index++) {
    const device = devices[index];
    if (device.kind === "gpu" && !device.lost && isExpectedOn(operand, device)) return true;
  }
  return false;
}

function isExpectedOn(operand: Operand, device: Device): boolean {
  const writer = operand.writer as Task | undefined;
  if (writer?.writes(writer.operands.indexOf(operand))) {
    if (bringsTo(writer, device)) return true;
  } else {
    const state = operand.replicas[device.space.index]?.state;
    if (state === "valid" || state === "arriving") return true;
  }
  for (let distance = 0, use; distance < USES_CONSULTED && (use = operand.uses.fromEnd(distance)); distance++) {
    if (use === writer) break;
    if (use.state !== RETIRED && bringsTo(use as Task, device)) return true;
  }
  return false;
}

function bringsTo(task: Task, device: Device): boolean {
  return task.work.step?.stagesTo === device.space || device.accepts(task);
}
