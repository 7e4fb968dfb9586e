import { defineKernel, type ExpandScope, type Passes, type TaskBuffer } from "@millrace/runtime";
import { AXIS, axisOf, resultType } from "../toolkit/arguments.js";
import { ALL_TYPES, element, WIDE_TYPES } from "../toolkit/elements.js";
import { entryPoint, shaderPass, THREADS } from "../toolkit/shader-pass.js";
import { acrossFor, dealChunks, type Lines, linesOf, teamsFor } from "../toolkit/teams.js";
import { tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { lines } from "../wgsl/text.js";
import { sumTypes } from "./reduce.js";
import { addReduction, reducePass } from "./reduce-passes.js";

const NAME = "array.scan";
/** An odd number puts the threads' runs into different banks. With this one, f64 fits any device's workgroup memory. */
const ITEMS = 7;
const WANTED_LENGTH = 256;

/**
 * The running sums within each chunk, to which it adds what comes before the chunk: `earlier` has the running sums of
 * the chunks, and `carry` has for each line the sum before its start.
 */
const scanPass = shaderPass<{ readonly lines: Lines; readonly chunk: number }>((spec, writing) => {
  const { types } = writing;
  const teams = teamsFor(spec.chunk, spec.lines[2], ITEMS);
  const { across, size } = teams;
  const items = teams.items | 1;
  const { groups, setUp } = dealChunks(spec.lines, spec.chunk, teams, writing);
  // Neighbouring members move neighbouring elements, but each sums a run of its own.
  const moved = (item: number): string => `member + ${item * size}u`;
  const cell = (k: string): string => `cells[corner + (${k}) * ${across}u]`;
  const owned = (item: number): string => cell(`member * ${items}u + ${item}u`);
  const load = (item: number): string =>
    `${cell(moved(item))} = y_type(${element("x", types.x, `start + min(${moved(item)}, last) * inner`)});`;
  const doubling = (level: number): string => `{
    let lower = runs[local - min(member, ${2 ** level}u) * ${across}u];
    workgroupBarrier();
    if (member >= ${2 ** level}u) { runs[local] += lower; }
    workgroupBarrier();
  }`;
  const wgsl = `
    var<workgroup> cells: array<y_type, ${THREADS * items}>;
    var<workgroup> runs: array<y_type, ${THREADS}>;
    ${entryPoint()} {
      ${setUp}
      let corner = local / ${across * size}u * ${across * size * items}u + local % ${across}u;
      var prior = ${types.carry ? "carry[line]" : "y_type()"};
      ${types.earlier ? "if (chunk > 0u) { prior = earlier[job - inner]; }" : ""}
      ${lines(items, load)}
      workgroupBarrier();
      ${lines(items, (item) => `let sum${item} = ${item > 0 ? `sum${item - 1} + ` : ""}${owned(item)};`)}
      runs[local] = sum${items - 1};
      workgroupBarrier();
      ${lines(Math.log2(size), doubling)}
      var lower = y_type();
      if (member > 0u) { lower = runs[local - ${across}u]; }
      ${lines(items, (item) => `${owned(item)} = prior + (lower + sum${item});`)}
      workgroupBarrier();
      ${lines(items, (item) => `if (isLive && ${moved(item)} <= last) { y[start + (${moved(item)}) * inner] = ${cell(moved(item))}; }`)}
    }`;
  return { name: NAME, wgsl, groups };
});

function addScan(passes: Passes, x: TaskBuffer, y: TaskBuffer, carry: TaskBuffer | undefined, all: Lines): void {
  const [outer, length, inner] = all;
  const chunk = Math.min(length, (THREADS / acrossFor(inner)) * ITEMS);
  let earlier: TaskBuffer | undefined;
  if (chunk < length) {
    const left = [outer, Math.ceil(length / chunk), inner] as const;
    const totals = passes.scratch(y.type, left);
    reducePass(passes, { read: { x }, write: { y: totals } }, { operation: "sum", lines: all, chunk });
    addScan(passes, totals, (earlier = passes.scratch(y.type, left)), carry, left);
  }
  scanPass(passes, { read: { x, earlier, carry }, write: { y } }, { lines: all, chunk });
}

/** Where tiles cut the axis, their totals are scanned first, as the chunks' are within a tile. */
function submitScan(scope: ExpandScope, x: TaskBuffer, y: TaskBuffer, axis: number): void {
  const { shape } = x;
  const along = (extent: number): number[] => shape.map((_, at) => (at === axis ? extent : 1));
  const needs = { shape, buffers: [x, y], scratch: [1], least: along(2), wanted: along(WANTED_LENGTH) };
  const tiling = new Tiling(NAME, shape, tileShapeFor(scope.devices, needs));
  const [from, to] = [tiling.cut(x), tiling.cut(y)];
  let earlier: TaskBuffer | undefined;
  const left = shape.with(axis, tiling.counts[axis] - 1);
  const cutLeft = <Buffer extends TaskBuffer | undefined>(buffer: Buffer): ((at: readonly number[]) => Buffer) =>
    tiling.cut(buffer, left, tiling.tile.with(axis, 1));
  if (left[axis] > 0) {
    const totals = scope.buffer({ name: `totals of ${x.name}`, type: y.type, shape: left });
    const total = cutLeft(totals);
    tiling.forEach((at, extents) => {
      if (at[axis] === left[axis]) return;
      const piece = {
        from: { values: from(at) },
        to: { values: total(at) },
        lines: linesOf(extents, axis),
        first: 0,
        isFinal: false,
      };
      scope.submitPasses(NAME, (passes) => addReduction(passes, { operation: "sum" }, piece));
    });
    earlier = scope.buffer({ name: `running totals of ${x.name}`, type: y.type, shape: left });
    submitScan(scope, totals, earlier, axis);
  }
  const carries = cutLeft(earlier);
  tiling.forEach((at, extents) => {
    const carry = at[axis] > 0 ? carries(at.with(axis, at[axis] - 1)) : undefined;
    scope.submitPasses(NAME, (passes) => addScan(passes, from(at), to(at), carry, linesOf(extents, axis)));
  });
}

/** The running sums along an axis, as NumPy's `cumsum` gives them. */
export const scan = defineKernel({
  name: NAME,
  buffers: { x: { access: "read", type: ALL_TYPES }, y: { access: "write", type: WIDE_TYPES, shape: "computed" } },
  params: { axis: AXIS },
  outputs({ x, y }, { axis }) {
    axisOf(NAME, axis, x);
    return { y: { shape: x.shape, type: resultType(NAME, y, sumTypes(x.type)) } };
  },
  replay: true,
  expand(scope, { x, y }, { axis }): void {
    if (x.length > 0) submitScan(scope, x, y, axisOf(NAME, axis, x));
  },
});
