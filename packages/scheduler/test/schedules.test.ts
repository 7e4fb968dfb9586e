import { Datum, Space } from "@millrace/memory";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Graph } from "../dist/core/graph.js";
import { Lifecycle } from "../dist/core/lifecycle.js";
import { Tiling } from "../dist/core/views.js";
import { simulateSchedule } from "./schedules/simulate-schedule.js";

// `SEED=123 SCHEDULES=1 npx vitest run schedules` replays one; `SCHEDULES=100000` is the long set.
const FIRST_SEED = Number(process.env.SEED ?? 0);
const SCHEDULES = Number(process.env.SCHEDULES ?? 1500);

async function simulateSeeds(first, count, inspect = (_core) => {}) {
  for (let seed = first; seed < first + count; seed++) {
    try {
      inspect(await simulateSchedule(seed));
    } catch (cause) {
      throw new Error(`replay with SEED=${seed} SCHEDULES=1: ${cause.message}`, { cause });
    }
  }
}

test(`${SCHEDULES} schedules with faults end with no hang, leak or wrong value`, { timeout: 0 }, async () => {
  const seen = new Set();
  await simulateSeeds(FIRST_SEED, SCHEDULES, ({ devices, lifecycle, machine }) => {
    for (const isWhole of machine.relayed) seen.add(isWhole ? "a relay" : "a relay cut off");
    for (const [outcome, count] of Object.entries(lifecycle.counts)) if (count > 0) seen.add(outcome);
    for (const { lost, space } of devices) {
      if (lost) seen.add("a lost GPU");
      if (space.budget < space.fullBudget) seen.add("a refused allocation");
      if (space.counters.spilled > 0) seen.add(`a spill from ${space.kind}`);
      if (space.counters.recomputed > 0) seen.add("a recomputation");
    }
  });
  const outcomes = ["done", "failed", "skipped", "cancelled"];
  const hazards = ["a lost GPU", "a refused allocation", "a spill from gpu", "a spill from host", "a recomputation"];
  const relays = ["a relay", "a relay cut off"];
  expect([...seen]).toEqual(expect.arrayContaining(SCHEDULES >= 1000 ? [...outcomes, ...hazards, ...relays] : []));
});

/** Replaces a method with one that is given the original. */
function plant(type, method, bug) {
  const original = type.prototype[method];
  vi.spyOn(type.prototype, method).mockImplementation(function (...args) {
    return bug(() => original.apply(this, args), this, ...args);
  });
}

describe("the simulation catches a planted bug", () => {
  afterEach(() => vi.restoreAllMocks());
  const onlyReads = (task, other) => task.data.every((each, slot) => !other.data.includes(each) || !task.writes(slot));

  test.for([
    [
      "a writer does not wait for readers",
      Graph,
      "link",
      (go, _, from, to) => (from && onlyReads(from, to)) || go(),
      /wrong values|changed while|leaked/,
    ],
    [
      "an old replica stays valid",
      Space,
      "invalidate",
      (go, space, { datum }) => (space.kind === "gpu" && !datum.disposed && space.room > 9999) || go(),
      /wrong values|leaked/,
    ],
    ["a block is never unpinned", Space, "unpin", (go, space) => space.kind === "disk" || go(), /pins are its users/],
    ["a failure poisons nothing", Datum, "spoil", () => {}, /poisoned value|wrong values|no room/],
    ["commute tasks take no lock", Lifecycle, "lock", () => {}, /changed while|wrong values/],
    ["a finished task still counts as in flight", Graph, "landed", () => {}, /overestimates/],
    ["a neighbouring tiling is overlooked", Tiling, "overlapping", (go) => [...go()].slice(1), /wrong values|leaked/],
    ["a disposed buffer is kept", Graph, "dispose", () => {}, /leaked/],
  ])("%s", async ([, type, method, bug, symptom]) => {
    plant(type, method, bug);
    await expect(simulateSeeds(0, 1000)).rejects.toThrow(symptom);
  });
});
