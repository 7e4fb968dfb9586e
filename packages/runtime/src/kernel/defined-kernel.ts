import { type ElementType, type Evaluator, volume } from "@millrace/base";
import { workgroupSizeOf } from "@millrace/devices";
import { READ, WRITE } from "@millrace/memory";
import {
  ACCUMULATES,
  COMMUTES,
  type EncodedParams,
  type KernelPlan,
  type Program,
  type RangeLimit,
  type Reduction,
  type TaskArguments,
  UPDATE,
  Work,
} from "@millrace/scheduler";
import type { Access, Kernel, Params, Slots } from "../types/kernel.js";
import type { KernelDefinition } from "../types/kernel-definition.js";
import { watchForCollection } from "./collected.js";
import type { ShapePlan } from "./shape-plan.js";
import { type CheckedSlot, decidingSlot } from "./slots.js";

export interface SlotPlan extends CheckedSlot {
  readonly scratchShape: readonly Evaluator<TaskArguments>[] | undefined;
}

export interface KernelParts {
  readonly definition: KernelDefinition;
  readonly program: Program;
  readonly slots: readonly SlotPlan[];
  /** By slot. */
  readonly reductions: readonly (Reduction | undefined)[];
  /** By parameter, ready to send; undefined where one is required. */
  readonly defaults: readonly (number | string | undefined)[];
  readonly workgroups: readonly Evaluator<TaskArguments>[];
  readonly cudaLaunch: readonly Evaluator<TaskArguments>[];
  readonly cost: Evaluator<TaskArguments> | undefined;
  readonly shapes?: ShapePlan;
  readonly concurrency?: KernelPlan["concurrency"];
  /** Makes the same kernel with these types, by slot. It is needed only if a slot has several. */
  instantiate?(types: readonly ElementType[]): DefinedKernel;
}

interface InstanceTree {
  kernel: DefinedKernel | undefined;
  readonly next: InstanceTree[];
}

/** How `commute` and `accumulate` run: as declared, one task at a time, or one at a time in submission order. */
export type Grouping = "parallel" | "serial" | "ordered";

const MODES: Readonly<Record<Access, number>> = {
  read: READ,
  write: WRITE,
  scratch: WRITE,
  readwrite: UPDATE,
  commute: UPDATE | COMMUTES,
  accumulate: UPDATE | ACCUMULATES,
};

function evaluateAll(expressions: readonly Evaluator<TaskArguments>[], task: TaskArguments): number[] {
  const values: number[] = [];
  for (let index = 0; index < expressions.length; index++) values.push(expressions[index](task));
  return values;
}

/**
 * What `defineKernel` returns: a kernel that has been checked, in the form that `submit` and the scheduler work with.
 * If slots list several types, there is an instance for each combination that is used. The one that the program holds
 * has the first type of each list, and keeps the others.
 */
export class DefinedKernel implements Kernel, KernelPlan {
  readonly name: string;
  readonly costName: string;
  readonly buffers: Slots;
  readonly params: Params;
  readonly program: Program;
  readonly slots: KernelParts["slots"];
  readonly modes: readonly number[];
  readonly reductions: KernelParts["reductions"];
  readonly defaults: KernelParts["defaults"];
  readonly expand: KernelDefinition["expand"];
  readonly validate: KernelDefinition["validate"];
  readonly shapes: ShapePlan | undefined;
  readonly concurrency: KernelPlan["concurrency"];
  readonly failMessage: string | undefined;
  readonly isRecomputable: boolean;
  readonly isReplayable: boolean;
  readonly hasScratch: boolean;
  /** What its tasks ordinarily share. */
  readonly work: Work;
  readonly #parts: KernelParts;
  readonly #variants = new Map<string, Work>();
  /** By slot: see `decidingSlot`. */
  readonly #deciders: readonly number[];
  /** The slots that are given buffers, and take several types. */
  readonly #choosers: readonly number[];
  /** One level for each of those slots, which is indexed by the place of its type in its list. */
  readonly #instances: InstanceTree = { kernel: undefined, next: [] };
  #workgroupSize: number | undefined;

