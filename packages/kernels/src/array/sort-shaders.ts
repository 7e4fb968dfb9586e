// A merge sort of records. A team sorts a block in workgroup memory, and later passes merge the sorted runs in pairs. Each
// pass keeps only the first `kept` records of a run, which is how the same shaders find the top few.
import type { WideType } from "../toolkit/elements.js";
import { type Order, recordDeclarations } from "../toolkit/records.js";
import { entryPoint, shaderPass, viewedAs, type Writing } from "../toolkit/shader-pass.js";
import { lengthLeft } from "../toolkit/shorten.js";
import { dealChunks, type Lines, threadsOf } from "../toolkit/teams.js";
import { lines, times } from "../wgsl/text.js";

const FEWEST_THREADS = 128;

/** What all the passes of one sort share. */
export interface Sort {
  readonly type: WideType;
  readonly order: Order;
  /** Those of `x`. */
  readonly lines: Lines;
  readonly kept: number;
  /** The index of each line's first element. */
  readonly first: number;
}

export interface SortSpec extends Sort {
  /** The length of the lines that the pass reads. */
  readonly length: number;
  /** How many records of a line it turns into one run: a block, or two runs. */
  readonly span: number;
  /** A team of `size` threads holds `items` records each. */
  readonly size: number;
  readonly items: number;
}

/** Declares the buffers of records, and `store(line, k, record)`, which gives values and indices in the last pass. */
function frame(spec: SortSpec, writing: Writing): string {
  const { types, given } = writing;
  const [, length, inner] = spec.lines;
  const left = given(lengthLeft(spec.length, spec.span, spec.kept));
  const index = types.origins ? "origins[source]" : `${given(spec.first)} + record.x`;
  const finish = (): string => `
    let inner = ${given(inner)};
    let source = (line / inner * ${given(length)} + record.x) * inner + line % inner;
    let at = (line / inner * ${left} + k) * inner + line % inner;
    var value = valueOf(record);
    if (isAmbiguous(record)) { value = x[source]; }
    y[at] = value;
    ${types.indices ? `indices[at] = indices_type(${index});` : ""}`;
  return `${recordDeclarations(spec.type, spec.order)}
    ${viewedAs("Record", writing, ["records", "runs"])}
    fn store(line: u32, k: u32, record: Record) { ${types.y ? finish() : `runs[line * ${left} + k] = record;`} }`;
}

/** Declares `NAME(a, aCount, b, bCount, count)`: how many of the first `count` records of two merged runs are of `a`. */
function mergePath(name: string, array: string): string {
  return `
    fn ${name}(a: u32, aCount: u32, b: u32, bCount: u32, count: u32) -> u32 {
      var low = count - min(count, bCount);
      var high = min(count, aCount);
      while (low < high) {
        let middle = low + (high - low) / 2u;
        let isBeyond = isLess(${array}[b + count - 1u - middle], ${array}[a + middle]);
        high = select(high, middle, isBeyond);
        low = select(middle + 1u, low, isBeyond);
      }
      return low;
    }`;
}

/** Declares `cells`, each thread's `own` records, and the functions that move them there and that merge runs from there. */
function merging(threads: number, items: number): string {
  const take = (item: number): string => `{
    let takesB = j < b + bCount && (i >= a + aCount || isLess(ofB, ofA));
    own${item} = select(ofA, ofB, takesB);
    i += u32(!takesB);
    j += u32(takesB);
    let next = cells[select(i, j, takesB)];
    ofA = select(next, ofA, takesB);
    ofB = select(ofB, next, takesB);
  }`;
  return `
    // A merge looks past the end of its runs, by up to one thread's records.
    var<workgroup> cells: array<Record, ${(threads + 1) * items + 1}>;
    ${lines(items, (item) => `var<private> own${item}: Record;`)}
    ${mergePath("splitCells", "cells")}

    fn publish(local: u32) {
      workgroupBarrier();
      ${lines(items, (item) => `cells[local * ${items}u + ${item}u] = own${item};`)}
      workgroupBarrier();
    }

    // Takes the records that follow the first \`skipped\`. Of equal keys, those of \`a\` come first.
    fn merge(a: u32, aCount: u32, b: u32, bCount: u32, skipped: u32) {
      var i = a + splitCells(a, aCount, b, bCount, skipped);
      var j = b + skipped - (i - a);
      var ofA = cells[i];
      var ofB = cells[j];
      ${lines(items, take)}
    }`;
}

/** Sorts a thread's own records. It swaps only neighbours, which keeps equal keys in order. */
function sortOwn(items: number): string {
  const swap = (at: number): string => `{
    let isWrong = isLess(own${at + 1}, own${at});
    let lower = select(own${at}, own${at + 1}, isWrong);
    own${at + 1} = select(own${at + 1}, own${at}, isWrong);
    own${at} = lower;
  }`;
  return lines(items, (round) => times((items - (round % 2)) >> 1, (pair) => swap(2 * pair + (round % 2))).join(""));
}

