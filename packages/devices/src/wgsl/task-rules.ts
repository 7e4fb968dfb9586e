import { invalid, type MillraceError, type Shape, volume } from "@millrace/base";
import type { KernelPlan, Program, RangeLimit, TaskArguments } from "@millrace/scheduler";
import { MAX_WORKGROUPS } from "../gpu/protocol.js";
import { usesShapes } from "./shader.js";
import { withoutComments } from "./source-text.js";
import { dispatchProblem } from "../webgpu/split-dispatch.js";

/** `shapes` gives each buffer a `vec4`. */
const MAX_RANK = 4;
/** `num_workgroups` is made of `u32`. */
const MAX_COUNT = 2 ** 32 - 1;
const USUAL_WORKGROUP_SIZE = 256;

export interface RangeProblem {
  readonly limit: RangeLimit;
  readonly reason: string;
}

function isOrdinaryCount(count: number): boolean {
  return count === count >>> 0 && count <= MAX_WORKGROUPS;
}

/** For `Executor.refusal`: why no device can run the program's `gpu` body, if that is so. */
export function wgslRefusal(id: string, { gpu, cuda, exceeds }: Program): string | undefined {
  if (!gpu) return `${id} needs a gpu body${cuda ? ", since it cannot run a cuda body" : ""}`;
  return exceeds === "wgsl" ? `${id} cannot dispatch it` : undefined;
}

/**
 * Why some devices cannot run the `gpu` body for this task, if that is so. Throws for a mistake that no other body
 * should be allowed to hide.
 */
export function gpuRangeProblem(kernel: KernelPlan, task: TaskArguments): RangeProblem | undefined {
  const { name, program } = kernel;
  const problem = gpuShapeProblem(program, task.operands, raise);
  if (problem !== undefined) return { limit: "wgsl", reason: problem };
  if (program.gpu?.each !== undefined) return undefined;
  const counts = kernel.workgroups(task);
  if (counts.every(isOrdinaryCount)) return undefined;
  if (!counts.every((count) => Number.isInteger(count) && count >= 0)) {
    throw invalid(
      `the workgroups of ${name} came to [${counts.join(", ")}], but must be whole numbers: round with ceil(), and check each shape's rank`,
    );
  }
  const reason = dispatchProblem(program, counts);
  if (reason === undefined) return undefined;
  if (counts.every((count) => count <= MAX_COUNT)) return { limit: "webgpu", reason };
  return {
    limit: "wgsl",
    reason: `its workgroups came to [${counts.join(", ")}], and WGSL allows ${MAX_COUNT} in each dimension`,
  };
}

/**
 * The part of `gpuRangeProblem` that looks at one buffer at a time, skipping any that is absent. It passes each mistake
 * to `refuse`, and goes on if that returns.
 */
export function gpuShapeProblem(
  { name, slots, gpu }: Program,
  buffers: readonly ({ readonly shape: Shape } | undefined)[],
  refuse: (error: MillraceError, slot: number) => void,
): string | undefined {
  for (let index = 0; index < slots.length; index++) {
    const shape = buffers[index]?.shape;
    if (shape === undefined) continue;
    if (slots[index].vector && (volume(shape) % 4 !== 0 || volume(shape) === 0)) {
      const rule = `is a vector, so its length must be a multiple of 4, not ${volume(shape)}`;
      refuse(invalid(`buffer "${slots[index].name}" of ${name} ${rule}`), index);
    }
    if (shape.length > MAX_RANK && gpu && usesShapes(gpu)) {
      return `shapes.${slots[index].name} has room for ${MAX_RANK} dimensions, not ${shape.length}`;
    }
  }
  return undefined;
}

function raise(error: MillraceError): never {
  throw error;
}

/**
 * How many threads a whole shader's workgroup has, for guessing a task's cost. That is not worth loading the parser for,
 * so it knows only sizes that are numbers or names for numbers.
 */
export function workgroupSizeOf({ gpu }: Program): number {
  const code = withoutComments(gpu?.wgsl ?? "");
  const size = new RegExp(`@workgroup_size\\s*\\(([^)]*)\\)[^{]*\\bfn\\s+${gpu?.entryPoint ?? "main"}\\s*\\(`).exec(
    code,
  );
  const valueOf = (word: string): number =>
    gpu?.constants?.[word] ??
    Number.parseInt(new RegExp(`\\b(?:const|override)\\s+${word}\\b[^=;]*=\\s*(\\d+)`).exec(code)?.[1] ?? word, 10);
  return volume(size?.[1].match(/\w+/g)?.map(valueOf) ?? [NaN]) || USUAL_WORKGROUP_SIZE;
}
