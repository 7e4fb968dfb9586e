import type { PolicyDevice, PolicyTask } from "../policy.js";
import { byUrgency } from "../sorted-tasks.js";
import type { Backlog, Choice } from "./backlog.js";
import type { Forecast } from "./forecast.js";

const MOST_CONSIDERED = 48;
/**
 * A transfer also delays other tasks that need its links and queues, so this share of its time is added as a penalty.
 */
const MOVE_PENALTY = 0.5;

/**
 * Assigns the urgent tasks in order, each to the device that would finish it first, and returns the first that falls
 * to `asking`. The rest of the assignment is thrown away, because the next device to ask will have fresher facts.
 */
export function chooseByEarliestFinish(
  asking: PolicyDevice,
  backlogs: readonly Backlog[],
  forecast: Forecast,
  isUrgent: (task: PolicyTask) => boolean,
): Choice | undefined {
  const urgent = backlogs
    .flatMap((backlog) => backlog.choices(MOST_CONSIDERED))
    .filter(({ task }) => isUrgent(task))
    .toSorted((a, b) => byUrgency(a.task, b.task));
  const others = backlogs
    .map(({ device }) => device)
    .filter((each) => each !== asking && forecast.devices.includes(each));
  const devices = [asking, ...others];
  const freeIn = devices.map((device) => forecast.freeInMs(device));
  for (const choice of urgent) {
    let winner = -1;
    let least = Infinity;
    let winningMs = 0;
    for (const [at, device] of devices.entries()) {
      const finishMs = forecast.finishMs(choice.task, device, freeIn[at]);
      const score =
        finishMs < least ? finishMs + MOVE_PENALTY * forecast.transferPenaltyMs(choice.task, device) : Infinity;
      if (score < least) [winner, least, winningMs] = [at, score, finishMs];
    }
    if (winner === 0) return choice;
    if (winner > 0) freeIn[winner] += (winningMs - freeIn[winner]) / devices[winner].workers;
  }
  return undefined;
}
