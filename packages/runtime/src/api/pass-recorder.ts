import { checkOneOf, ELEMENT_TYPES, type ElementType, invalid, MillraceError, type Shape, show } from "@millrace/base";
import { READ, WRITE } from "@millrace/memory";
import { type Constraints, type DeviceInfo, Operand, Task, type TaskCounter } from "@millrace/scheduler";
import type { DefinedKernel } from "../kernel/defined-kernel.js";
import { type WiredPass, workOfPasses } from "../kernel/pass-plan.js";
import type { TaskBuffer } from "../types/buffer.js";
import type { Passes } from "../types/task.js";
import { completeOperands, givenOperands, paramsOf, workOf } from "./arguments.js";
import type { Context } from "./context.js";
import { shareMemory } from "./overlap.js";
import { checkBufferShape } from "./shape-rules.js";
import { checkKernel, missingBuffer } from "./task-rules.js";
import { UserBuffer } from "./user-buffer.js";

/** Collects the passes of one task, each checked as `submit` would check it. Nothing enters the graph meanwhile. */
export class PassRecorder implements Passes {
  readonly #passes: WiredPass[] = [];
  readonly #params: (number | string)[] = [];
  /** Those of all the passes, each once. */
  readonly #operands: Operand[] = [];
  /** By operand: whether any pass reads it, and whether any writes it. */
  readonly #modes: number[] = [];
  readonly #scratch: Operand[] = [];
  readonly #scratchBuffers: UserBuffer[] = [];
  readonly #buffers: unknown[] = [];
  #failMessage: string | undefined;
  #hasEnded = false;

  constructor(
    private readonly context: Context,
    private readonly name: string,
    private readonly constraints: Constraints,
  ) {
    if (typeof name !== "string" || name === "")
      throw invalid(`submitPasses takes a name that is not empty, not ${show(name)}`);
  }

  get devices(): readonly DeviceInfo[] {
    return this.context.devicesNamedBy(this.constraints.on);
  }

  scratch<T extends ElementType>(type: T, shape: Shape): TaskBuffer<T> {
    this.#checkOpen();
    checkOneOf(type, ELEMENT_TYPES, `the type of a scratch buffer of ${this.name}`);
    checkBufferShape(shape);
    const operand = new Operand(`${this.name}.scratch${this.#scratch.length}`, type, [...shape]);
    const buffer = UserBuffer.forScratch(this.context, operand, this.constraints);
    this.#scratch.push(operand);
    this.#scratchBuffers.push(buffer);
    return buffer as TaskBuffer as TaskBuffer<T>;
  }

  submit(kernel: unknown, buffers: unknown, params?: unknown): void {
    this.#checkOpen();
    checkKernel(kernel, "a pass");
    this.#checkCanBePass(kernel, buffers);
    const values = paramsOf(kernel, params);
    const operands = givenOperands(this.context, kernel, buffers);
    completeOperands(this.context, kernel, operands, values);
    const work = workOf(this.context, kernel.instanceFor(operands), { operands, params: values });
    for (let slot = 0; slot < operands.length; slot++) this.#checkUse(kernel, operands[slot], work.modes[slot]);
    const slots = operands.map((operand, slot) => {
      if (kernel.slots[slot].access === "scratch") this.#scratch.push(operand);
      const known = this.#operands.indexOf(operand);
      const at = known < 0 ? this.#operands.push(operand) - 1 : known;
      this.#modes[at] |= work.modes[slot];
      return at;
    });
    this.#failMessage ??= kernel.failMessage;
    this.#passes.push({ work, slots });
    this.#params.push(...values);
    for (const { name, access } of kernel.slots)
      if (access !== "scratch") this.#buffers.push((buffers as Record<string, unknown>)[name]);
  }

  /** Calls the program's function, and gives the task that it has described. */
  record(describe: (passes: Passes) => void, counter: TaskCounter): Task {
    if (typeof describe !== "function") throw invalid(`submitPasses takes a function, not ${show(describe)}`);
    const { graph } = this.context.core;
    const place = graph.nextIndex;
    try {
      const result: unknown = describe(this);
      if (result instanceof Promise) {
        result.catch(() => {});
        throw invalid(`the function that lists the passes of ${this.name} must not be async`);
      }
      // The task takes its place only now, so anything else that has been done would come before its passes.
      if (graph.nextIndex !== place || !this.#buffers.every((buffer) => UserBuffer.operandOf(buffer, this.context)))
        throw invalid(`the function that lists the passes of ${this.name} must not submit tasks or dispose of buffers`);
    } finally {
      this.#hasEnded = true;
      for (const buffer of this.#scratchBuffers) buffer.dispose();
    }
    const [passes, operands] = [this.#passes, this.#operands];
    if (passes.length === 0) throw invalid(`${this.name} needs at least one pass`);
    for (const operand of this.#scratch) operand.disposed = true;
    const isScratch = operands.map((operand) => this.#scratch.includes(operand));
    return new Task(workOfPasses(this.name, passes, isScratch), operands, this.#params, this.constraints, counter);
  }

  #checkOpen(): void {
    if (this.#hasEnded) throw new MillraceError("CLOSED", `the passes of ${this.name} have been submitted`);
  }

  #checkCanBePass(kernel: DefinedKernel, buffers: unknown): void {
    const { expand, concurrency, program, work, failMessage, shapes, slots } = kernel;
    const feature =
      (expand && "expand") ||
      (program.returns && "returns") ||
      (concurrency && "concurrency") ||
      (work.isGrouped && "a commute or an accumulate buffer") ||
      (failMessage && failMessage !== (this.#failMessage ?? failMessage) && "another failMessage than an earlier one");
    if (feature) throw invalid(`${kernel.name} cannot be a pass of ${this.name}, because it has ${feature}`);
    const leftOut = shapes?.outputs.find((slot) => !(buffers as Record<string, unknown>)?.[slots[slot].name]);
    if (leftOut !== undefined) throw invalid(`as a pass, ${missingBuffer(kernel, slots[leftOut].name)}`);
  }

  /** A device holds each operand apart, so a change to one would not show in another that overlaps it. */
  #checkUse(kernel: DefinedKernel, operand: Operand, mode: number): void {
    const operands = this.#operands;
    if (mode === READ && this.#scratch.includes(operand) && !operands.includes(operand))
      throw invalid(`${kernel.name} would read "${operand.name}", which no earlier pass has written`);
    for (let at = 0; at < operands.length; at++) {
      if (operands[at] === operand || !((mode | this.#modes[at]) & WRITE) || !shareMemory(operands[at], operand))
        continue;
      const names = `"${operands[at].name}" and "${operand.name}"`;
      const message = `buffers ${names} of ${this.name} overlap, which is allowed only when both are read`;
      throw new MillraceError("OVERLAPPING_BUFFERS", message, { kernel: this.name });
    }
  }
}
