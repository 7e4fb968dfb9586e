import { bytesPerElement } from "@millrace/base";
import type { DataHandle, GpuStore } from "@millrace/memory";
import type { GpuBody, Job, Program, ProgramSlot } from "@millrace/scheduler";
import { MAX_WORKGROUPS } from "./protocol.js";
import { appendParamWords } from "../wgsl/params.js";
import { bindsShapes, EACH_WORKGROUP_SIZE } from "../wgsl/shader.js";

// Dispatches travel as one flat list of numbers, which is several times cheaper to send than objects:
//   program id, workgroups x y z, (block id, block size, bytes) for each slot, params' words, shapes' words

export const [PROGRAM_ID, WORKGROUPS, BINDINGS] = [0, 1, 4];
export const [BLOCK_ID, BLOCK_SIZE, BYTES, BINDING_WORDS] = [0, 1, 2, 3];

export function shapeWordCount(program: Program): number {
  return bindsShapes(program, program.gpu as GpuBody) ? 4 * program.slots.length + 1 : 0;
}

/** Bindings and copies are whole words, and never empty. */
export function paddedBytes(bytes: number): number {
  return Math.max(4, Math.ceil(bytes / 4) * 4);
}

/** Workgroups for `count` invocations, folded into a second dimension when the first is full. */
export function eachWorkgroups(count: number): number[] {
  const groups = Math.ceil(count / EACH_WORKGROUP_SIZE);
  const rows = Math.max(1, Math.ceil(groups / MAX_WORKGROUPS));
  return [Math.ceil(groups / rows), rows, 1];
}

/** The length of a buffer's array as WGSL sees it. */
function elementCount({ type, vector }: ProgramSlot, { bytes }: DataHandle): number {
  return Math.ceil(bytes / (type === "u8" ? 4 : bytesPerElement(type)) / (vector ? 4 : 1));
}

export function appendDispatch(
  list: number[],
  job: Pick<Job, "program" | "operands" | "replicas" | "params">,
  workgroups: readonly number[],
  shapeWords: number,
): void {
  const { program, operands, replicas, params } = job;
  const { each } = program.gpu as GpuBody;
  const count = each === undefined ? 0 : elementCount(program.slots[each], operands[each]);
  const groups = each === undefined ? workgroups : eachWorkgroups(count);
  list.push(program.id, groups[0], groups[1] ?? 1, groups[2] ?? 1);
  for (let slot = 0; slot < operands.length; slot++) {
    const { id, size } = replicas[slot].store as GpuStore;
    list.push(id, size, operands[slot].bytes);
  }
  appendParamWords(list, program, params);
  if (shapeWords === 0) return;
  for (const { shape } of operands) list.push(shape[0] ?? 1, shape[1] ?? 1, shape[2] ?? 1, shape[3] ?? 1);
  list.push(count);
}