/** Sorts each block of the lines of `records`, or of `x` if there are none. */
export const blockPass = shaderPass<SortSpec>((spec, writing) => {
  const { types, given } = writing;
  const { size, items } = spec;
  const [outer, , inner] = spec.lines;
  const teams = { across: 1, size, items, rounds: 1 };
  const threads = threadsOf(teams, FEWEST_THREADS);
  const read: Lines = types.records ? [outer * inner, spec.length, 1] : spec.lines;
  const { groups, setUp } = dealChunks(read, spec.span, teams, writing, threads);
  const load = (item: number): string => `{
    let k = member + ${item * size}u;
    let at = start + min(k, last) * inner;
    cells[corner + k] = select(LAST_RECORD, ${types.records ? "records[at]" : "recordOf(x[at], before + k)"}, k <= last);
  }`;
  const wgsl = `${frame(spec, writing)}
    ${merging(threads, items)}
    ${entryPoint(threads)} {
      ${setUp}
      let corner = (local - member) * ${items}u;
      let kept = ${given(Math.min(spec.kept, spec.span))};
      ${lines(items, load)}
      workgroupBarrier();
      ${lines(items, (item) => `own${item} = cells[local * ${items}u + ${item}u];`)}
      ${sortOwn(items)}
      for (var width = 1u; width < ${size}u; width *= 2u) {
        publish(local);
        let skipped = (member & (2u * width - 1u)) * ${items}u;
        let a = local * ${items}u - skipped;
        let run = width * ${items}u;
        if (skipped < kept) { merge(a, min(run, kept), a + run, min(run, kept), skipped); }
      }
      publish(local);
      let count = select(0u, min(kept, last + 1u), isLive);
      for (var k = member; k < count; k += ${size}u) { store(line, chunk * kept + k, cells[corner + k]); }
    }`;
  return { name: "array.sort.blocks", wgsl, groups };
});

/** A workgroup makes one part of a merged run. */
export function partsOfMerge({ lines: [outer, , inner], length, span, kept, size, items }: SortSpec): {
  readonly pairs: number;
  readonly parts: number;
} {
  return {
    pairs: outer * inner * Math.ceil(length / span),
    parts: Math.ceil(Math.min(span, kept, length) / (size * items)),
  };
}

/** Statements that find the runs of `pair`, and the `count` of records that are kept of them. */
function locatePair({ length, span, kept }: SortSpec, { given }: Writing): string {
  const [pairs, extent, run] = [given(Math.ceil(length / span)), given(length), given(span / 2)];
  return `
    let line = pair / ${pairs};
    let place = pair % ${pairs};
    let rest = ${extent} - place * 2u * ${run};
    let a = (line + 1u) * ${extent} - rest;
    let aCount = min(rest, ${run});
    let bCount = min(rest - aCount, ${run});
    let kept = ${given(Math.min(span, kept))};
    let count = min(aCount + bCount, kept);`;
}

/** Finds, for the start of each part and for the end of the last, how many records of the first run come before it. */
export const splitPass = shaderPass<SortSpec>((spec, writing) => {
  const bounds = writing.given(partsOfMerge(spec).parts + 1);
  const header = `${recordDeclarations(spec.type, spec.order)}
    ${viewedAs("Record", writing, ["records"])}
    ${mergePath("splitRecords", "records")}`;
  const wgsl = `
    let pair = i / ${bounds};
    ${locatePair(spec, writing)}
    splits[i] = splitRecords(a, aCount, a + aCount, bCount, min(i % ${bounds} * ${spec.size * spec.items}u, count));`;
  return { name: "array.sort.splits", each: "splits", header, wgsl };
});

/** Merges the runs of `records` in pairs. */
export const mergePass = shaderPass<SortSpec>((spec, writing) => {
  const { size, items } = spec;
  const { pairs, parts } = partsOfMerge(spec);
  const perPair = writing.given(parts);
  const load = (item: number): string => `{
    let k = min(local + ${item * size}u, max(total, 1u) - 1u);
    cells[local + ${item * size}u] = records[select(select(fromB + k - ofA, fromA + k, k < ofA), a, total == 0u)];
  }`;
  const wgsl = `${frame(spec, writing)}
    ${merging(size, items)}
    ${entryPoint(size)} {
      let pair = group.x / ${perPair};
      ${locatePair(spec, writing)}
      let before = min(group.x % ${perPair} * ${size * items}u, count);
      let total = min(count - before, ${size * items}u);
      let split = splits[group.x + pair];
      let ofA = splits[group.x + pair + 1u] - split;
      let fromA = a + split;
      let fromB = a + aCount + before - split;
      ${lines(items, load)}
      workgroupBarrier();
      if (local * ${items}u < total) { merge(0u, ofA, ofA, total - ofA, local * ${items}u); }
      publish(local);
      for (var k = local; k < total; k += ${size}u) { store(line, place * kept + before + k, cells[k]); }
    }`;
  return { name: "array.sort.merge", wgsl, groups: pairs * parts };
});
