import { fail } from "node:assert/strict";
import { loanOf, viewOf } from "@millrace/scheduler";
import { DORMANT, OFFERED } from "../../../scheduler/src/graph/task-state.js";

/** These run millions of times, and under the test runner each use of an import goes through a proxy. */
const assert = (isTrue, invariant) => isTrue || fail(invariant);
const assertEqual = (actual, expected, invariant) =>
  actual === expected || fail(`${invariant}: ${actual} is not ${expected}`);

const increment = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);

/**
 * What must hold after every event. `machine` is the FaultyMachine that drives the core, `returned` has the arrays
 * and files that the program has been told it has back, and `operands` has all that tasks have ever named.
 */
export function checkInvariants(core, machine, returned, operands) {
  for (const touched of machine.touched()) assert(!returned.has(touched), "a returned array or file is left alone");
  const tasks = core.graph.tasks.toArray();
  checkGraph(core, tasks);
  checkLoans(tasks, returned);
  checkMemory(core, tasks, machine);
  checkVersions(operands);
  checkViews(operands);
  for (const { device, lanes } of core.queues) {
    const { id, prefetches } = device;
    const jobs = tasks.filter(({ job }) => job?.isLaunched && job.device.id === id).map(({ job }) => job);
    assertEqual(
      jobs.length,
      lanes.reduce((count, lane) => count + lane.jobs.length, 0),
      `${id} knows its jobs`,
    );
    if (prefetches) assert(lanes[0].slots <= machine.window, `${id} keeps to its window`);
    for (const lane of lanes) {
      assertEqual(lane.slots > 0, lane.jobs.length > 0, `${id} holds a slot exactly while it has tasks in flight`);
    }
  }
}

function checkGraph(core, tasks) {
  const predecessors = new Map();
  const ahead = new Map();
  for (const task of tasks) {
    for (const successor of task.successors) {
      increment(predecessors, successor);
      if (task.job?.isLaunched && task.job.lane === successor.lane) increment(ahead, successor);
    }
  }
  for (const task of tasks) {
    assertEqual(task.predecessorsLeft, predecessors.get(task) ?? 0, "a task counts its unretired predecessors");
    assert(task.predecessorsOnLane <= (ahead.get(task) ?? 0), "a task never overestimates its predecessors in flight");
  }
  assertEqual(core.graph.tasks.count, tasks.length, "the graph counts its tasks");
  assertEqual(
    core.graph.dormant,
    tasks.filter(({ state }) => state === DORMANT).length,
    "the graph counts its dormant tasks",
  );
  assertEqual(
    core.placement.offered,
    tasks.filter(({ state }) => state === OFFERED).length,
    "the offered tasks are counted",
  );
}

/** A dormant recomputation is the one that could otherwise lie in wait with such an input. */
function checkLoans(tasks, returned) {
  for (const { operands, work, outcome } of tasks) {
    for (const operand of work.kernel && outcome === undefined ? operands : []) {
      const { array, file } = loanOf(operand) ?? {};
      const lent = array?.buffer ?? (file?.file ?? file)?.path;
      assert(!returned.has(lent), "no pending kernel needs a returned array or file");
    }
  }
}

const isIdle = ({ uses, unlistedUses }) => uses.count + unlistedUses === 0;

function checkVersions(operands) {
  for (const operand of operands) {
    if ((operand.root ?? operand).disposed) operands.delete(operand);
    else if (isIdle(operand)) assert(operand.hasValue || operand.poison, "a version that may yet be read is somewhere");
  }
}

function checkViews(operands) {
  const views = [...operands].flatMap((operand) => viewOf(operand) ?? []);
  const loaded = views.filter((view) => view.loaded);
  for (const view of views) {
    const { operand, dirty } = view;
    assert(view.loaded || !dirty, "a dirty view is loaded");
    for (const other of dirty ? loaded : []) {
      const isApart = other === view || other.index !== view.index || !operand.meets(other.operand);
      assert(isApart, "a dirty view overlaps no loaded one");
    }
    if (!operand.root || !isIdle(operand)) continue;
    // A gather that fails poisons the root, and leaves the tile as it was.
    assert(
      dirty || operand.isInRoot || operand.poison || operand.root.poison,
      "an idle tile that is not dirty has its value in its root",
    );
    assert(view.loaded || !operand.replicas.some((each) => each?.state === "valid"), "an unloaded tile has no replica");
  }
}

function checkMemory(core, tasks, machine) {
  const pins = new Map();
  for (const { job } of tasks) for (const replica of job?.replicas ?? []) increment(pins, replica);
  for (const { transfer } of machine.transfers) {
    for (const { replica } of [transfer.source, transfer.target]) if (replica) increment(pins, replica);
  }
  for (const replica of pins.keys()) {
    assert(replica.borrowed || replica.space.allocations.has(replica), "a block that is in use has not been freed");
  }
  for (const space of core.residency.topology.spaces) {
    let [inUse, pinned] = [0, 0];
    for (const replica of space.allocations) {
      assertEqual(replica.pins, pins.get(replica) ?? 0, "a replica's pins are its users");
      assertEqual(replica.handle.replicas[space.index], replica, "a handle knows its replicas");
      assert(replica.state === "valid" || replica.pins > 0, "a replica that is of no use is freed");
      inUse += replica.size;
      if (replica.pins > 0) pinned += replica.size;
    }
    assert(space.inUse === inUse && space.pinned === pinned, `${space.id} keeps its accounts`);
    assert(space.counters.peak <= space.fullBudget, `${space.id} keeps to its budget`);
  }
}

/** What must hold once every buffer has been disposed and the machine is quiet. */
export function checkNothingIsLeft(core) {
  assertEqual(core.graph.tasks.count, 0, "every task has retired");
  for (const space of core.residency.topology.spaces)
    assert(space.inUse === 0 && space.leaving === 0, `${space.id} has leaked`);
}
