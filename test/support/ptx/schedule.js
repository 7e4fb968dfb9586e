// Runs the threads of a block, which are generators. Each warp goes as far as it can before the next starts, so a missing
// barrier shows.
import { MATRIX_PRODUCTS } from "./tensor-cores.js";

export const WARP_SIZE = 32;
/** What a shuffle gives from a lane that takes no part. */
const ARBITRARY = 0x7badbad;

function isNamed(mask, lane) {
  return ((mask >> lane) & 1) === 1;
}

function sourceLane(mode, lane, b, c) {
  const [step, segment] = [b & 31, (c >> 8) & 31];
  const bound = (lane & segment) | (c & 31 & ~segment);
  if (mode === "up") return lane - step >= bound ? lane - step : lane;
  const source = mode === "down" ? lane + step : mode === "bfly" ? lane ^ step : (lane & segment) | (step & ~segment);
  return source <= bound ? source : lane;
}

/** What the instruction gives to one lane. */
function answer(requests, lane) {
  const { mode, mask, operands } = requests[lane];
  if (mode === "ballot") {
    return requests.reduce((bits, request, i) => (isNamed(mask, i) && request.operands[0] ? bits | (1 << i) : bits), 0);
  }
  const source = sourceLane(mode, lane, operands[1], operands[2]);
  return isNamed(mask, source) ? requests[source].operands[0] : ARBITRARY;
}

function isComplete(requests, { at, mask }) {
  for (let lane = 0; lane < WARP_SIZE; lane++) {
    if (isNamed(mask, lane) && (requests[lane]?.at !== at || requests[lane].mask !== mask)) return false;
  }
  return true;
}

/** Runs until every lane has exited or is at a barrier, and returns the barriers. `vote` is the last one's result. */
function runWarp(lanes, vote) {
  let requests = lanes.map((lane) => lane.next(vote).value);
  for (;;) {
    const waiting = requests.filter((request) => request && request.mode !== "barrier");
    if (waiting.length === 0) return requests.filter(Boolean);
    if (requests.some((request, lane) => request?.mask !== undefined && !isNamed(request.mask, lane))) {
      throw new Error("A lane is missing from its own .sync mask.");
    }
    const { mask, mode } = waiting.find((request) => isComplete(requests, request)) ?? {};
    if (mask === undefined) {
      throw new Error(`The .sync mask 0x${(waiting[0].mask >>> 0).toString(16)} names a lane that never comes.`);
    }
    const sums = MATRIX_PRODUCTS[mode]?.(requests);
    requests = requests.map((request, i, all) =>
      isNamed(mask, i) ? lanes[i].next(sums?.[i] ?? answer(all, i)).value : request,
    );
  }
}

export function runBlock(threads) {
  const ready = [];
  for (let first = 0; first < threads.length; first += WARP_SIZE) {
    ready.push({ lanes: threads.slice(first, first + WARP_SIZE) });
  }
  let running = ready.length;
  /** By barrier, the warps that have come to it. */
  const arrivals = new Map();
  while (ready.length > 0) {
    const { lanes, vote } = ready.shift();
    const requests = runWarp(lanes, vote);
    if (requests.length === 0) running--;
    else {
      const [{ id, kind }] = requests;
      arrivals.set(id, [...(arrivals.get(id) ?? []), { lanes, requests }]);
      if (kind === "arrive") ready.unshift({ lanes });
    }
    for (const [id, warps] of arrivals) {
      const all = warps.flatMap((warp) => warp.requests);
      const [{ at, count }] = all;
      if (warps.length < (count === undefined ? running : count / WARP_SIZE)) continue;
      if (all.some((other) => other.count !== count || (count === undefined && other.at !== at))) {
        throw new Error("Threads wait at different barriers.");
      }
      arrivals.delete(id);
      const waiting = warps.filter((warp) => warp.requests[0].kind === "sync");
      ready.push(...waiting.map((warp) => ({ lanes: warp.lanes, vote: all.some((request) => request.vote) })));
    }
  }
  if (arrivals.size > 0) throw new Error("Threads wait at different barriers, or at one that too few reach.");
}
