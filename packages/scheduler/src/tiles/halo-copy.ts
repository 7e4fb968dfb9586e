import { type ElementType, volume } from "@millrace/base";
import { footprintIn, poison, READ, WRITE } from "@millrace/memory";
import type { Graph } from "../graph/graph.js";
import { UNLISTED, UPDATE } from "../graph/modes.js";
import { Operand } from "../graph/operand.js";
import { NO_PARAMS, Task } from "../graph/task.js";
import type { Work } from "../graph/work.js";
import { type CopyBox, copyRun, type DeviceCopy, isOnlyOnDevices } from "../steps/copy.js";
import { type StepContext, stepWork } from "../steps/step.js";
import type { Piece } from "./borders.js";

export type DeviceCopier = (type: ElementType, box: CopyBox) => DeviceCopy;

/** Copies a piece of `whole` into the halo tile that `reader` will use. Poison elsewhere in `whole` does not matter. */
export function pieceWork(graph: Graph, whole: Operand, piece: Piece, reader: Task, onDevice: DeviceCopier): Work {
  const { start: from, to, shape, repeats } = piece;
  const box = { from, to, shape, repeats: volume(repeats) > 1 ? repeats : undefined };
  const copy = copyRun(box, onDevice(whole.type, box), reader);
  let isDelegated = false;
  return stepWork("halo", [READ, UPDATE], {
    ignoresPoison: true,
    run(task, context) {
      // A reader that has settled already was cancelled, and will never look at the tile.
      if (isDelegated || reader.outcome !== undefined) return "done";
      const [source, target] = task.operands;
      const error = target.poison ?? source.poisonWithin(footprintIn(source.footprint, whole.shape, piece));
      if (error) {
        poison(target, error);
        return "done";
      }
      isDelegated = 2 * volume(shape) <= volume(source.shape) && !source.poison && areApart(source, target, context);
      if (!isDelegated) return copy(task, context);
      graph.putBack(task, copyThroughStrip(graph, task, box, onDevice));
      return "started";
    },
  });
}

/** Whether a copy between the two would move all of the source to or from a device. */
function areApart(source: Operand, target: Operand, context: StepContext): boolean {
  // A target that is still all zeros is made wherever its first piece is.
  if (target.origin) return false;
  const device = context.devices.find(({ space }) => !space.traits.isStrided && target.validIn(space));
  return device ? !source.validIn(device.space) : isOnlyOnDevices(source, context);
}

/**
 * Does the task's copy in two, so that the block is cut out where its source is, and only it travels. The task keeps
 * their place in the order, and must wait for the one that is returned.
 */
function copyThroughStrip(graph: Graph, task: Task, box: CopyBox, onDevice: DeviceCopier): Task {
  const [source, target] = task.operands;
  const strip = new Operand(`${source.name} (border)`, source.type, box.shape);
  strip.disposed = true;
  const corner = box.shape.map(() => 0);
  const half = (operands: Operand[], modes: number[], part: CopyBox): Task => {
    const work = stepWork("halo", modes, { run: copyRun(part, onDevice(source.type, part)) });
    return new Task(work, operands, NO_PARAMS, task.constraints);
  };
  const cut = half([source, strip], [READ | UNLISTED, WRITE], { from: box.from, to: corner, shape: box.shape });
  cut.shapes = task.shapes?.with(1, box.shape);
  graph.add(cut);
  return graph.add(half([strip, target], [READ, UPDATE | UNLISTED], { ...box, from: corner }));
}
