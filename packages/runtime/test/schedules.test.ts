import { BoxIndex } from "@millrace/base";
import { DataHandle, Replica, Residency } from "@millrace/memory";
import { Graph } from "@millrace/scheduler";
import { describe, expect, onTestFinished, test } from "vitest";
import { CommuteLocks } from "../../scheduler/src/groups/commute-locks.js";
import { Runaways } from "../../scheduler/src/recovery/runaways.js";
import { View } from "../../scheduler/src/tiles/tiling.js";
import { FileUses } from "../src/api/file-uses.js";
import { WaitGroup } from "../src/api/wait-group.js";
import { simulateSchedule } from "./schedules/simulate-schedule.js";
import { TOPOLOGIES } from "./schedules/topologies.js";

// `SEED=123 SCHEDULES=1 npx vitest run schedules` replays one on each topology; `SCHEDULES=100000` is the long set.
const FIRST_SEED = Number(process.env.SEED ?? 0);
const SCHEDULES = Number(process.env.SCHEDULES ?? 600);

/** The transfers that each kind of topology must be seen to make. */
const CROSSINGS = {
  "one host": ["gpu0 to host", "gpu0 to disk", "disk to gpu0"],
  "a direct GPU link": ["gpu0 to gpu1", "gpu1 to gpu0"],
  "two hosts": ["host to far host", "far host to host", "far host to far disk", "far disk to host", "gpu0 to far host"],
  agents: ["a/host to b/host", "a/disk to b/host", "b/host to host", "disk to a/host", "a/gpu0 to a/host"],
};

async function simulateSeeds(kind, first, count, inspect = (_run) => {}) {
  for (let seed = first; seed < first + count; seed++) {
    try {
      await inspect(await simulateSchedule(seed, kind));
    } catch (cause) {
      throw new Error(`replay with SEED=${seed} SCHEDULES=1: ${cause.message}`, { cause });
    }
  }
}

/** What has happened in any schedule so far. */
const seen = new Set();
const isFullRun = SCHEDULES >= 600;
const TITLE = `with %s, ${SCHEDULES} schedules with faults end with no hang, leak or wrong value`;

test.for(Object.keys(TOPOLOGIES))(TITLE, { timeout: 0 }, async (kind) => {
  const crossed = new Set();
  await simulateSeeds(kind, FIRST_SEED, SCHEDULES, async ({ core, machine, graph, player }) => {
    const { devices, lifecycle } = core;
    for (const operation of graph.operations.filter(({ type }) => type === "save" || type === "read")) {
      const { error } = await player.results.get(operation);
      if (operation.type === "save") seen.add(error ? "a failed save" : "a save over an input");
      if (error?.code === "FILE_INVALID") seen.add("a replaced file");
    }
    for (const lent of player.returned) seen.add(typeof lent === "string" ? "a reused file" : "a reused array");
    for (const work of machine.halos) seen.add(work);
    if (machine.injected.has("TIMEOUT")) seen.add("a runaway kernel");
    for (const crossing of machine.crossed) crossed.add(crossing);
    for (const isWhole of machine.relayed) seen.add(isWhole ? "a relay" : "a relay cut off");
    for (const [outcome, count] of Object.entries(lifecycle.counts)) if (count > 0) seen.add(outcome);
    if (machine.injected.has("an agent that was gone")) seen.add("an agent that left");
    for (const { id, lost, hasLeft, agent, counters, space } of devices) {
      if (lost && !hasLeft) seen.add(agent ? "a lost agent" : "a lost GPU");
      if (id.startsWith("late") && counters.tasks > 0) seen.add("an agent that joined");
      if (space.budget < space.fullBudget) seen.add("a refused allocation");
      if (space.counters.spilled > 0) seen.add(`a spill from ${space.traits.isAddressable ? "host" : "gpu"}`);
      if (space.counters.recomputed > 0) seen.add("a recomputation");
    }
  });
  expect([...crossed]).toEqual(expect.arrayContaining(isFullRun ? CROSSINGS[kind] : []));
});

