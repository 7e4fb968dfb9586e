import assert from "node:assert/strict";
import { newArena } from "@millrace/memory";
import { Core, CostTable, MeasuredCosts, POLICIES } from "@millrace/scheduler";
import { assemble, TOPOLOGIES } from "./topologies.js";
import { UNLISTED } from "../../../scheduler/src/graph/modes.js";
import { Context } from "../../src/api/context.js";
import { settingsOf } from "../../src/api/options.js";
import { TaskScope } from "../../src/api/scope.js";
import { FaultyFiles } from "./faulty-files.js";
import { FaultyMachine } from "./faulty-machine.js";
import { checkAgainstInterpreter, rootCauseOf } from "./interpreter.js";
import { checkInvariants, checkNothingIsLeft } from "./invariants.js";
import { Player } from "./player.js";
import { Random } from "./random.js";
import { randomGraph } from "./random-graph.js";

/** Far more events than any of these graphs needs. */
const LIVELOCK_EVENTS = 20_000;

function build(random, machine, layout, largestTask) {
  const budget = () => random.pick([largestTask, largestTask, Math.floor(largestTask * 1.5), 3 * largestTask, 2 ** 20]);
  const { topology, executors, ...cluster } = assemble(machine, random, layout, budget);
  const settings = settingsOf({
    policy: random.pick(Object.keys(POLICIES)),
    window: (machine.window = random.pick([1, 2, 2, 3])),
    eviction: random.pick(["planned", "planned", "lru"]),
    coalesce: random.chance(0.3),
    hostCopies: random.chance(0.2),
    deterministic: random.chance(0.1),
  });
  const costs = (devices) => new MeasuredCosts(new CostTable(), devices, topology);
  const core = new Core({ ...settings, topology, executors, costs });
  // Closing a scope warns of its failures, which the interpreter looks at only afterwards.
  core.observers.warning = (message, cause) => assert(message.includes("cannot leave until") || cause.task, cause);
  const arenas = new Map();
  const engine = {
    requestPump: () => void (machine.needsPump = true),
    copyIn: (array, region) => machine.copyIn(array, region),
    borrow: (buffer) => ({
      arena: arenas.get(buffer) ?? arenas.set(buffer, newArena(buffer)).get(buffer),
      release() {},
    }),
  };
  machine.userFiles = new FaultyFiles(machine, random);
  return { core, settings, cluster, context: new Context(core, engine, settings, machine.userFiles) };
}

