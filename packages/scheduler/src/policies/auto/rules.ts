import type { PolicyDevice, PolicyTask } from "../policy.js";
import { chooseByAffinity, stealable } from "./affinity.js";
import type { Backlog, Choice } from "./backlog.js";
import { chooseByEarliestFinish } from "./earliest-finish.js";
import type { Forecast } from "./forecast.js";

/** A rule's answer that the device should take nothing for now. */
const STAY_IDLE = "stay idle";

/** A device that has room for a task, and what the rules need to know. */
interface Request {
  readonly device: PolicyDevice;
  /** By device index. */
  readonly backlogs: readonly Backlog[];
  /** The backlogs that it looks at after every event: all of them, or on a wide machine those of its own host. */
  readonly near: readonly Backlog[];
  readonly forecast: Forecast;
  /** The first task of the device's own backlog. */
  readonly own: Choice | undefined;
  /** Whether a task is urgent, and so goes to the device that would finish it first rather than to its home. */
  isUrgent(task: PolicyTask): boolean;
  /** Whether any urgent task is long enough to be worth comparing devices for. If none is, no task counts as urgent. */
  readonly hasUrgent: boolean;
}

/** Undefined leaves the decision to the next rule. */
type Rule = (request: Request) => Choice | typeof STAY_IDLE | undefined;

/** The first rule that has an answer decides. */
const RULES: readonly Rule[] = [
  takeUrgentTaskIfFirstToFinish,
  takeOwnTaskIfNoOtherCan,
  leaveLastTaskToFasterIdleDevice,
  takeOwnTask,
  stealTask,
  stealFromAnotherHost,
];

function takeUrgentTaskIfFirstToFinish({ device, near, forecast, isUrgent, hasUrgent }: Request): Choice | undefined {
  return hasUrgent ? chooseByEarliestFinish(device, near, forecast, isUrgent) : undefined;
}

/**
 * A device takes its own first task if no other device can run it, or if nothing is in flight. In the second case no
 * event would make the core ask again, so this rule is what keeps the policy from stalling.
 */
function takeOwnTaskIfNoOtherCan({ own, forecast }: Request): Choice | undefined {
  return own && (!own.isMovable || !forecast.machine.isBusy) ? own : undefined;
}

function leaveLastTaskToFasterIdleDevice(request: Request): typeof STAY_IDLE | undefined {
  const { device, backlogs, forecast, own } = request;
  if (own?.queue.length !== 1 || request.isUrgent(own.task) || !forecast.isLong(own.task, device)) return undefined;
  const { task } = own;
  const freeInMs = forecast.freeInMs(device);
  if (freeInMs === 0) return undefined;
  const totalMs = (each: PolicyDevice): number =>
    forecast.finishMs(task, each, forecast.freeInMs(each)) + forecast.transferPenaltyMs(task, each);
  const isFaster = (other: PolicyDevice): boolean =>
    other !== device && backlogs[other.index].first === undefined && totalMs(other) < totalMs(device);
  return forecast.devices.some(isFaster) ? STAY_IDLE : undefined;
}

/** An urgent task that the first rule passed over is meant for another device. */
function takeOwnTask({ device, backlogs, own, isUrgent }: Request): Choice | undefined {
  if (!own || !isUrgent(own.task)) return own;
  return backlogs[device.index].choices().find(({ task }) => !isUrgent(task));
}

function stealTask({ device, near, forecast, isUrgent }: Request): Choice | undefined {
  // An urgent task is normally left to the first rule. But a device that has not been timed on it could lose that
  // comparison for ever on a guess, so such a device may steal it.
  const mayBeStolen = ({ task }: Choice): boolean => !isUrgent(task) || !forecast.machine.isMeasured(task, device);
  const choices = near.flatMap((victim) => (victim.device === device ? [] : stealable(device, victim, forecast)));
  return chooseByAffinity(device, choices.filter(mayBeStolen), forecast);
}

/** There are many such thieves and victims, so a thief that finds nothing waits before it looks again. */
function stealFromAnotherHost({ device, backlogs, near, forecast }: Request): Choice | undefined {
  if (near === backlogs) return undefined;
  const { now } = forecast.machine;
  const { farStealBackOff } = backlogs[device.index];
  const far = backlogs.filter((each) => each.movable.length > 0 && !near.includes(each));
  const length = far.reduce((sum, { movable }) => sum + movable.length, 0);
  if (farStealBackOff.holds(now, length)) return undefined;
  const choice = chooseByAffinity(
    device,
    far.flatMap((victim) => stealable(device, victim, forecast)),
    forecast,
  );
  if (!choice) farStealBackOff.start(now, length);
  return choice;
}

/** The default policy's choice for a device. With `keepsOrder`, critical paths do not make a task urgent. */
export function choose(
  device: PolicyDevice,
  backlogs: readonly Backlog[],
  forecast: Forecast,
  keepsOrder: boolean,
): Choice | undefined {
  const own = backlogs[device.index].firstChoice;
  const priority = own?.task.priority;
  // One scope's critical path is no reason for another scope to wait.
  const followsPaths = !keepsOrder && !(own && backlogs.some((each) => each.hasOtherScopeThan(own.task)));
  const outranksOwn = (task: PolicyTask): boolean =>
    task.priority === (priority ?? task.priority) ? task.rank > 0 && followsPaths : task.priority > (priority ?? 0);
  const near = forecast.distribution.isWide ? backlogs.filter((each) => each.device.agent === device.agent) : backlogs;
  const hasUrgent = near.some(
    ({ movable: { first }, device: home }) => first && outranksOwn(first) && forecast.isLong(first, home),
  );
  const request = { device, backlogs, near, forecast, own, hasUrgent, isUrgent: hasUrgent ? outranksOwn : () => false };
  for (const rule of RULES) {
    const answer = rule(request);
    if (answer) return answer === STAY_IDLE ? undefined : answer;
  }
  return undefined;
}