  constructor(parts: KernelParts) {
    const { definition } = parts;
    this.#parts = parts;
    ({ program: this.program, slots: this.slots, reductions: this.reductions, defaults: this.defaults } = parts);
    ({ name: this.name, buffers: this.buffers, expand: this.expand, failMessage: this.failMessage } = definition);
    this.validate = definition.validate;
    ({ shapes: this.shapes, concurrency: this.concurrency } = parts);
    this.params = definition.params ?? {};
    this.isRecomputable = definition.recompute === true;
    this.isReplayable = definition.replay === true;
    this.hasScratch = this.slots.some(({ scratchShape }) => scratchShape);
    this.modes = this.slots.map(({ access }) => MODES[access]);
    this.#deciders = this.slots.map((_, index) => decidingSlot(this.slots, index));
    this.#choosers = this.#deciders.filter((slot, index) => slot === index && this.slots[slot].types.length > 1);
    const isFirst = this.slots.every(({ type, types }) => type === types[0]);
    this.costName = isFirst ? this.name : `${this.name}<${this.#choosers.map((slot) => this.slots[slot].type)}>`;
    this.work = this.variant("parallel", undefined);
    watchForCollection(this);
  }

  get hasCostHint(): boolean {
    return this.#parts.cost !== undefined;
  }

  get defaultParams(): EncodedParams {
    return this.defaults as EncodedParams;
  }

  /** The instance for these buffers, by slot. Each must have a type that its slot takes; scratch slots may be empty. */
  instanceFor(buffers: readonly { readonly type: ElementType }[]): DefinedKernel {
    const choosers = this.#choosers;
    let tree = this.#instances;
    for (let index = 0; index < choosers.length; index++) {
      const slot = choosers[index];
      tree = tree.next[this.slots[slot].types.indexOf(buffers[slot].type)] ??= { kernel: undefined, next: [] };
    }
    return (tree.kernel ??= this.#instantiate(buffers));
  }

  size(task: TaskArguments): number {
    const hinted = this.#parts.cost?.(task) ?? NaN;
    if (hinted >= 0 && hinted < Infinity) return hinted;
    let bytes = 0;
    for (let slot = 0; slot < task.operands.length; slot++) bytes += task.operands[slot].bytes;
    return bytes;
  }

  workgroups(task: TaskArguments): number[] {
    return evaluateAll(this.#parts.workgroups, task);
  }

  cudaLaunch(task: TaskArguments): number[] {
    return evaluateAll(this.#parts.cudaLaunch, task);
  }

  threads(task: TaskArguments): number {
    if (this.program.cuda && !this.program.gpu) return volume(this.cudaLaunch(task).slice(0, 6));
    const each = this.program.gpu?.each;
    if (each !== undefined) return volume(task.operands[each].shape);
    return volume(this.workgroups(task)) * (this.#workgroupSize ??= workgroupSizeOf(this.program));
  }

  variant(grouping: Grouping, exceeds: RangeLimit | undefined): Work {
    const key = `${grouping} ${exceeds}`;
    let work = this.#variants.get(key);
    if (!work) {
      const modes = this.modes.map((mode) => {
        if (grouping === "parallel" || !(mode & (COMMUTES | ACCUMULATES))) return mode;
        return grouping === "serial" ? MODES.commute : UPDATE;
      });
      const program = exceeds ? { ...this.program, exceeds } : this.program;
      this.#variants.set(key, (work = new Work(this.name, modes, { kernel: this, isLeaf: true, program })));
    }
    return work;
  }

  #instantiate(buffers: readonly { readonly type: ElementType }[]): DefinedKernel {
    const { slots } = this;
    const chosen = slots.map(({ type, types }, slot) => (types.length > 1 ? buffers[this.#deciders[slot]].type : type));
    const isOther = slots.some(({ type }, slot) => type !== chosen[slot]);
    return (isOther && this.#parts.instantiate?.(chosen)) || this;
  }
}
