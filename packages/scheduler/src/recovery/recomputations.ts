import { ChurnMap, type Shape } from "@millrace/base";
import { DEAD, READ, type Replica, type Space, WRITE } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { CostModel } from "../costs/cost-model.js";
import type { ScheduledJob } from "../dispatch/job.js";
import type { EncodedParams } from "../executor/program.js";
import type { Graph } from "../graph/graph.js";
import { type Loan, loanOf } from "../graph/loan.js";
import { UNLISTED } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import { type Constraints, Task, UNCONSTRAINED } from "../graph/task.js";
import { DORMANT, WAITING } from "../graph/task-state.js";
import { Work } from "../graph/work.js";

/** How to make one version of an operand again. */
interface Recipe {
  readonly work: Work;
  readonly operands: readonly Operand[];
  readonly shapes: readonly Shape[] | undefined;
  /** The version of each of `operands` when the task finished. */
  readonly versions: readonly number[];
  readonly params: EncodedParams;
  readonly constraints: Constraints;
  readonly device: Device;
  /** A value that was recomputed must be read before it is dropped again, or two could displace each other for ever. */
  mayDrop: boolean;
}

/** Brings back the results of `recompute` kernels that were evicted or lost, by running their tasks again. */
export class Recomputations {
  /** Whether none is pending. Every task checks this, so it is a field and not a getter. */
  isEmpty = true;
  readonly #recipes = new WeakMap<Operand, Recipe>();
  /** Every task passes through here, so a runtime that has seen no such kernel skips the lookups. */
  #hasRecipes = false;
  /** By operand, the task that will bring back its value. */
  readonly #pending = new ChurnMap<Operand, Task>();

  constructor(
    private readonly graph: Graph,
    private readonly costs: CostModel,
  ) {}

  /** The task that will bring back the operand's value, if that has been dropped. */
  pendingFor(operand: Operand): Task | undefined {
    return this.#pending.get(operand);
  }

  /** Records what a job that has succeeded means for the recipes of its operands. */
  noteSucceeded(job: ScheduledJob): void {
    if (this.#hasRecipes || job.kernel.isRecomputable) this.#updateRecipes(job);
  }

  #updateRecipes({ task, kernel, device, operands }: ScheduledJob): void {
    this.#hasRecipes = true;
    const { work, params, shapes } = task;
    for (const [slot, operand] of operands.entries()) {
      if (kernel.isRecomputable && task.writes(slot)) {
        const versions = operands.map(({ version }) => version);
        const constraints = { ...UNCONSTRAINED, scope: task.scope, on: task.constraints.on };
        const mayDrop = this.#pending.get(operand) !== task;
        this.#recipes.set(operand, { work, operands, shapes, versions, params, constraints, device, mayDrop });
      } else {
        const recipe = this.#recipes.get(operand);
        if (recipe) recipe.mayDrop = true;
      }
    }
  }

  noteRetired(task: Task): void {
    if (this.isEmpty) return;
    for (const operand of task.operands) if (this.#pending.get(operand) === task) this.#pending.delete(operand);
    this.isEmpty = this.#pending.size === 0;
  }

  /** For an operand that nothing can read any more. A recomputation that has only just been woken is dropped too. */
  cancelUnstarted(operand: Operand): void {
    const task = this.#pending.get(operand);
    if (task?.state === DORMANT || (task?.state === WAITING && task.predecessorsLeft === 0)) this.graph.retire(task);
  }

  forget(operand: Operand): void {
    if (this.#hasRecipes) this.#recipes.delete(operand);
  }

  /**
   * Arranges to recompute a dirty replica that is being evicted, if that is cheaper than moving it to `spillTarget` and
   * back.
   */
  replaceWriteBack(replica: Replica, spillTarget: Space, isLastResort: boolean): boolean {
    const { costs } = this;
    const operand = replica.handle as Operand;
    const recipe = this.#recipes.get(operand);
    const task = recipe?.mayDrop && operand.writers === 0 ? this.#taskToRemake(operand) : undefined;
    if (!task || !recipe?.device.accepts(task)) return false;
    // A program may change a borrowed array or remove a file as soon as its own tasks are done, which can be before the
    // recomputation runs. A changed array would give a wrong result unnoticed, so an array is never relied on. A
    // changed file gives an error, which is no worse than having no room, so a file is relied on as a last resort.
    if (loansReadBy(task).some(({ array }) => array || !isLastResort)) return false;
    const { space } = recipe.device;
    const absent = task.operands.filter(
      (input) => input !== operand && !input.validIn(space) && input.origin?.kind !== "fill",
    );
    const fetchMs = absent.reduce((ms, input) => ms + costs.transferMs(input.bytes, spillTarget, space), 0);
    const { bytes } = operand;
    const moveMs =
      costs.transferMs(bytes, replica.space, spillTarget) + costs.transferMs(bytes, spillTarget, replica.space);
    if (costs.runMs(task, recipe.device) + fetchMs >= moveMs) return false;
    this.#addDormant(operand, task);
    return true;
  }

  /** Arranges to recompute a value whose only copy has been lost, if any device still can. */
  replaceLost(operand: Operand, devices: readonly Device[]): boolean {
    // The task that overwrites a dead value may be in flight already, and the old value must not come back after it.
    const task = operand.nextUse === DEAD ? undefined : this.#taskToRemake(operand);
    if (task === undefined || !devices.some((device) => device.accepts(task))) return false;
    this.#addDormant(operand, task);
    // A recomputation that reads a user's array or file runs at once, while the loan is sure to be unchanged.
    if (loansReadBy(task).length > 0) this.graph.wake(task);
    return true;
  }

  /** A task that would make the value again, if its inputs are as they were and nothing is about to change them. */
  #taskToRemake(operand: Operand): Task | undefined {
    const recipe = this.#recipes.get(operand);
    // Tiles read their root's memory without asking whether it is there, so a tiled root must keep its value.
    if (!recipe || this.#pending.get(operand) || operand.isTiled) return undefined;
    const isIntact = recipe.operands.every(
      (each, slot) =>
        each.version === recipe.versions[slot] &&
        (each === operand || (each.groupKey === READ && !each.writer && each.hasValue && !each.poison)),
    );
    if (!isIntact) return undefined;
    const { name, modes, kernel, program } = recipe.work;
    const unlisted = modes.map((mode) => (mode & WRITE ? mode | UNLISTED : mode));
    const work = new Work(name, unlisted, { kernel, program });
    const task = new Task(work, recipe.operands, recipe.params, recipe.constraints);
    task.shapes = recipe.shapes;
    return task;
  }

  /**
   * Adds the task as a dormant reader of its inputs. It wakes when its result is needed, or before an input changes.
   */
  #addDormant(operand: Operand, task: Task): void {
    task.moveTo(DORMANT);
    this.#pending.set(operand, this.graph.add(task));
    this.isEmpty = false;
  }
}

function loansReadBy(task: Task): Loan[] {
  return task.operands.flatMap((operand, slot) => (task.reads(slot) && loanOf(operand)) || []);
}
