// Softmax and layer normalisation have one form: find where a line's values lie, sum something over them, and rescale.
import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { entryPoint, type Shader, viewedAs, type Writing } from "../toolkit/shader-pass.js";
import { dealChunks, type Lines, pairwise, type Teams, teamTotal, threadsOf } from "../toolkit/teams.js";
import { lines, times } from "../wgsl/text.js";
import { inputSlot } from "./elementwise.js";

/** WGSL for each stage. It may use `Real`, the line's length `count`, and whatever an earlier stage has declared. */
export interface Normalisation {
  readonly kernel: string;
  readonly header: string;
  readonly begin: string;
  /** What is kept of `value`, an element of x, in a line that starts with `first`. */
  readonly kept: string;
  /** A first reduction, which gives `survey`. Its `term` is of a kept `v`, which is a repeat unless `isWithin`. */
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
  /** The names of other inputs, each as long as a line, whose elements `result` may use. */
  readonly others: readonly string[];
  readonly result: string;
}

export interface NormaliseSpec {
  /** They count vectors of `width` elements, and so do the teams' items. */
  readonly lines: Lines;
  readonly width: 1 | 4;
  readonly teams: Teams;
}

/** With one round, a thread keeps its elements in registers. With more, it reads them again for each stage. */
export function normaliseShader(how: Normalisation, spec: NormaliseSpec, writing: Writing): Shader {
  const { teams, width } = spec;
  const { size, items, rounds } = teams;
  const real = writing.types.x as Float;
  const { groups, setUp } = dealChunks(spec.lines, spec.lines[1], teams, writing);
  const [turns, apart] = [writing.given(rounds), rounds > 1 ? writing.given(rounds * size) : `${size}u`];
  const part = (vector: string, at: number): string => (width > 1 ? `${vector}[${at}]` : vector);
  const eachValue = (write: (v: string, item: number, at: number) => string): string =>
    lines(items * width, (n) => write(`v${n}`, Math.floor(n / width), n % width));

  // The rounds take turns within each item, so only the last item can be beyond the line.
  const wanted = (item: number): string => `(member + turn * ${size}u + ${item}u * ${apart})`;
  const isWithin = (item: number): string => (item < items - 1 ? "true" : `${wanted(item)} <= last`);
  const place = (item: number): string => (item < items - 1 ? wanted(item) : `min(${wanted(item)}, last)`);
  const load = `${lines(items, (item) => `let x${item} = x[start + ${place(item)} * inner];`)}
    ${eachValue((v, item, at) => `var ${v} = kept(${part(`x${item}`, at)}, first);`)}`;
  const change = eachValue((v) => `{ let v = ${v}; ${v} = ${how.changed}; }`);
  const eachRound = (reload: string, body: string): string =>
    rounds > 1 ? `for (var turn = 0u; turn < ${turns}; turn++) { ${reload} ${body} }` : `{ ${body} }`;
  const reduction = (name: string, type: string, reload: string, term: string): string => {
    const terms = eachValue(
      (v, item) => `var of_${v}: ${type}; { let v = ${v}; let isWithin = ${isWithin(item)}; of_${v} = ${term}; }`,
    );
    const all = pairwise(
      times(items * width, (n) => `of_v${n}`),
      (a, b) => `${name}_of(${a}, ${b})`,
    );
    return `var ${name}_own: ${type};
      ${eachRound(reload, `${terms} let all = ${all}; ${name}_own = select(${name}_of(${name}_own, all), all, turn == 0u);`)}`;
  };
  const store = (item: number): string => {
    const result = (at: number): string => `{
      let v = v${item * width + at};
      ${how.others.map((name) => `let ${name} = ${part(`${name}_vector`, at)};`).join(" ")}
      ${part("results", at)} = ${how.result};
    }`;
    return `{
      ${how.others.map((name) => `let ${name}_vector = ${inputSlot(name)}[${place(item)}];`).join(" ")}
      var results: Vector;
      ${lines(width, result)}
      if (isLive && ${isWithin(item)}) { y[start + ${place(item)} * inner] = results; }
    }`;
  };
  const wgsl = `${realDeclarations(real)}
    alias Vector = ${width > 1 ? `vec${width}<Real>` : "Real"};
    ${viewedAs("Vector", writing, Object.keys(writing.types))}
    ${how.header}
    fn kept(value: Real, first: Real) -> Real { return ${how.kept}; }
    ${teamTotal("surveyed", how.survey.type, how.survey.combined, teams)}
    ${teamTotal("summed", "Real", "a + b", teams)}
    ${entryPoint(threadsOf(teams))} {
      ${setUp}
      let count = extent * ${width}u;
      // In a line of one element some drivers simplify x - x to 0, which loses a NaN. They cannot see that this is 1.
      let one = Real(min(params.groups, 1u));
      let first = one * ${part("x[start]", 0)};
      ${how.begin}
      ${rounds > 1 ? "" : `const turn = 0u; ${load}`}
      ${reduction("surveyed", how.survey.type, load, how.survey.term)}
      let survey = one * surveyed(surveyed_own, local);
      ${how.survey.afterwards}
      ${rounds > 1 ? "" : change}
      ${reduction("summed", "Real", load + change, `select(0, ${how.summed}, isWithin)`)}
      let sum = summed(summed_own, local);
      ${how.afterSum}
      ${eachRound(load + change, lines(items, store))}
    }`;
  return { name: how.kernel, wgsl, groups, real };
}
