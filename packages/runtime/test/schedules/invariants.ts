import assert from "node:assert/strict";
import { DORMANT, OFFERED } from "../../src/core/task.js";

const increment = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);

/**
 * What must hold after every event. `machine` is the UnrulyMachine that drives the core, and `returned` has the arrays
 * and files that the program has been told it has back.
 */
export function checkInvariants(core, machine, returned) {
  for (const touched of machine.touched()) assert(!returned.has(touched), "a returned array or file is left alone");
  const tasks = core.graph.tasks.toArray();
  checkGraph(core, tasks);
  checkLoans(tasks, returned);
  checkMemory(core, tasks, machine);
  for (const { id, kind, lanes } of core.devices) {
    const flights = tasks
      .filter(({ flight }) => flight?.isLaunched && flight.device.id === id)
      .map(({ flight }) => flight);
    assert.equal(
      flights.length,
      lanes.reduce((count, lane) => count + lane.flights.length, 0),
      `${id} knows its flights`,
    );
    if (kind === "gpu") assert(lanes[0].launches <= machine.window, `${id} keeps to its window`);
    for (const lane of lanes) {
      assert.equal(
        lane.launches > 0,
        lane.flights.length > 0,
        `${id} holds a slot exactly while it has tasks in flight`,
      );
    }
  }
}

function checkGraph(core, tasks) {
  const predecessors = new Map();
  const ahead = new Map();
  for (const task of tasks) {
    for (const successor of task.successors) {
      increment(predecessors, successor);
      if (task.flight?.isLaunched && task.flight.lane === successor.lane) increment(ahead, successor);
    }
  }
  for (const task of tasks) {
    assert.equal(task.waiting, predecessors.get(task) ?? 0, "a task counts its unretired predecessors");
    assert(task.ahead <= (ahead.get(task) ?? 0), "a task never overestimates its predecessors in flight");
  }
  assert.equal(core.graph.tasks.count, tasks.length);
  assert.equal(core.graph.dormant, tasks.filter(({ state }) => state === DORMANT).length);
  assert.equal(core.placement.offered, tasks.filter(({ state }) => state === OFFERED).length);
}

/** A dormant recomputation is the one that could otherwise lie in wait with such an input. */
function checkLoans(tasks, returned) {
  for (const { data, work, outcome } of tasks) {
    for (const operand of work.kernel && outcome === undefined ? data : []) {
      const { array, file } = (operand.root ?? operand).loan ?? {};
      const lent = array?.buffer ?? (file?.file ?? file)?.path;
      assert(!returned.has(lent), "no pending kernel needs a returned array or file");
    }
  }
}

function checkMemory(core, tasks, machine) {
  const pins = new Map();
  for (const { flight } of tasks) for (const replica of flight?.held ?? []) increment(pins, replica);
  for (const { transfer } of machine.transfers) {
    for (const { replica } of [transfer.source, transfer.target]) if (replica) increment(pins, replica);
  }
  for (const replica of pins.keys()) {
    assert(replica.borrowed || replica.space.replicas.has(replica), "a block that is in use has not been freed");
  }
  for (const space of spacesOf(core)) {
    let [inUse, pinned] = [0, 0];
    for (const replica of space.replicas) {
      assert.equal(replica.pins, pins.get(replica) ?? 0, "a replica's pins are its users");
      assert.equal(replica.datum.replicas[space.index], replica);
      assert(replica.state === "valid" || replica.pins > 0, "a replica that is of no use is freed");
      inUse += replica.size;
      if (replica.pins > 0) pinned += replica.size;
    }
    assert.deepEqual([space.inUse, space.pinned], [inUse, pinned], `${space.id} keeps its accounts`);
    assert(space.counters.peak <= space.fullBudget, `${space.id} keeps to its budget`);
  }
}

/** What must hold once every buffer has been disposed and the machine is quiet. */
export function checkNothingIsLeft(core) {
  assert.equal(core.graph.tasks.count, 0, "every task has retired");
  for (const space of spacesOf(core)) assert.deepEqual([space.inUse, space.leaving], [0, 0], `${space.id} has leaked`);
}

function spacesOf({ residency, devices }) {
  return new Set([residency.host, residency.disk, ...devices.map(({ space }) => space)]);
}
