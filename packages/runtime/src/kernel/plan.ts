import type { Evaluator, Shape } from "@millrace/base";
import type { Program } from "@millrace/devices";
import { READ, WRITE } from "@millrace/memory";
import { ACCUMULATES, COMMUTES, UPDATE } from "../core/modes.js";
import type { Reduction } from "../core/reductions.js";
import { type ParamValues, Work } from "../core/task.js";
import type { Access, Kernel, KernelDefinition, Params, Slot, Slots } from "../types/kernel.js";

/** What a kernel's expressions are evaluated on. */
export interface Arguments {
  readonly data: readonly { readonly shape: Shape; readonly bytes: number }[];
  readonly params: ParamValues;
}

export interface SlotPlan extends Slot {
  readonly name: string;
  readonly scratchShape: readonly Evaluator<Arguments>[] | undefined;
}

export interface PlanParts {
  readonly definition: KernelDefinition;
  readonly program: Program;
  readonly slots: readonly SlotPlan[];
  /** By slot. */
  readonly reductions: readonly (Reduction | undefined)[];
  /** By parameter, ready to send; undefined where one is required. */
  readonly defaults: readonly (number | string | undefined)[];
  readonly workgroups: readonly Evaluator<Arguments>[];
  readonly cost: Evaluator<Arguments> | undefined;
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

/** A kernel that has been checked, in the form that the runtime works with. */
export class KernelPlan implements Kernel {
  readonly name: string;
  readonly buffers: Slots;
  readonly params: Params;
  readonly program: Program;
  readonly slots: PlanParts["slots"];
  readonly reductions: PlanParts["reductions"];
  readonly defaults: PlanParts["defaults"];
  readonly expand: KernelDefinition["expand"];
  readonly failMessage: string | undefined;
  readonly isRecomputable: boolean;
  readonly usesF16: boolean;
  /** The storage buffers of its shader: the slots, and one for `fail`. */
  readonly bindings: number;
  /** What its tasks ordinarily share. */
  readonly work: Work;
  readonly #parts: PlanParts;
  readonly #variants = new Map<string, Work>();

  constructor(parts: PlanParts) {
    const { definition } = parts;
    this.#parts = parts;
    ({ program: this.program, slots: this.slots, reductions: this.reductions, defaults: this.defaults } = parts);
    ({ name: this.name, buffers: this.buffers, expand: this.expand, failMessage: this.failMessage } = definition);
    this.params = definition.params ?? {};
    this.isRecomputable = definition.recompute === true;
    this.usesF16 = this.slots.some(({ type }) => type === "f16");
    this.bindings = this.slots.length + (this.program.gpu?.canFail ? 1 : 0);
    this.work = this.variant("parallel", this.program.gpu !== undefined);
  }

  get hasCostHint(): boolean {
    return this.#parts.cost !== undefined;
  }

  /** Only for a kernel whose parameters all have defaults. */
  get defaultParams(): ParamValues {
    return this.defaults as ParamValues;
  }

  /** What a task's time is expected to grow with: its cost hint, or else the bytes of its buffers. */
  size(task: Arguments): number {
    const hinted = this.#parts.cost?.(task) ?? NaN;
    if (hinted >= 0 && hinted < Infinity) return hinted;
    let bytes = 0;
    for (let slot = 0; slot < task.data.length; slot++) bytes += task.data[slot].bytes;
    return bytes;
  }

  /** Empty for an `each` body. */
  workgroups(task: Arguments): number[] {
    return this.#parts.workgroups.map((evaluate) => evaluate(task));
  }

  variant(grouping: Grouping, runsOnGpu: boolean): Work {
    const key = `${grouping} ${runsOnGpu}`;
    let work = this.#variants.get(key);
    if (!work) {
      const modes = this.slots.map(({ access }) => {
        const mode = MODES[access];
        if (grouping === "parallel" || !(mode & (COMMUTES | ACCUMULATES))) return mode;
        return grouping === "serial" ? MODES.commute : UPDATE;
      });
      this.#variants.set(key, (work = new Work(this.name, modes, this, undefined, true, runsOnGpu)));
    }
    return work;
  }
}
