import { isRecord, MillraceError, type Shape } from "@millrace/base";
import { gpuShapeProblem } from "@millrace/devices";
import type { EncodedParams } from "@millrace/scheduler";
import type { DefinedKernel, SlotPlan } from "../kernel/defined-kernel.js";
import { encodeParam } from "../kernel/params.js";
import { isOutput } from "../kernel/slots.js";
import type { BufferDescription, TaskProblem } from "../types/check.js";
import type { Kernel } from "../types/kernel.js";
import { DeclaredShapes } from "./declared-shapes.js";
import { checkDescription, DescribedBuffer } from "./described-buffer.js";
import { checkBufferShape, checkEdge, checkHalo, checkTileIndex, checkTileShape } from "./shape-rules.js";
import {
  checkKernel,
  checkMayOverlap,
  checkParamNames,
  checkRange,
  checkSlotNames,
  checkType,
  keyCount,
  missingBuffer,
  missingParam,
  runValidate,
  scratchShapeOf,
} from "./task-rules.js";

type Given = Readonly<Record<string, unknown>>;

/**
 * Lists the problems for which `submit` would refuse a task, given descriptions of its buffers. It needs no runtime,
 * and of the kernel's code it calls only `outputs` and `validate`.
 */
export function checkTask(
  kernel: Kernel,
  buffers: Readonly<Record<string, BufferDescription>>,
  params?: Given,
): TaskProblem[] {
  checkKernel(kernel, "checkTask");
  const values = params ?? {};
  if (!isRecord(values)) checkParamNames(kernel, values);
  if (!isRecord(buffers)) checkSlotNames(kernel, buffers);
  return new TaskCheck(kernel).run(buffers, values);
}

/** Applies the rules in the order that `submit` does, but goes on after one has thrown. */
class TaskCheck {
  readonly #kernel: DefinedKernel;
  readonly #problems: TaskProblem[] = [];
  /** By slot. It has a hole wherever the shape is unknown. */
  readonly #buffers: DescribedBuffer[];
  /** Every buffer has a shape and every parameter a value, as the rules for the whole task need. */
  #isComplete = true;

  constructor(kernel: DefinedKernel) {
    this.#kernel = kernel;
    // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
    this.#buffers = new Array<DescribedBuffer>(kernel.slots.length);
  }

  run(buffers: Given, values: Given): TaskProblem[] {
    const params = this.#checkParams(values);
    this.#checkBuffers(buffers);
    if (this.#isComplete && this.#kernel.shapes) this.#applyShapes(params);
    if (this.#isComplete) this.#addScratch(params);
    const kernel = this.#kernel;
    try {
      if (this.#isComplete && kernel.validate) runValidate(kernel, this.#buffers, params);
    } catch (error) {
      this.#add(error, "task");
    }
    if (kernel.program.gpu || kernel.program.cuda) this.#checkForGpu(params);
    return this.#problems;
  }

  #checkParams(values: Given): EncodedParams {
    const { name, program, defaults } = this.#kernel;
    // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
    const params = new Array<number | string | undefined>(defaults.length);
    let used = 0;
    for (let index = 0; index < params.length; index++) {
      const param = program.params[index];
      const value = values[param.name];
      if (value === undefined) {
        params[index] = defaults[index];
        if (params[index] === undefined) this.#addMissing(missingParam(this.#kernel, param), "param", param.name);
        continue;
      }
      used++;
      try {
        params[index] = encodeParam(param, value, name);
      } catch (error) {
        this.#isComplete = false;
        this.#add(error, "param", param.name);
      }
    }
    if (keyCount(values) !== used) this.#checkNames(values, checkParamNames, "param");
    return params as EncodedParams;
  }

  #checkBuffers(given: Given): void {
    const { slots } = this.#kernel;
    let used = 0;
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index];
      if (slot.scratchShape) continue;
      const value = given[slot.name];
      if (value === undefined) {
        if (!slot.optional && !isOutput(slot))
          this.#addMissing(missingBuffer(this.#kernel, slot.name), "buffer", slot.name);
        continue;
      }
      used++;
      const buffer = this.#describe(value, slot);
      if (!buffer) continue;
      this.#buffers[index] = buffer;
      try {
        checkType(this.#kernel, slot, buffer);
      } catch (error) {
        this.#add(error, "buffer", slot.name);
      }
      for (let other = 0; other < index; other++) this.#checkApart(other, index);
    }
    if (keyCount(given) !== used) this.#checkNames(given, checkSlotNames, "buffer");
  }

