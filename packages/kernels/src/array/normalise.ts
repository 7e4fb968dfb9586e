// Softmax and layer normalisation have one form: find where a line's values lie, sum something over them, and rescale.
import type { ExpandScope, TaskBuffer } from "@millrace/runtime";
import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { entryPoint, shaderPass } from "../toolkit/shader-pass.js";
import {
  dealChunks,
  type Lines,
  linesOf,
  pairwise,
  type Teams,
  teamsFor,
  teamTotal,
  threadsOf,
} from "../toolkit/teams.js";
import { roomFor, tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { lines, times } from "../wgsl/text.js";

const ITEMS = 16;
/** A thread keeps up to this many bytes of a line in registers. A longer line is read three times. */
const HELD_BYTES = 128;
/** A thread adds its rounds one after another, and a line has only one workgroup, so longer lines go another way. */
const MOST_ROUNDS = 32;

/** WGSL for each stage. It may use `Real`, the line's `start` and `extent`, and whatever an earlier stage has declared. */
export interface Normalisation {
  readonly kernel: string;
  readonly header: string;
  readonly begin: string;
  /** What is kept of `value`, an element of x. */
  readonly kept: string;
  /** A first reduction, whose result is `survey`. `term` is made of the kept `v`, and of `isWithin`, which is false for a repeat. */
  readonly survey: {
    readonly type: string;
    readonly term: string;
    readonly combined: string;
    readonly afterwards: string;
  };
  /** What `v` becomes next, and what is summed of that, to give `sum`. */
  readonly changed: string;
  readonly summed: string;
  readonly afterSum: string;
  /** The element `k` of the line in y. */
  readonly result: string;
}

function passOf(how: Normalisation): ReturnType<typeof shaderPass<{ lines: Lines; teams: Teams }>> {
  return shaderPass((spec, writing) => {
    const { teams } = spec;
    const { size, items, rounds } = teams;
    const real = writing.types.x as Float;
    const { groups, setUp } = dealChunks(spec.lines, spec.lines[1], teams, writing);
    const place = (item: number): string => `member + ${rounds > 1 ? `turn * ${items * size}u + ` : ""}${item * size}u`;
    const load = lines(items, (item) => `var v${item} = kept(x[start + min(${place(item)}, last) * inner], first);`);
    const change = lines(items, (item) => `{ let v = v${item}; v${item} = ${how.changed}; }`);
    const terms = (type: string, term: string): string =>
      lines(
        items,
        (item) =>
          `var t${item}: ${type}; { let v = v${item}; let isWithin = ${place(item)} <= last; t${item} = ${term}; }`,
      );
    const total = (name: string): string =>
      pairwise(
        times(items, (item) => `t${item}`),
        (a, b) => `${name}_of(${a}, ${b})`,
      );
    const turns = writing.given(rounds);
    /** Does something in each round. With one round, the elements are at hand already. */
    const eachRound = (before: string, body: string): string =>
      rounds > 1
        ? `for (var turn = 0u; turn < ${turns}; turn++) { ${before} ${body} }`
        : `{ const turn = 0u; ${body} }`;
    const reduction = (name: string, type: string, before: string, term: string): string => `
      var own_${name}: ${type};
      ${eachRound(before, `${terms(type, term)} let part = ${total(name)}; own_${name} = select(${name}_of(own_${name}, part), part, turn == 0u);`)}`;
    const store = (item: number): string =>
      `{ let k = min(${place(item)}, last); let v = v${item}; let value = ${how.result}; if (isLive && ${place(item)} <= last) { y[start + k * inner] = value; } }`;
    const wgsl = `${realDeclarations(real)}
      ${how.header}
      fn kept(value: Real, first: Real) -> Real { return ${how.kept}; }
      ${teamTotal("surveyed", how.survey.type, how.survey.combined, teams)}
      ${teamTotal("summed", "Real", "a + b", teams)}
      ${entryPoint(threadsOf(teams))} {
        ${setUp}
        let first = x[start];
        ${how.begin}
        ${rounds > 1 ? "" : load}
        ${reduction("surveyed", how.survey.type, load, how.survey.term)}
        let survey = surveyed(own_surveyed, local);
        ${how.survey.afterwards}
        ${rounds > 1 ? "" : change}
        ${reduction("summed", "Real", load + change, `select(0, ${how.summed}, isWithin)`)}
        let sum = summed(own_summed, local);
        ${how.afterSum}
        ${eachRound(load + change, lines(items, store))}
      }`;
    return { name: how.kernel, wgsl, groups, real };
  });
}

interface Buffers {
  readonly x: TaskBuffer<Float>;
  readonly y: TaskBuffer;
  /** Each is as long as a line. */
  readonly others?: Readonly<Record<string, TaskBuffer>>;
}

/** Submits a task for each tile of whole lines. It returns false, and submits nothing, if the lines are too long for that. */
export type Normaliser = (
  scope: ExpandScope,
  buffers: Buffers,
  axis: number,
  reals?: Record<string, number>,
) => boolean;

export function normaliser(how: Normalisation): Normaliser {
  const pass = passOf(how);
  return (scope, { x, y, others = {} }, axis, reals) => {
    const { shape } = x;
    const length = shape[axis];
    const buffers = [x, y, ...Object.values(others)];
    const room = roomFor(scope.devices, buffers);
    const bytes = x.byteLength / x.length;
    const teamsOf = (inner: number): Teams => {
      const threads =
        2 ** Math.floor(Math.log2(Math.min(room.summary.workgroupThreads, room.summary.workgroupBytes / (3 * bytes))));
      const usual = teamsFor(length, inner, ITEMS, threads);
      const held = usual.rounds > 1 ? teamsFor(length, inner, HELD_BYTES / bytes, threads) : usual;
      return held.rounds === 1 ? held : usual;
    };
    if (teamsOf(linesOf(shape, axis)[2]).rounds > MOST_ROUNDS || !room.holds(buffers.map(() => length * bytes)))
      return false;
    const least = shape.map((extent, at) => (at === axis ? extent : 1));
    const tiling = new Tiling(how.kernel, shape, tileShapeFor(scope.devices, { shape, buffers, least }));
    const [from, to] = [tiling.cut(x), tiling.cut(y)];
    tiling.forEach((at, extents) => {
      const own = linesOf(extents, axis);
      pass(
        scope,
        { read: { x: from(at), ...others }, write: { y: to(at) } },
        { lines: own, teams: teamsOf(own[2]) },
        reals,
      );
    });
    return true;
  };
}
