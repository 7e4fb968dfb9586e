import { defineKernel, type ExpandScope, type TaskBuffer } from "@millrace/runtime";
import { AXIS, axisOf, type Described, FLAG, flagOf, listed, refusal, requireIndexable } from "../toolkit/arguments.js";
import { INDEX_TYPES, WIDE_TYPES, type WideType } from "../toolkit/elements.js";
import { shorten, type Shortening } from "../toolkit/shorten.js";
import { addSort, sortScratch } from "./sort-passes.js";

const [SORT, TOPK] = ["array.sort", "array.topk"];
const VALUES = {
  x: { access: "read", type: WIDE_TYPES },
  y: { access: "write", type: WIDE_TYPES, shape: "computed" },
} as const;
const INDICES = { access: "write", type: INDEX_TYPES, shape: "computed" } as const;

interface Buffers {
  readonly x: TaskBuffer<WideType>;
  readonly y: TaskBuffer;
  readonly indices: TaskBuffer | undefined;
}

/** Puts the first elements of each line into y, as many as that has room for. NaN counts as the largest value. */
function submitSort(
  scope: ExpandScope,
  kernel: string,
  { x, y, indices }: Buffers,
  axis: number,
  descending: boolean,
): void {
  if (y.length === 0) return;
  const kept = y.shape[axis];
  const how: Shortening = {
    kernel,
    axis,
    kept,
    type: x.type,
    scratch: sortScratch(scope.devices, x.type, x.shape[axis], kept),
    addPasses: (passes, piece) => addSort(passes, { descending, nanFirst: descending }, kept, piece),
  };
  shorten(scope, how, x.shape, { values: x }, { values: y, indices });
}

function indexedAxis(kernel: string, axis: number, x: Described): number {
  const found = axisOf(kernel, axis, x);
  requireIndexable(kernel, x.shape[found]);
  return found;
}

/** A stable sort along an axis. `indices` says where each element was; it is made only if `y` is too. */
export const sort = defineKernel({
  name: SORT,
  buffers: { ...VALUES, indices: { ...INDICES, optional: true } },
  params: { descending: FLAG, axis: AXIS },
  outputs({ x, y, indices }, { descending, axis }) {
    flagOf(SORT, "descending", descending);
    indexedAxis(SORT, axis, x);
    const { shape } = x;
    const ofIndices = { shape, type: indices?.type === "u32" ? "u32" : "i32" } as const;
    return { y: { shape, type: x.type as WideType }, indices: y && !indices ? undefined : ofIndices };
  },
  replay: true,
  expand: (scope, buffers, { descending, axis }) =>
    submitSort(scope, SORT, buffers, axisOf(SORT, axis, buffers.x), Boolean(descending)),
});

/** The k largest elements along an axis, or the smallest, the most extreme first. Of equal ones the earlier comes first. */
export const topk = defineKernel({
  name: TOPK,
  buffers: { ...VALUES, indices: INDICES },
  params: { smallest: FLAG, axis: AXIS, k: { type: "json", default: null } },
  outputs({ x, y, indices }, params) {
    flagOf(TOPK, "smallest", params.smallest);
    const axis = indexedAxis(TOPK, params.axis, x);
    const result = y ?? indices;
    const k = params.k ?? (result && (result.shape[axis] ?? result.shape.at(-1) ?? 1));
    if (k === undefined) throw refusal(TOPK, "needs y, or the parameter k, to know how many elements to keep");
    if (typeof k !== "number" || !Number.isInteger(k) || k < 0 || k > x.shape[axis]) {
      const range = `from 0 to ${x.shape[axis]}, since x has shape ${listed(x.shape)}`;
      throw refusal(TOPK, `needs k to be a whole number ${range}, but it is ${JSON.stringify(k)}`);
    }
    const shape = x.shape.with(axis, k);
    return {
      y: { shape, type: x.type as WideType },
      indices: { shape, type: indices?.type === "u32" ? "u32" : "i32" },
    };
  },
  replay: true,
  expand: (scope, buffers, { smallest, axis }) =>
    submitSort(scope, TOPK, buffers, axisOf(TOPK, axis, buffers.x), !smallest),
});
