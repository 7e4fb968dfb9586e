// Runs the threads of a block, which are generators. Each warp goes as far as it can before the next starts, so a missing
// barrier shows.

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

/** Runs until every lane has exited or is at a barrier, and returns the barriers. */
function runWarp(lanes) {
  let requests = lanes.map((lane) => lane.next().value);
  for (;;) {
    const waiting = requests.filter((request) => request && request.mode !== "barrier");
    if (waiting.length === 0) return requests.filter(Boolean);
    if (requests.some((request, lane) => request?.mask !== undefined && !isNamed(request.mask, lane))) {
      throw new Error("A lane is missing from its own .sync mask.");
    }
    const mask = waiting.find((request) => isComplete(requests, request))?.mask;
    if (mask === undefined) {
      throw new Error(`The .sync mask 0x${(waiting[0].mask >>> 0).toString(16)} names a lane that never comes.`);
    }
    requests = requests.map((request, i, all) => (isNamed(mask, i) ? lanes[i].next(answer(all, i)).value : request));
  }
}

export function runBlock(threads) {
  const warps = [];
  for (let first = 0; first < threads.length; first += WARP_SIZE) warps.push(threads.slice(first, first + WARP_SIZE));
  for (;;) {
    const barriers = warps.flatMap(runWarp);
    if (barriers.length === 0) return;
    if (barriers.some(({ at }) => at !== barriers[0].at)) throw new Error("Threads wait at different barriers.");
  }
}
