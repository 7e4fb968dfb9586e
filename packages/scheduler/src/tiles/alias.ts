import type { Shape } from "@millrace/base";
import { type Footprint, isSameShape } from "@millrace/memory";
import type { Graph } from "../graph/graph.js";
import { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { viewNames, viewOf } from "./tiling.js";

/**
 * A view with no value of its own, which is never in the graph. It stands among a task's operands while the task is
 * checked, and is replaced as the task is submitted.
 */
export abstract class Alias extends Operand {
  constructor(
    name: string,
    shape: Shape,
    readonly parent: Operand,
  ) {
    super(name, parent.type, shape, parent.root ?? parent);
  }

  /** The elements of its root that it is made from. */
  abstract get footprints(): Footprint[];

  /** The operand that the task uses in its place. Any steps that this needs are added to the graph. */
  abstract resolve(graph: Graph, task: Task): Operand;
}

/** Another shape for the very same handle, so that it shares every replica and the place in the order. */
class Reshape extends Alias {
  override get isReadOnly(): boolean {
    return this.parent.isReadOnly;
  }

  get footprints(): Footprint[] {
    return footprintsOf(this.parent);
  }

  resolve(graph: Graph, task: Task): Operand {
    return this.parent instanceof Alias ? this.parent.resolve(graph, task) : this.parent;
  }
}

export function reshape(operand: Operand, shape: Shape): Operand {
  const base = unshaped(operand);
  return isSameShape(shape, base.shape) ? base : new Reshape(viewNames.reshape(base.name, shape), shape, base);
}

/** What a reshape was made from. Any other operand is returned as it is. */
export function unshaped(operand: Operand): Operand {
  return operand instanceof Reshape ? operand.parent : operand;
}

export function footprintsOf(operand: Operand): Footprint[] {
  return operand instanceof Alias ? operand.footprints : [operand.footprint];
}

/** Whether the view should be made again, because it is or depends on a tile that has been forgotten. */
export function isStale(operand: Operand): boolean {
  return operand instanceof Alias ? isStale(operand.parent) : viewOf(operand)?.isForgotten === true;
}

/** Replaces the aliases among a task's operands, and records the shapes that it was given if those then differ. */
export function resolveAliases(graph: Graph, task: Task): void {
  const given = task.operands;
  const operands: Operand[] = [];
  for (const operand of given) {
    // An alias that is given twice is resolved once.
    operands.push(
      operand instanceof Alias ? (operands[given.indexOf(operand)] ?? operand.resolve(graph, task)) : operand,
    );
  }
  task.operands = operands;
  if (given.some((operand) => operand instanceof Reshape)) task.shapes = given.map(({ shape }) => shape);
}
