import type { Passes } from "@millrace/runtime";
import { element, widened } from "../toolkit/elements.js";
import { recordDeclarations } from "../toolkit/records.js";
import { entryPoint, shaderPass, THREADS, type Writing } from "../toolkit/shader-pass.js";
import type { Piece } from "../toolkit/shorten.js";
import { acrossFor, dealChunks, type Lines, pairwise, type Teams, teamsFor, teamTotal } from "../toolkit/teams.js";
import { lines, times } from "../wgsl/text.js";

export type Operation = "sum" | "min" | "max";

const ITEMS = 16;
/** A thread adds its rounds one after another, so their number bounds how far a sum is from pairwise. */
const MOST_ROUNDS = 16;
/** A line that is cut has chunks of this many rounds. Small workgroups leave a GPU less idle as the last ones end. */
const ROUNDS_IN_CHUNK = 4;
/** With this many workgroups, cutting their lines would gain nothing. */
const ENOUGH_GROUPS = 4096;

export interface Reduction {
  readonly operation: Operation;
  /** What a sum is divided by. */
  readonly divisor?: number;
  /** Declares `term(value, base)`, which is summed in place of each value if the lines have bases. */
  readonly term?: string | undefined;
}

interface Spec extends Reduction {
  readonly lines: Lines;
  readonly chunk: number;
  /** The index of each line's first element. */
  readonly first?: number;
}

interface Parts {
  readonly declarations: string;
  /** Declares `own`, in which a thread combines its elements. */
  readonly begin: string;
  /** Takes in `v0`, `v1` and so on, which are the elements `k0`, `k1`, …, or the chunk's last where those are beyond it. */
  readonly add: string;
  readonly store: string;
}

function summing({ divisor = 1, term }: Spec, teams: Teams, { types }: Writing): Parts {
  const termOf = (value: string): string => (types.bases ? `term(${value}, base)` : `y_type(${value})`);
  const terms = times(teams.items, (item) => `select(y_type(), ${termOf(`v${item}`)}, k${item} <= last)`);
  return {
    declarations: `${types.bases ? term : ""} ${teamTotal("total", "y_type", "a + b", teams)}`,
    begin: `var own = y_type(); ${types.bases ? "let base = bases[line];" : ""}`,
    add: `own += ${pairwise(terms)};`,
    store: `y[job] = result${divisor === 1 ? "" : " / params.divisor"};`,
  };
}

/** The first of the extreme elements wins, and a NaN beats any other. */
function choosing({ operation, first = 0 }: Spec, teams: Teams, { types, given }: Writing): Parts {
  const order = { descending: operation === "max", nanFirst: true };
  const index = types.origins ? "origins[start + result.x * inner]" : `${given(first)} + before + result.x`;
  return {
    declarations: `${recordDeclarations(widened(types.x), order)}
      ${teamTotal("total", "Record", "select(a, b, isLess(b, a) || (!isLess(a, b) && b.x < a.x))", teams)}`,
    // If every key is the last, this index stands.
    begin: "var own = LAST_RECORD; own.x = min(member, last);",
    add: lines(
      teams.items,
      (item) => `{ let next = recordOf(v${item}, min(k${item}, last)); own = select(own, next, isLess(next, own)); }`,
    ),
    store: `${types.y ? `y[job] = ${element("x", types.x, "start + result.x * inner")};` : ""}
      ${types.indices ? `indices[job] = indices_type(${index});` : ""}`,
  };
}

/** Reduces each chunk of each line of `x` to one element of `y`, or of `indices`, or of both. */
export const reducePass = shaderPass<Spec>((spec, writing) => {
  const { types, given } = writing;
  const teams = teamsFor(spec.chunk, spec.lines[2], ITEMS);
  const { size, items, rounds } = teams;
  const { groups, setUp } = dealChunks(spec.lines, spec.chunk, teams, writing);
  const parts = (spec.operation === "sum" ? summing : choosing)(spec, teams, writing);
  const load = (item: number): string => `
    let k${item} = member + turn * ${items * size}u + ${item * size}u;
    let v${item} = ${element("x", types.x, `start + min(k${item}, last) * inner`)};`;
  const wgsl = `${parts.declarations}
    ${entryPoint()} {
      ${setUp}
      ${parts.begin}
      for (var turn = 0u; turn < ${given(rounds)}; turn++) {
        ${lines(items, load)}
        ${parts.add}
      }
      let result = total(own, local);
      if (isLive && member == 0u) { ${parts.store} }
    }`;
  return { name: `array.reduce.${spec.operation}`, wgsl, groups, real: types.y === "f64" ? "f64" : "f32" };
});

function chunkOf([outer, length, inner]: Lines): number {
  const across = acrossFor(inner);
  const round = (THREADS / across) * ITEMS;
  const rounds = (outer * inner) / across >= ENOUGH_GROUPS ? MOST_ROUNDS : ROUNDS_IN_CHUNK;
  if (length <= rounds * round) return length;
  const chunks = Math.ceil(length / (ROUNDS_IN_CHUNK * round));
  return Math.ceil(length / chunks / round) * round;
}

/** Reduces whole lines. Each pass leaves one element for each chunk, until a line is one chunk. */
export function addReduction(passes: Passes, how: Reduction, piece: Piece): void {
  const { operation, term, divisor = 1 } = how;
  const { from, to, first } = piece;
  const [outer, length, inner] = piece.lines;
  const chunk = chunkOf(piece.lines);
  const read = { x: from.values, origins: from.indices, bases: from.bases };
  const spec = { operation, term, lines: piece.lines, chunk, first };
  if (chunk === length) {
    const reals = divisor === 1 ? undefined : { divisor };
    return reducePass(passes, { read, write: { y: to.values, indices: to.indices } }, { ...spec, divisor }, reals);
  }
  const left = [outer, Math.ceil(length / chunk), inner] as const;
  const values = passes.scratch(to.values?.type ?? widened(from.values.type), left);
  const indices = to.indices && passes.scratch("u32", left);
  reducePass(passes, { read, write: { y: values, indices } }, spec);
  addReduction(passes, how, { ...piece, from: { values, indices }, lines: left });
}
