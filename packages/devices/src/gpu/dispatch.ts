import { bytesPerElement, isPacked } from "@millrace/base";
import type { GpuStore } from "@millrace/memory";
import type { Call, Program, ProgramSlot } from "@millrace/scheduler";
import { MAX_WORKGROUPS } from "./protocol.js";
import { appendParamWords } from "../wgsl/params.js";
import { EACH_WORKGROUP_SIZE } from "../wgsl/each.js";
import { bindsShapes } from "../wgsl/shader.js";

// Dispatches travel as one flat list of numbers, which is several times cheaper to send than objects:
//   program id, workgroups x y z, (block id, block size, bytes) for each slot, params' words, shapes' words
// A `cuda` body has no shapes. Its block's x, y and z and its shared bytes stand in their place.

export const [PROGRAM_ID, WORKGROUPS, BINDINGS] = [0, 1, 4];
export const [BLOCK_ID, BLOCK_SIZE, BYTES, BINDING_WORDS] = [0, 1, 2, 3];

const CUDA_BLOCK_WORDS = 4;
const shapeWordCounts = new WeakMap<Program, number>();

export function shapeWordCount(program: Program): number {
  let count = shapeWordCounts.get(program);
  if (count === undefined) {
    const { gpu, slots } = program;
    count = gpu ? Number(bindsShapes(program, gpu)) * (4 * slots.length + 1) : CUDA_BLOCK_WORDS;
    shapeWordCounts.set(program, count);
  }
  return count;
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
export function elementCount({ type, vector }: ProgramSlot, bytes: number): number {
  return Math.ceil(bytes / (isPacked(type) ? 4 : bytesPerElement(type)) / (vector ? 4 : 1));
}

/** `workgroups` is a call's `workgroups`, or its `cudaLaunch` if the program has no `gpu` body. */
export function dispatchOf(
  program: Program,
  { operands, shapes, replicas, params }: Pick<Call, "operands" | "shapes" | "replicas" | "params">,
  workgroups: readonly number[],
): number[] {
  const each = program.gpu?.each;
  const count = each === undefined ? 0 : elementCount(program.slots[each], operands[each].bytes);
  const groups = each === undefined ? workgroups : eachWorkgroups(count);
  const list = [program.id, groups[0], groups[1] ?? 1, groups[2] ?? 1];
  for (let slot = 0; slot < operands.length; slot++) {
    const { id, size } = replicas[slot].store as GpuStore;
    list.push(id, size, operands[slot].bytes);
  }
  appendParamWords(list, program, params);
  if (!program.gpu) list.push(...workgroups.slice(-CUDA_BLOCK_WORDS));
  else if (shapeWordCount(program) > 0) {
    for (let slot = 0; slot < operands.length; slot++) {
      const shape = shapes?.[slot] ?? operands[slot].shape;
      list.push(shape[0] ?? 1, shape[1] ?? 1, shape[2] ?? 1, shape[3] ?? 1);
    }
    list.push(count);
  }
  return list;
}
