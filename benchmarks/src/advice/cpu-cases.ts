import { setTimeout as sleep } from "node:timers/promises";
import type { Runtime } from "@millrace/library";
import { Cholesky } from "../data/cholesky.js";
import { randomAt } from "../data/random.js";
import type { Bench } from "../harness/bench.js";
import type { Trial } from "../harness/trial.js";
import { computing, graphTrial, wait } from "./graphs.js";
import type { Case } from "./method.js";

const [heavy, light] = ["heavy", "light"].map(computing);

/** So many that twice as many still have a core each. */
function halfTheCores({ machine }: Bench): number {
  return Math.max(1, Math.min(4, machine.cores >> 1));
}

function awaitingLoop(bench: Bench, runtime: Runtime, awaitsEach: boolean): Trial {
  const tasks = bench.size(60, 8);
  return graphTrial(runtime, { count: tasks + 1 }, async (submit) => {
    for (let task = 1; task <= tasks; task++) {
      const submitted = submit(wait, 0, task, 5);
      if (awaitsEach) await submitted.done;
    }
  });
}

/** A program that pauses before each submission. One whose `pause` gives no promise never lets the event loop turn. */
function slowProducer(
  manner: string,
  { items, pauseMs, taskMs }: { items: number; pauseMs: number; taskMs: number },
  pause: (ms: number) => Promise<unknown> | undefined,
): Case {
  return {
    name: `a producer that ${manner}; submitting twice as fast`,
    change: "program",
    prepare: (bench) => ({
      options: { gpus: "none", workers: 2 },
      trialOn: (runtime, isChanged) =>
        graphTrial(runtime, { count: items + 1 }, async (submit) => {
          for (let item = 1; item <= bench.size(items, 3); item++) {
            await pause(isChanged ? pauseMs / 2 : pauseMs);
            submit(wait, 0, item, taskMs);
          }
        }),
    }),
  };
}

export const CPU_CASES: readonly Case[] = [
  {
    name: "a long task and then many short ones; more workers",
    change: "workers",
    prepare(bench) {
      const [workers, longMs] = [bench.size(14, 1), bench.size(100, 10)];
      const trialOn = (runtime: Runtime): Trial =>
        graphTrial(runtime, { count: 10 * workers + 2 }, (submit) => {
          submit(wait, 0, 1, longMs);
          for (let task = 0; task < 10 * workers; task++) submit(wait, 1, 2 + task, longMs / 10);
        });
      return { options: { gpus: "none", workers }, trialOn };
    },
  },
  {
    name: "random dependencies and times; more workers",
    change: "workers",
    prepare(bench) {
      const [count, tasks] = [24, bench.size(400, 20)];
      const draw = (task: number, which: number): number =>
        (randomAt(3 * task + which + 1e4 * bench.settings.seed) + 1) / 2;
      const trialOn = (runtime: Runtime): Trial =>
        graphTrial(runtime, { count }, (submit) => {
          for (let task = 0; task < tasks; task++) {
            const [from, step] = [Math.floor(count * draw(task, 0)), 1 + Math.floor((count - 1) * draw(task, 1))];
            submit(heavy, from, (from + step) % count, 4 * draw(task, 2) ** 2);
          }
        });
      return { options: { gpus: "none", workers: halfTheCores(bench) }, trialOn };
    },
  },
  {
    name: "a tiled Cholesky factorisation; more workers",
    change: "workers",
    prepare(bench) {
      const problem = new Cholesky(bench.size(3072, 128), bench.size(256, 32));
      return {
        options: { gpus: "none", workers: Math.min(2, halfTheCores(bench)) },
        trialOn: (runtime) => problem.on(runtime),
      };
    },
  },
  {
    name: "a loop that awaits each result; more workers",
    change: "workers",
    prepare: (bench) => ({
      options: { gpus: "none", workers: 2 },
      trialOn: (runtime) => awaitingLoop(bench, runtime, true),
    }),
  },
  {
    name: "the same loop; submitting ahead",
    change: "submitAhead",
    prepare: (bench) => ({
      options: { gpus: "none", workers: bench.size(4, 2) },
      trialOn: (runtime, isChanged) => awaitingLoop(bench, runtime, !isChanged),
    }),
  },
  {
    name: "a pipeline of two kernels; the top one twice as fast",
    change: "kernel",
    prepare(bench) {
      const items = bench.size(60, 4);
      const trialOn = (runtime: Runtime, isChanged: boolean): Trial =>
        graphTrial(runtime, { count: items + 2 }, (submit) => {
          for (let item = 2; item < items + 2; item++) {
            submit(heavy, 0, item, isChanged ? 3 : 6);
            submit(light, item, 1, 1);
          }
        });
      return { options: { gpus: "none", workers: halfTheCores(bench) }, trialOn };
    },
  },
  slowProducer("sleeps", { items: 20, pauseMs: 16, taskMs: 10 }, sleep),
  slowProducer("computes", { items: 30, pauseMs: 10, taskMs: 1 }, (ms) => {
    for (const until = performance.now() + ms; performance.now() < until;);
    return undefined;
  }),
  {
    name: "sweeps over data that spill to disk; a larger budget",
    change: "hostMemory",
    prepare(bench) {
      const [count, length] = [32, bench.size(2 ** 20, 2 ** 16)];
      const trialOn = (runtime: Runtime): Trial =>
        graphTrial(runtime, { count, length }, (submit) => {
          for (let task = 0; task < 3 * count; task++)
            submit(wait, task % count, (task + 1) % count, bench.size(2, 0.1));
        });
      return { options: { gpus: "none", workers: 1, hostMemory: count * length }, trialOn };
    },
  },
];
