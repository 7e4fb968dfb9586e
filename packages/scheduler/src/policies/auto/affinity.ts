import type { PolicyBuffer, PolicyDevice, PolicyTask } from "../policy.js";
import type { Backlog, Choice } from "./backlog.js";
import type { Forecast } from "./forecast.js";

/** Feeding a task to a GPU or an agent takes the runtime's thread about this long, so a shorter one is not worth moving. */
const FEEDING_MS = 0.03;
/** A task shorter than `FEEDING_MS` is stolen all the same if its home will be busy for this long. */
const HELD_UP_MS = 5;
/** A thief whose time is only a guess must promise to be this many times quicker than the owner. */
const GUESS_MARGIN = 1.5;

/** The tasks at the front of another device's backlog that the thief would finish before their owner got through it. */
export function stealable(thief: PolicyDevice, victim: Backlog, forecast: Forecast): Choice[] {
  const { machine } = forecast;
  const { device: owner, movable: queue } = victim;
  if (!thief.prefetches && victim.stealBackOff.holds(machine.now, queue.length)) return [];
  const tasks = victim.candidates(queue);
  if (tasks.length === 0) return [];
  const freeInMs = forecast.freeInMs(thief);
  const ownerFreeInMs = forecast.freeInMs(owner);
  const ownerDoneMs = ownerFreeInMs + victim.drainMs(tasks);
  const isPlentiful = queue.length >= owner.workers + Number(ownerFreeInMs === 0);
  const isWorthStealing = (task: PolicyTask): boolean => {
    const finishMs = forecast.finishMs(task, thief, freeInMs);
    if (finishMs === Infinity) return false;
    const isGuess = !machine.isMeasured(task, thief);
    // A user who opens a software adapter beside the workers wants it used, and only running a task there measures it.
    if (isGuess && isPlentiful && isComparableToOwner(task)) return true;
    if (ownerFreeInMs < HELD_UP_MS && isTooSmallToMove(task, owner, thief, forecast)) return false;
    if (!thief.prefetches && owner.prefetches && forecast.reliefMs(task, owner, thief) <= 0) return false;
    const ownerMs = Math.max(ownerDoneMs, forecast.finishMs(task, owner, ownerFreeInMs));
    const returnMs = Math.max(0, forecast.transferPenaltyMs(task, thief) - forecast.transferPenaltyMs(task, owner));
    return (finishMs + returnMs) * (isGuess ? GUESS_MARGIN : 1) < ownerMs;
  };
  const isComparableToOwner = (task: PolicyTask): boolean =>
    machine.isSoftware(thief) &&
    (!owner.prefetches || machine.isSoftware(owner)) &&
    machine.runMs(task, thief) <= ownerDoneMs + machine.runMs(task, owner);
  const worthStealing = tasks.filter(isWorthStealing);
  if (!thief.prefetches && worthStealing.length === 0) victim.stealBackOff.start(machine.now, queue.length);
  return worthStealing.map((task) => ({ task, queue, home: owner, isMovable: true }));
}

function isTooSmallToMove(task: PolicyTask, owner: PolicyDevice, thief: PolicyDevice, forecast: Forecast): boolean {
  const { machine } = forecast;
  if ((thief.prefetches || thief.agent !== undefined) && forecast.workMs(task, owner) < FEEDING_MS) return true;
  // A transfer between hosts, however small, costs both of them much more than such a task does.
  if (thief.agent === owner.agent || machine.runMs(task, owner) >= FEEDING_MS) return false;
  return machine.fetchMs(task, thief) > 0 && machine.fetchMs(task, owner) === 0;
}

/**
 * Among the tasks of the highest priority, picks the one that costs the device least beyond what it would cost at its
 * home. If one buffer is all that several tasks lack, they share its transfer time. That favours tasks with common
 * inputs, so each device ends up working on neighbouring tiles.
 */
export function chooseByAffinity(
  device: PolicyDevice,
  choices: readonly Choice[],
  forecast: Forecast,
): Choice | undefined {
  if (choices.length <= 1) return choices.at(0);
  const { machine } = forecast;
  const priority = Math.max(...choices.map(({ task }) => task.priority));
  const candidates = choices.filter(({ task }) => task.priority === priority);
  const missing = candidates.map(({ task }) =>
    task.buffers.filter((buffer, slot) => task.reads(slot) && !machine.holds(device, buffer)),
  );
  const completes = new Map<PolicyBuffer, number>();
  for (const buffers of missing)
    if (buffers.length === 1) completes.set(buffers[0], (completes.get(buffers[0]) ?? 0) + 1);
  let best = candidates[0];
  let least = Infinity;
  for (const [at, choice] of candidates.entries()) {
    const { task } = choice;
    let ms = machine.runMs(task, device) - machine.runMs(task, choice.home);
    for (const buffer of missing[at]) {
      const sharers = task.writes(task.buffers.indexOf(buffer)) ? 1 : (completes.get(buffer) ?? 1);
      ms += machine.transferMs(buffer, device) / sharers;
    }
    if (ms < least || (ms === least && task.index < best.task.index)) [best, least] = [choice, ms];
  }
  return best;
}
