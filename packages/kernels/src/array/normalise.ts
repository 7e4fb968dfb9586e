import type { ExpandScope, TaskBuffer } from "@millrace/runtime";
import type { DeviceSummary } from "../device-summary.js";
import { shaderPass } from "../toolkit/shader-pass.js";
import { type Lines, linesOf, powerOfTwoUpTo, teamsFor } from "../toolkit/teams.js";
import { roomFor, tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { inputSlot } from "./elementwise.js";
import { type LongLines, type NormalisedBuffers, submitLongLines } from "./long-lines.js";
import { type Normalisation, normaliseShader, type NormaliseSpec } from "./normalise-shader.js";

/** How many bytes of a line a thread takes at once. Single elements need more registers for their addresses. */
const THREAD_BYTES = { scalars: 64, vectors: 128 };
/** A thread adds its rounds one after another, and a line has only one workgroup, so longer lines go another way. */
const MOST_ROUNDS = 16;
/** The two reductions take this many numbers of workgroup memory for each thread. */
const CELLS = 3;

function specOf(
  [outer, length, inner]: Lines,
  bytes: number,
  { workgroupThreads, workgroupBytes }: DeviceSummary,
): NormaliseSpec {
  const width = inner === 1 && length % 4 === 0 ? 4 : 1;
  const threads = powerOfTwoUpTo(Math.min(workgroupThreads, workgroupBytes / (CELLS * bytes)));
  const teamsOf = (held: number): NormaliseSpec["teams"] =>
    teamsFor(length / width, inner, held / (bytes * width), threads);
  const fullest = teamsOf(THREAD_BYTES.vectors);
  const usual = width > 1 ? fullest : teamsOf(THREAD_BYTES.scalars);
  // Keeping a whole line in registers is worth more than having registers to spare.
  const teams = usual.rounds > 1 && fullest.rounds === 1 ? fullest : usual;
  return { lines: [outer, length / width, inner], width, teams };
}

export type Normaliser = (scope: ExpandScope, buffers: NormalisedBuffers, axis: number, epsilon?: number) => void;

/** The normaliser submits a task for each tile of whole lines, or composes other kernels if the lines are too long. */
export function normaliser(how: Normalisation & LongLines): Normaliser {
  const pass = shaderPass<NormaliseSpec>((spec, writing) => normaliseShader(how, spec, writing));
  return (scope, given, axis, epsilon) => {
    const { x, y } = given;
    if (x.length === 0) return;
    const { shape } = x;
    const buffers = Object.values(given);
    const room = roomFor(scope.devices, buffers);
    const bytes = x.byteLength / x.length;
    const whole = specOf(linesOf(shape, axis), bytes, room.summary);
    if (whole.teams.rounds > MOST_ROUNDS || !room.holds(buffers.map(() => shape[axis] * bytes)))
      return submitLongLines(scope, how, given, axis, epsilon);
    const least = shape.map((extent, at) => (at === axis ? extent : 1));
    const tiling = new Tiling(how.kernel, shape, tileShapeFor(scope.devices, { shape, buffers, least }));
    const [from, to] = [tiling.cut(x), tiling.cut(y)];
    tiling.forEach((at, extents) => {
      const read: Record<string, TaskBuffer> = { x: from(at) };
      for (const name of how.others) read[inputSlot(name)] = given[name];
      const spec = tiling.isWhole ? whole : specOf(linesOf(extents, axis), bytes, room.summary);
      pass(scope, { read, write: { y: to(at) } }, spec, epsilon === undefined ? undefined : { epsilon });
    });
  };
}