  #describe(value: unknown, slot: SlotPlan): DescribedBuffer | undefined {
    let about: TaskProblem["about"] = "buffer";
    try {
      checkDescription(value, slot.type);
      if (value.tile) {
        about = "tile.shape";
        checkTileShape(value, value.tile.shape);
        about = "tile.at";
        checkTileIndex(value, value.tile.shape, value.tile.at);
        about = "tile.halo";
        checkHalo(value, value.tile.shape, value.tile.halo, value.tile.edge);
        about = "tile.edge";
        checkEdge(value, value.tile.halo, value.tile.edge);
      }
      return new DescribedBuffer(value);
    } catch (error) {
      this.#isComplete = false;
      this.#add(error, about, slot.name);
      return undefined;
    }
  }

  #checkApart(earlier: number, later: number): void {
    const buffers = this.#buffers;
    try {
      if (buffers[earlier] && buffers[later].sharesMemoryWith(buffers[earlier]))
        checkMayOverlap(this.#kernel, buffers, earlier, later);
    } catch (error) {
      this.#add(error, "buffer", this.#kernel.slots[later].name);
    }
  }

  /** The rule stops at the first unknown name, so it is given one name at a time. */
  #checkNames(given: Given, rule: typeof checkSlotNames, about: TaskProblem["about"]): void {
    for (const key in given) {
      try {
        rule(this.#kernel, { [key]: given[key] });
      } catch (error) {
        this.#add(error, about, key);
      }
    }
  }

  #applyShapes(params: EncodedParams): void {
    const kernel = this.#kernel;
    const problemsBefore = this.#problems.length;
    try {
      const problems = new DeclaredShapes(kernel, this.#buffers, params).apply((slot, type, shape) => {
        checkBufferShape(shape);
        return new DescribedBuffer({ name: `${kernel.name}.${slot}`, type, shape });
      });
      for (const { slot, error } of problems) this.#add(error, "buffer", kernel.slots[slot].name);
    } catch (error) {
      this.#add(error, "task");
    }
    this.#isComplete = this.#problems.length === problemsBefore;
  }

  #addScratch(params: EncodedParams): void {
    const { slots } = this.#kernel;
    const operands = this.#buffers;
    for (let index = 0; index < slots.length; index++) {
      if (!slots[index].scratchShape) continue;
      const { name, type } = slots[index];
      try {
        const shape = scratchShapeOf(this.#kernel, slots[index], { operands, params }) as Shape;
        operands[index] = new DescribedBuffer({ name, type, shape });
      } catch (error) {
        this.#isComplete = false;
        this.#add(error, "task");
      }
    }
  }

  #checkForGpu(params: EncodedParams): void {
    if (!this.#isComplete) return void this.#checkSizes();
    try {
      checkRange(this.#kernel, { operands: this.#buffers, params });
    } catch (error) {
      if (!this.#checkSizes()) this.#add(error, "task");
    }
  }

  /** Adds each buffer of a wrong size under its own slot. Returns whether there was any. */
  #checkSizes(): boolean {
    const { program, slots } = this.#kernel;
    const problemsBefore = this.#problems.length;
    gpuShapeProblem(program, this.#buffers, (error, slot) => {
      if (slots[slot].scratchShape) this.#add(error, "task");
      else this.#add(error, "buffer", slots[slot].name);
    });
    return this.#problems.length > problemsBefore;
  }

  #addMissing(message: string, about: TaskProblem["about"], name: string): void {
    this.#isComplete = false;
    this.#problems.push({ code: "INVALID_ARGUMENT", message, about, name });
  }

  #add(error: unknown, about: TaskProblem["about"], name?: string): void {
    if (!(error instanceof MillraceError)) throw error;
    this.#problems.push({ code: error.code, message: error.message, about, name });
  }
}