test.runIf(isFullRun)("between them, those schedules met every hazard", () => {
  const outcomes = ["done", "failed", "skipped", "cancelled"];
  const hazards = ["a lost GPU", "a refused allocation", "a spill from gpu", "a spill from host", "a recomputation"];
  const relays = ["a relay", "a relay cut off"];
  const loans = ["a save over an input", "a failed save", "a replaced file", "a reused file", "a reused array"];
  const halos = ["a halo copied on a GPU", "a border that travelled alone"];
  const agents = ["a lost agent", "an agent that left", "an agent that joined"];
  const expected = [...outcomes, ...hazards, ...agents, ...relays, ...loans, ...halos, "a runaway kernel"];
  expect([...seen]).toEqual(expect.arrayContaining(expected));
});

test("a member of a group does not start on a partial that a runaway kernel is writing", async () => {
  const { machine } = await simulateSchedule(7636, "one host");
  expect(machine.injected).toContain("TIMEOUT");
});

test("a lost root is not blamed on the failure of one of its tiles", async () => {
  const { machine } = await simulateSchedule(8790, "agents");
  expect(machine.injected).toContain("DEVICE_LOST");
});

/** Replaces a method with one that is given the original. */
function plant(type, method, bug) {
  const original = type.prototype[method];
  // A spy would keep the arguments of every call, and with them every schedule.
  type.prototype[method] = function (...args) {
    return bug(() => original.apply(this, args), this, ...args);
  };
  onTestFinished(() => void (type.prototype[method] = original));
}

describe("the simulation catches a planted bug", () => {
  const onlyReads = (task, other) =>
    task.operands.every((each, slot) => !other.operands.includes(each) || !task.writes(slot));

  test.for([
    [
      "a writer does not wait for readers",
      Graph,
      "addEdge",
      (go, _, from, to) => (from && onlyReads(from, to)) || go(),
      /wrong values|changed while|leaked|an idle tile/,
    ],
    [
      "an old replica stays valid",
      Replica,
      "invalidate",
      (go, { space, handle }) => (!space.traits.isStrided && !handle.disposed && space.room > 9999) || go(),
      /wrong values|leaked|an unloaded tile has no replica/,
    ],
    [
      "a block is never unpinned",
      Replica,
      "unpin",
      (go, { space }) => space.traits.isFiles || go(),
      /pins are its users/,
    ],
    [
      "a failure poisons nothing",
      DataHandle,
      "poisonPart",
      () => {},
      /poisoned value|wrong values|a version that may yet be read/,
    ],
    ["commute tasks take no lock", CommuteLocks, "lock", () => {}, /changed while|wrong values/],
    ["a finished task still counts as in flight", Graph, "leftLane", () => {}, /overestimates/],
    [
      "a neighbouring tiling is overlooked",
      BoxIndex,
      "overlapping",
      (go) => go().slice(1),
      /a dirty view overlaps no loaded one/,
    ],
    [
      "a tile's step is not waited for",
      View,
      "noteStep",
      (go, view) => (go(), view.hideStep()),
      /wrong values|leaked|changed while|returned/,
    ],
    [
      "views of different shapes are taken to be apart",
      DataHandle,
      "meets",
      (go, one, other) => one.isBox && other.isBox && go(),
      /wrong values|changed while|leaked/,
    ],
    ["a scope does not wait for its loans", WaitGroup, "whenSettled", async () => {}, /returned array or file/],
    ["a save overlooks the file's buffers", FileUses, "readersOf", () => [], /saved over|injected/],
    ["a detached buffer takes no copy", Residency, "detach", () => "done", /saved over|injected/],
    ["a runaway kernel's memory is written", Runaways, "inTheWayOf", () => {}, /wrong values|changed while|never ends/],
    ["a gathered tile stays dirty", View, "noteRetired", (go, view) => (go(), (view.dirty = true)), /dirty view/],
    ["a disposed buffer is kept", Graph, "dispose", () => {}, /leaked|a version that may yet be read/],
  ])("%s", async ([, type, method, bug, symptom]) => {
    plant(type, method, bug);
    await expect(simulateSeeds("one host", 0, 1000)).rejects.toThrow(symptom);
  });
});
