import type { DeviceInfo, Passes, TaskBuffer } from "@millrace/runtime";
import type { WideType } from "../toolkit/elements.js";
import { type Order, recordWords } from "../toolkit/records.js";
import { type Bindings, THREADS } from "../toolkit/shader-pass.js";
import { lengthLeft, type Piece } from "../toolkit/shorten.js";
import { powerOfTwoFrom } from "../toolkit/teams.js";
import { summariseDevices } from "../device-summary.js";
import { blockPass, mergePass, partsOfMerge, type SortSpec, splitPass } from "./sort-shaders.js";

// A thread has an odd number of records, which puts those of its neighbours into other banks.
const BLOCK_ITEMS = { usual: 9, most: 17 };
const MERGE_ITEMS = 9;
/** If a block keeps no more than this share of its records, sorting those in blocks again beats merging them. */
const SORTED_AGAIN = 1 / 4;

function mostItems(devices: readonly DeviceInfo[], type: WideType): number {
  const { workgroupBytes } = summariseDevices(devices, type === "f64" ? type : "f32");
  const fitting = Math.floor((workgroupBytes / (4 * recordWords(type)) - 1) / (THREADS + 1));
  return Math.min(BLOCK_ITEMS.most, (fitting - 1) | 1);
}

/** Cuts a line into the fewest blocks, all about as long. */
function blocksOf(length: number, most: number): Pick<SortSpec, "span" | "size" | "items"> {
  const even = Math.ceil(length / Math.ceil(length / (THREADS * most)));
  const size = Math.min(THREADS, powerOfTwoFrom(even / Math.min(most, BLOCK_ITEMS.usual)));
  const items = Math.ceil(even / size) | 1;
  return { span: Math.min(length, size * items), size, items };
}

/** For each element of x: the bytes in each of the sort's scratch buffers, at most. */
export function sortScratch(devices: readonly DeviceInfo[], type: WideType, length: number, kept: number): number[] {
  const { span } = blocksOf(length, mostItems(devices, type));
  // A tile may cut a line into blocks of half that length, and leave a short one at its end.
  const bytes = 4 * recordWords(type) * (span === length ? 0 : Math.min(1, (4 * kept) / span));
  return [bytes, bytes, bytes / 8];
}

/** Writes the first `kept` elements of each line in this order, with their indices. */
export function addSort(passes: Passes, order: Order, kept: number, { from, to, lines, first }: Piece): void {
  const type = from.values.type as WideType;
  const sort = { type, order, lines, kept, first };
  const most = mostItems(passes.devices, type);
  const [outer, , inner] = lines;
  // The passes write to these two in turn. No pass leaves more than the one before it did.
  const stores: TaskBuffer[] = [];
  let records: TaskBuffer | undefined;
  let [length, run] = [lines[1], 0];
  for (let pass = 0; ; pass++) {
    const merges = pass > 0 && (run > SORTED_AGAIN * THREADS * most || run < kept);
    const shape = merges
      ? { span: 2 * run, size: THREADS, items: Math.min(most, MERGE_ITEMS) }
      : blocksOf(length, most);
    const spec = { ...sort, length, ...shape };
    const left = lengthLeft(length, spec.span, kept);
    const isLast = spec.span >= length;

    const { pairs, parts } = partsOfMerge(spec);
    const splits = merges ? passes.scratch("u32", [pairs, parts + 1]) : undefined;
    if (splits) splitPass(passes, { read: { records }, write: { splits } }, spec);
    const x = pass === 0 || isLast ? from.values : undefined;
    const runs = isLast
      ? undefined
      : (stores[pass % 2] ??= passes.scratch("u32", [outer * inner * left, recordWords(type)]));
    const bindings: Bindings = isLast
      ? { read: { x, records, splits, origins: from.indices }, write: { y: to.values, indices: to.indices } }
      : { read: { x, records, splits }, readwrite: { runs } };
    (merges ? mergePass : blockPass)(passes, bindings, spec);
    if (isLast) return;
    [records, length, run] = [runs, left, Math.min(spec.span, kept)];
  }
}
