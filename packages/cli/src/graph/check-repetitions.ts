import { volume } from "@millrace/base";
import type { Kernel } from "@millrace/library";
import { SignatureMap, signatureOf } from "./buffer-signature.js";
import { memberProblem } from "./buffers.js";
import type { Buffers, DryRun } from "./dry-run.js";
import { overflowProblem } from "./inline-data.js";
import { LIMITS } from "./limits.js";
import { locateMistakes, makeBuffers, type Report } from "./locate-mistakes.js";
import { checkLoops, unroll } from "./loops.js";
import { describeTurn, type Statement, type TaskTemplate } from "./plan.js";
import { type ChosenBuffer, chooseBuffer, paramsAt, type Repetition } from "./repetition.js";
import { formatCount } from "./wording.js";

/** The dry run's buffers for one signature, and the tasks that the library has accepted with them. */
interface KnownBuffers {
  readonly buffers: Buffers;
  readonly acceptedFor: Set<TaskTemplate>;
}

/**
 * Checks every repetition of every task: against the library's rules in a dry run, and against the graph file's own.
 * On the way it notes each buffer's last use. Returns the number of repetitions.
 */
export function checkRepetitions(statements: readonly Statement[], dryRun: DryRun): number {
  return checkLoops(statements) ? new RepetitionChecker(dryRun).checkAll(statements) : 0;
}

class RepetitionChecker {
  readonly #dryRun: DryRun;
  readonly #counters: number[] = [];
  /** A task is reported for its first bad repetition only. */
  readonly #faulty = new Set<TaskTemplate>();
  #known = new SignatureMap<KnownBuffers>();
  #task!: TaskTemplate;
  #repetitions = 0;
  #tileTasks = 0;
  #reported = 0;

  constructor(dryRun: DryRun) {
    this.#dryRun = dryRun;
  }

  checkAll(statements: readonly Statement[]): number {
    for (const task of unroll(statements, this.#counters)) {
      this.#task = task;
      this.#repetitions++;
      if (this.#dryRun.restartIfFull()) this.#known = new SignatureMap();
      if (!this.#faulty.has(task)) this.#check(task);
    }
    return this.#repetitions;
  }

  readonly #report: Report = (location, message) => {
    this.#reported++;
    this.#faulty.add(this.#task);
    location.report(message + describeTurn(this.#task.variables, this.#counters));
  };

  #check(task: TaskTemplate): void {
    const counters = this.#counters;
    const params = paramsAt(task, counters);
    const repetition = { task, buffers: this.#chooseBuffers(task), params, priority: task.priority?.(counters) };
    for (const { name, type } of task.computedParams) {
      const problem = overflowProblem(params[name], type);
      if (problem) this.#report(task.location.at("params").at(name), problem);
    }
    const buffers = this.#askLibrary(repetition);
    if (task.kernel.shapeRule) this.#checkBuiltIn(repetition, buffers);
  }

  #chooseBuffers({ bufferArguments }: TaskTemplate): ChosenBuffer[] {
    const buffers: ChosenBuffer[] = [];
    for (const argument of bufferArguments) {
      const chosen = chooseBuffer(argument, this.#counters);
      const problem = memberProblem(argument.declaration, chosen.member);
      if (problem) {
        this.#report(argument.location, problem);
        continue;
      }
      argument.declaration.lastUse[chosen.member] = this.#repetitions;
      buffers.push(chosen);
    }
    return buffers;
  }

  /** Returns the dry run's buffers, which have the shapes of the repetition's. */
  #askLibrary(repetition: Repetition): Buffers {
    const { task } = repetition;
    const entry = this.#known.entry(signatureOf(repetition.buffers));
    const known = entry.value;
    if (known && !this.#faulty.has(task)) {
      const isConstant = task.computedParams.length === 0 && task.priority === undefined;
      if (isConstant && known.acceptedFor.has(task)) return known.buffers;
      if (this.#isAccepted(repetition, known.buffers)) {
        known.acceptedFor.add(task);
        return known.buffers;
      }
    }
    // Known buffers may carry another repetition's names, so messages are always about new ones.
    const buffers = makeBuffers(this.#dryRun, repetition.buffers, this.#report);
    if (!this.#faulty.has(task) && this.#isAccepted(repetition, buffers)) {
      entry.value = { buffers, acceptedFor: new Set([task]) };
    } else {
      this.#explain(repetition, buffers);
    }
    return buffers;
  }

  #isAccepted({ task, params, priority }: Repetition, buffers: Buffers): boolean {
    const kernel = this.#kernelFor(task);
    return kernel !== undefined && this.#dryRun.refusal(kernel, buffers, params, priority) === undefined;
  }

  #explain(repetition: Repetition, buffers: Buffers): void {
    const { task, params, priority } = repetition;
    const [wasFaulty, reportedBefore] = [this.#faulty.has(task), this.#reported];
    this.#faulty.add(task);
    locateMistakes(this.#dryRun, repetition, buffers, this.#report);
    if (wasFaulty || this.#reported > reportedBefore) return;
    // The parts are right one by one but not together, as when a workgroup count does not come out whole.
    const kernel = this.#kernelFor(task);
    const problem = kernel && this.#dryRun.refusal(kernel, buffers, params, priority);
    if (problem) this.#report(task.location, problem);
  }

  /**
   * A stand-in replaces a built-in, which would be expanded into all its tile tasks. It also replaces the kernel where
   * that or the task has a mistake already, so that the rest of the task is still checked.
   */
  #kernelFor({ kernel, isComplete, bufferArguments, fixedParams, computedParams }: TaskTemplate): Kernel | undefined {
    if (isComplete && kernel.kernel && !kernel.shapeRule) return kernel.kernel;
    const slots = Object.fromEntries(bufferArguments.map(({ name, slot }) => [name, slot]));
    return this.#dryRun.standIn(kernel, slots, [
      ...Object.keys(fixedParams),
      ...computedParams.map(({ name }) => name),
    ]);
  }

  #checkBuiltIn({ task: { kernel, location }, params }: Repetition, buffers: Buffers): void {
    if (Object.keys(buffers).length < Object.keys(kernel.buffers).length) return;
    const extents = kernel.shapeRule!(buffers);
    if (typeof extents === "string") return this.#report(location.at("buffers"), `for ${kernel.name}, ${extents}`);
    const tile = Number(params.tile);
    if (!(tile > 0)) return;
    this.#tileTasks += volume(extents.map((extent) => Math.ceil(extent / tile)));
    if (this.#repetitions + this.#tileTasks <= LIMITS.tasks) return;
    const limit = `the limit of ${formatCount(LIMITS.tasks)} tasks`;
    this.#report(location.at("params").at("tile"), `tiles of ${tile} take the graph over ${limit}`);
  }
}
