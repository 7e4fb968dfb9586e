import { MillraceError, type TaskBuffer } from "@millrace/library";
import { attempt, type Buffers, type DryRun } from "./dry-run.js";
import type { GraphKernel } from "./graph-kernel.js";
import type { JsonLocation } from "./json-location.js";
import { type ChosenBuffer, contentsOf, isSameBuffer, type Repetition } from "./repetition.js";
import { formatShape, quote } from "./wording.js";

// The library stops at a task's first mistake, and knows nothing of the graph file. Asking it about one part of the
// task at a time finds all the mistakes, and where each is written.

export type Report = (location: JsonLocation, message: string) => void;

/** Makes a repetition's buffers and tiles in the dry run. One that the library refuses is reported and left out. */
export function makeBuffers(dryRun: DryRun, chosenBuffers: readonly ChosenBuffer[], report: Report): Buffers {
  const wholes: (TaskBuffer | MillraceError)[] = [];
  const buffers: Record<string, TaskBuffer> = {};
  for (const chosen of chosenBuffers) {
    const { name, declaration, location } = chosen.argument;
    const first = chosenBuffers.findIndex((other) => isSameBuffer(other, chosen));
    const whole = (wholes[first] ??= attempt(() => dryRun.buffer(declaration, chosen.member)));
    const buffer = whole instanceof MillraceError ? report(location, whole.message) : cutTile(whole, chosen, report);
    if (buffer) buffers[name] = buffer;
  }
  return buffers;
}

function cutTile(whole: TaskBuffer, { argument: { location }, tile }: ChosenBuffer, report: Report): TaskBuffer | void {
  if (tile === undefined) return whole;
  const name = quote(whole.name);
  const tiles = attempt(() => whole.tiles(tile.shape));
  if (tiles instanceof MillraceError) {
    const hint = `a tile has a side for each axis, and ${name} is ${formatShape(whole.shape)}`;
    return report(location.at("tile"), `${tiles.message}; ${hint}`);
  }
  const buffer = attempt(() => tiles.at(...tile.at));
  if (!(buffer instanceof MillraceError)) return buffer;
  report(location.at("at"), `${buffer.message}; the grid of ${name} is ${formatShape(tiles.grid)}`);
}

/** Reports each buffer, pair of buffers, computed parameter and priority that the library refuses on its own. */
export function locateMistakes(dryRun: DryRun, repetition: Repetition, buffers: Buffers, report: Report): void {
  const { kernel, location, computedParams } = repetition.task;
  const made = repetition.buffers.filter(({ argument }) => Object.hasOwn(buffers, argument.name));
  for (const [position, chosen] of made.entries()) {
    const problems = [
      slotRefusal(dryRun, kernel, chosen, buffers),
      ...made.slice(0, position).map((earlier) => overlapRefusal(dryRun, kernel, [earlier, chosen], buffers)),
    ];
    for (const problem of problems) if (problem) report(chosen.argument.location, problem);
  }
  for (const { name } of computedParams) {
    const problem = dryRun.paramRefusal(kernel, name, repetition.params[name]);
    if (problem) report(location.at("params").at(name), problem);
  }
  const bare = dryRun.standIn(kernel, {}, []);
  const problem = bare && dryRun.refusal(bare, {}, {}, repetition.priority);
  if (problem) report(location.at("priority"), problem);
}

function slotRefusal(dryRun: DryRun, kernel: GraphKernel, chosen: ChosenBuffer, buffers: Buffers): string | undefined {
  const { name, slot } = chosen.argument;
  const standIn = dryRun.standIn(kernel, { [name]: slot }, []);
  const problem = standIn && dryRun.refusal(standIn, { [name]: buffers[name] }, {});
  const { type, source } = contentsOf(chosen);
  const isConvertible = problem && "file" in source && type !== slot.type;
  return isConvertible ? `${problem}; "type": "${slot.type}" beside its "file" converts it` : problem;
}

function overlapRefusal(
  dryRun: DryRun,
  kernel: GraphKernel,
  pair: readonly [ChosenBuffer, ChosenBuffer],
  buffers: Buffers,
): string | undefined {
  if (!isSameBuffer(...pair)) return undefined;
  const given = pair.map(({ argument }) => argument);
  // These slots take whatever they are given, so that a wrong type or length is not reported a second time.
  const slots = given.map(({ name, slot: { access, reduce } }) => [name, { access, reduce, type: buffers[name].type }]);
  const standIn = dryRun.standIn(kernel, Object.fromEntries(slots), []);
  return standIn && dryRun.refusal(standIn, Object.fromEntries(given.map(({ name }) => [name, buffers[name]])), {});
}
