import type { Failure, Program } from "@millrace/scheduler";
import { FILL_PROGRAM, FIND_PROGRAM } from "../wgsl/builtin-programs.js";
import { stridedWorkgroups } from "../wgsl/each.js";
import { EXACT_CELLS, EXACT_WORDS, ROUND_PROGRAM } from "../wgsl/exact-sum.js";
import type { Shader } from "../wgsl/shader.js";
import * as Flat from "./dispatch.js";

/** Checking mode fills `write` buffers with this word before a kernel. It is a NaN that no arithmetic produces. */
const UNWRITTEN = 0x7fa5c3d9;
/**
 * The `fail` code for an unwritten slot is this plus the slot's place among those of its job's passes. The lowest code is the one reported, so a high
 * one lets the kernel's own failure win.
 */
const UNWRITTEN_CODE = 0xffff0000;

/** A program on one GPU. */
export interface Loaded {
  readonly program: Program;
  readonly paramWords: number;
  readonly shapeWords: number;
  readonly shader?: Pick<Shader, "exactSlots" | "striding">;
}

/** One run of a program on a GPU's blocks. */
export interface Dispatch<Pipeline, Block> {
  readonly pipeline: Pipeline;
  readonly workgroups: readonly number[];
  readonly blocks: readonly Block[];
  /** Buffers are bound at their exact size, so that `arrayLength` is right. */
  readonly boundBytes: readonly number[];
  readonly params: readonly number[];
  readonly shapes: readonly number[];
}

export interface LaunchResources<Pipeline, Block> {
  pipeline(programId: number): Pipeline;
  builtIn(program: Program): Pipeline;
  block(id: number, size: number): Block;
  /** The zeroed table for kernels with this many exact sums. They can share one, since rounding clears it. */
  exactTable(sums: number): Block;
}

function gridOf({ shader }: Loaded, workgroups: number[]): number[] {
  return shader?.striding ? stridedWorkgroups(shader.striding, workgroups) : workgroups;
}

/** A dispatch of a one-buffer `each` program over all the words of a block. */
export function dispatchOverBlock<P extends Loaded, B>(
  pipeline: P,
  block: B,
  bytes: number,
  params: number[],
): Dispatch<P, B> {
  const workgroups = gridOf(pipeline, Flat.eachWorkgroups(bytes / 4));
  return { pipeline, workgroups, blocks: [block], boundBytes: [bytes], params, shapes: [] };
}

/** Turns a launch's list of numbers into dispatches, and adds those that check a kernel and round its sums. */
export class LaunchPlanner<P extends Loaded, B> {
  constructor(
    private readonly resources: LaunchResources<P, B>,
    private readonly check: boolean,
  ) {}

  plan(list: readonly number[]): Dispatch<P, B>[] {
    const dispatches: Dispatch<P, B>[] = [];
    for (let at = 0, firstSlot = 0; at < list.length;) {
      const pipeline = this.resources.pipeline(list[at + Flat.PROGRAM_ID]);
      const workgroups = gridOf(pipeline, list.slice(at + Flat.WORKGROUPS, (at += Flat.BINDINGS)));
      const blocks: B[] = [];
      const boundBytes: number[] = [];
      const isEmpty: boolean[] | undefined = this.check ? [] : undefined;
      for (; blocks.length < pipeline.program.slots.length; at += Flat.BINDING_WORDS) {
        blocks.push(this.resources.block(list[at + Flat.BLOCK_ID], list[at + Flat.BLOCK_SIZE]));
        boundBytes.push(Flat.paddedBytes(list[at + Flat.BYTES]));
        isEmpty?.push(list[at + Flat.BYTES] === 0);
      }
      const params = list.slice(at, (at += pipeline.paramWords));
      const shapes = list.slice(at, (at += pipeline.shapeWords));
      const dispatch = { pipeline, workgroups, blocks, boundBytes, params, shapes };
      if (isEmpty) dispatches.push(...this.#withChecks(dispatch, isEmpty, firstSlot));
      else dispatches.push(dispatch);
      firstSlot += blocks.length;
      if (pipeline.shader?.exactSlots.length) dispatches.push(...this.#roundings(dispatch, pipeline.shader.exactSlots));
    }
    return dispatches;
  }

  /** What it means that these dispatches left this code in the status of `fail`. */
  failureOf(dispatches: readonly Dispatch<P, B>[], failCode: number): Failure {
    const slots = dispatches.flatMap(({ pipeline: { program } }) => (program.id >= 0 ? program.slots : []));
    const unwritten = this.check ? slots[failCode - UNWRITTEN_CODE] : undefined;
    return unwritten
      ? {
          code: "CHECK_FAILED",
          message: `it left part of "${unwritten.name}" unwritten; declare it readwrite to keep it`,
        }
      : { code: "KERNEL_FAILED", message: `it called fail(${failCode})`, failCode };
  }

  #roundings({ blocks, boundBytes }: Dispatch<P, B>, exactSlots: readonly number[]): Dispatch<P, B>[] {
    const table = this.resources.exactTable(exactSlots.length);
    return exactSlots.map((slot, index) => {
      const bytes = Math.min(boundBytes[slot], 4 * EXACT_CELLS);
      return {
        pipeline: this.resources.builtIn(ROUND_PROGRAM),
        workgroups: Flat.eachWorkgroups(bytes / 4),
        blocks: [blocks[slot], table],
        boundBytes: [bytes, 4 * EXACT_WORDS * exactSlots.length],
        params: [index * EXACT_WORDS],
        shapes: [],
      };
    });
  }

  #withChecks(dispatch: Dispatch<P, B>, isEmpty: readonly boolean[], firstSlot: number): Dispatch<P, B>[] {
    const { pipeline, blocks, boundBytes } = dispatch;
    const slots = pipeline.program.slots.flatMap(({ use }, slot) =>
      use === "overwrite" && !isEmpty[slot] ? [slot] : [],
    );
    const over = (program: Program, slot: number, params: number[]): Dispatch<P, B> =>
      dispatchOverBlock(this.resources.builtIn(program), blocks[slot], boundBytes[slot], params);
    return [
      ...slots.map((slot) => over(FILL_PROGRAM, slot, [UNWRITTEN])),
      dispatch,
      ...slots.map((slot) => over(FIND_PROGRAM, slot, [UNWRITTEN, UNWRITTEN_CODE + firstSlot + slot])),
    ];
  }
}
