import { DEAD, hasValue, READ, type Replica, WRITE } from "@millrace/memory";
import type { CostModel } from "../costs/cost-model.js";
import type { Device } from "./device.js";
import type { Graph } from "./graph.js";
import type { Loan } from "./loans.js";
import { UNLISTED } from "./modes.js";
import type { Operand } from "./operand.js";
import { type Constraints, DORMANT, type Flight, type ParamValues, Task, UNCONSTRAINED, Work } from "./task.js";

/** How to make one version of an operand again. */
export interface Recipe {
  readonly work: Work;
  readonly data: readonly Operand[];
  /** Of `data`, when the task finished. */
  readonly versions: readonly number[];
  readonly params: ParamValues;
  readonly constraints: Constraints;
  readonly device: Device;
  /** A value that was recomputed must be read before it is dropped again, or two could displace each other for ever. */
  mayDrop: boolean;
}

/** Records what a finished task means for the recipes of its operands. */
export function updateRecipes({ task, kernel, device, data }: Flight): void {
  const { work, params, constraints } = task;
  for (let slot = 0; slot < data.length; slot++) {
    const operand = data[slot];
    if (kernel.isRecomputable && work.modes[slot] & WRITE) {
      const versions = data.map(({ version }) => version);
      operand.recipe = {
        work,
        data,
        versions,
        params,
        constraints: { ...UNCONSTRAINED, scope: constraints.scope, on: constraints.on },
        device,
        mayDrop: operand.recomputer !== task,
      };
    } else if (operand.recipe) operand.recipe.mayDrop = true;
  }
}

/** A task that would make the operand's value again, if its inputs are as they were and nothing is about to change them. */
function recomputation(operand: Operand): Task | undefined {
  const { recipe } = operand;
  // Tiles read their root's memory without asking whether it is there.
  if (!recipe || operand.recomputer || (operand.view && !operand.root)) return undefined;
  const isIntact = recipe.data.every(
    (each, slot) =>
      each.version === recipe.versions[slot] &&
      (each === operand || (each.groupKey === READ && !each.writer && hasValue(each) && !each.poison)),
  );
  if (!isIntact) return undefined;
  const { name, modes, kernel, runsOnGpu } = recipe.work;
  const unlisted = modes.map((mode) => (mode & WRITE ? mode | UNLISTED : mode));
  const work = new Work(name, unlisted, kernel, undefined, false, runsOnGpu);
  return new Task(work, recipe.data, recipe.params, recipe.constraints);
}

function loansReadBy(task: Task): Loan[] {
  return task.data.flatMap((operand, slot) => (task.reads(slot) && (operand.root ?? operand).loan) || []);
}

/** The task sleeps as a reader of its inputs, until its result is needed or something wants to change them. */
function enlist(graph: Graph, operand: Operand, task: Task): true {
  task.state = DORMANT;
  operand.recomputer = graph.add(task);
  return true;
}

/** Arranges to recompute a dirty replica that is being evicted, if that is cheaper than moving it out and back. */
export function recomputeEvicted(
  graph: Graph,
  costs: CostModel,
  below: Replica["space"],
  replica: Replica,
  isLastResort: boolean,
): boolean {
  const operand = replica.datum as Operand;
  const { recipe, bytes } = operand;
  const task = recipe?.mayDrop && operand.writers === 0 ? recomputation(operand) : undefined;
  if (!task || !recipe?.device.accepts(task)) return false;
  // A program may reuse an array or remove a file as soon as its own tasks are done. Nothing would show that the array
  // had changed, so that risk is never taken. A changed file is an error, which is no worse than having no room.
  if (loansReadBy(task).some(({ array }) => array || !isLastResort)) return false;
  const { space } = recipe.device;
  const absent = task.data.filter(
    (input) => input !== operand && !input.validIn(space) && input.origin?.kind !== "fill",
  );
  const fetchMs = absent.reduce((ms, input) => ms + costs.transferMs(input.bytes, below, space), 0);
  const moveMs = costs.transferMs(bytes, replica.space, below) + costs.transferMs(bytes, below, replica.space);
  return costs.runMs(task, recipe.device) + fetchMs < moveMs && enlist(graph, operand, task);
}

/** Arranges to recompute a value whose only copy has been lost, if any device still can. */
export function recomputeLost(graph: Graph, devices: readonly Device[], operand: Operand): boolean {
  // The task that overwrites a dead value may be in flight already, and the old value must not come back after it.
  const task = operand.nextUse === DEAD ? undefined : recomputation(operand);
  if (task === undefined || !devices.some((device) => device.accepts(task))) return false;
  enlist(graph, operand, task);
  // An array or a file is used while it is sure to be there.
  if (loansReadBy(task).length > 0) graph.wake(task);
  return true;
}