/** Runs one seeded graph on one seeded schedule, and throws if anything is wrong. Returns what shows how it went. */
export async function simulateSchedule(seed: number, kind: keyof typeof TOPOLOGIES) {
  const random = new Random(seed);
  const hasFaults = random.chance(0.75);
  const gpus = random.between(TOPOLOGIES[kind], 3);
  const workers = random.between(gpus === 0 ? 1 : 0, 3);
  const ids = Array.from({ length: gpus }, (_, index) => `gpu${index}`);
  const places = [...(gpus > 0 ? ["gpu", ...ids] : []), ...(workers > 0 ? ["cpu"] : [])];
  if (workers > 0 && kind === "two hosts") places.push("far cpu");
  if (kind === "agents") places.push("a", "b/cpu");
  const graph = randomGraph(random, {
    operations: random.between(8, 50),
    extents: [40, 7, 4],
    places,
    failures: hasFaults,
    // Fewer views make longer chains and larger groups.
    onlyTiles: seed % 2 === 0,
  });
  const isDiskSmall = hasFaults && random.chance(0.15);
  const diskBudget = isDiskSmall ? random.pick([0, 300, 1000]) : 2 ** 30;
  const machine = new FaultyMachine(random);
  const { core, settings, cluster, context } = build(
    random,
    machine,
    { kind, gpus, workers, diskBudget },
    Math.max(4, graph.largestTask),
  );
  const rate = (most) => (hasFaults && random.chance(0.3) ? most : 0);
  machine.faults = { crash: rate(0.05), refusal: rate(0.1), disk: rate(0.1), read: rate(0.05), overdue: rate(0.5) };
  const [lossRate, relayLossRate, cancelRate] = [rate(0.02), rate(0.3), rate(0.1)];
  const agentRates = kind === "agents" && {
    loss: rate(0.02),
    leaving: random.pick([0, 0.02]),
    joining: 0.01,
    cut: rate(0.05),
  };
  if (isDiskSmall) machine.injected.add("OUT_OF_MEMORY");

  const player = new Player(() => TaskScope.open(context), machine.userFiles);
  const operands = new Set();
  const { add } = core.graph;
  core.graph.add = (task, after) => {
    for (const [slot, operand] of task.operands.entries())
      if (!(task.work.modes[slot] & UNLISTED)) operands.add(operand);
    return add.call(core.graph, task, after);
  };
  const check = () => checkInvariants(core, machine, player.returned, operands);
  let events = 0;
  // A task that keeps being put back would spin inside one pump, where no event is counted.
  const { putBack } = core.graph;
  core.graph.putBack = (...args) => {
    assert(++events < LIVELOCK_EVENTS, "the schedule never ends");
    putBack.apply(core.graph, args);
  };
  const pump = () => {
    machine.needsPump = false;
    core.pump(machine.now);
    check();
    assert(core.isBusy || core.graph.tasks.count === core.graph.dormant, "work is left with nothing in flight");
  };
  const happen = async (mayFail) => {
    assert(++events < LIVELOCK_EVENTS, "the schedule never ends");
    // A relay is brief, so a loss at a random moment would hardly ever meet one.
    const isStruck = ({ space }) => random.chance(machine.isRelaying(space) ? relayLossRate : lossRate);
    const victim = core.devices.find((device) => device.kind === "gpu" && !device.lost && mayFail && isStruck(device));
    if (victim) machine.lose(victim);
    if (agentRates && mayFail) disturbAgents(core, machine, cluster, random, agentRates);
    const task = mayFail && random.chance(cancelRate) ? random.pick([...player.results.values()]) : undefined;
    // A task that waits on an agent is cancelled only when it comes back.
    if (task?.cancel?.() || (task && agentRates)) machine.injected.add("CANCELLED");
    const happened = machine.step();
    check();
    if (!happened || random.chance(0.6)) pump();
    // Promises run their course, and with them saves and the program's reuse of what it has back.
    await new Promise((resolve) => process.nextTick(resolve));
    check();
    return happened || core.isBusy || machine.needsPump;
  };

  const eagerness = random.pick([0, 0.3, 0.8]);
  for (const [position, operation] of graph.operations.entries()) {
    try {
      player.play(operation);
    } catch (error) {
      if (!error.code || !isExcused(error, machine.injected, settings)) throw error;
      // A copy made at the call found no room, so the program ends here.
      graph.operations.length = position;
      break;
    }
    while (random.chance(eagerness)) await happen(true);
  }
  if (random.chance(0.5)) player.disposeAll();
  for (let stormy = random.between(0, 300); stormy > 0 && (await happen(true)); stormy--);
  // A calm phase, to show that whatever is left can finish.
  machine.faults = { crash: 0, refusal: 0, disk: 0, read: 0, overdue: 0 };
  while (await happen(false));
  let isClosed = false;
  void player.close().then(() => (isClosed = true));
  while (await happen(false));
  await new Promise(setImmediate);
  assert(isClosed, "a scope never closed");
  checkNothingIsLeft(core);

  await checkAgainstInterpreter(graph, player, (error) => isExcused(error, machine.injected, settings));
  return { core, machine, graph, player };
}

/** Agents are lost, ask to leave and join, and the links between them are cut. */
function disturbAgents(core, machine, { addAgent, agentLinks }, random, rates) {
  const agents = core.devices.filter(({ agent, space }) => agent && !space.lost);
  for (const device of agents) {
    if (random.chance(rates.loss)) machine.lose(device);
    else if (!device.lost && random.chance(rates.leaving)) {
      machine.injected.add("an agent that left");
      device.executor.listener.leaving(() => machine.injected.add("an agent that was gone"));
      machine.needsPump = true;
    }
  }
  if (core.devices.length < 12 && random.chance(rates.joining)) core.join(addAgent(`late${core.devices.length}`));
  if (agentLinks.length > 0 && random.chance(rates.cut)) {
    const [link] = agentLinks.splice(random.between(0, agentLinks.length - 1), 1);
    core.residency.topology.disconnect(link);
    machine.cut(link);
  }
}

function isExcused(error, injected, { hostCopies }) {
  const { code, message } = rootCauseOf(error);
  // A merge may be left with no device that has room for it.
  if (message.includes("no device can run it") && (injected.has("DEVICE_LOST") || injected.has("an agent that left")))
    return true;
  if (message.includes("could not hand the value over") && injected.has("IO_FAILED")) return true;
  if (code === "DEVICE_LOST" && hostCopies) return false;
  if (message.startsWith("cannot save") && code === "IO_FAILED" && injected.has("SPILL_FAILED")) return true;
  // A disk that has failed leaves the host short of room.
  return injected.has(code) || (code === "OUT_OF_MEMORY" && injected.has("SPILL_FAILED"));
}
