import { expect, test } from "vitest";
import { Pacer } from "../src/run/checkpoints/pacer.js";

const HORIZON = 1000;
const repeated = (count, ms, targetOf, { varies = true, ...kernel } = {}) => {
  const written = { slot: { access: "readwrite" }, member: varies ? () => 0 : undefined };
  const template = { variables: ["i"], kernel, bufferArguments: [written] };
  return Array.from({ length: count }, (_, i) => ({ template, target: String(targetOf(i)), ms }));
};
const independent = (count, ms, options?) => repeated(count, ms, (i) => `${ms} ${i}`, options);

/**
 * Feeds the tasks to virtual lanes, on which those with one target run in turn. `lag` is the longest that a checkpoint
 * would have waited for the tasks before it.
 */
async function play(tasks, lanes, seats = lanes) {
  let [now, lag, makespan] = [0, 0, 0];
  const pacer = new Pacer(
    HORIZON,
    () => lanes,
    () => now,
  );
  const laneFreeAt = Array.from({ length: seats }, () => 0);
  const targetFreeAt = new Map();
  const running = [];
  for (const task of tasks) {
    while (pacer.delayFor(task)) {
      const first = running.reduce((a, b) => (b.endsAt < a.endsAt ? b : a));
      running.splice(running.indexOf(first), 1);
      now = first.endsAt;
      await first.end();
    }
    const previous = targetFreeAt.get(task.target);
    const lane = previous?.lane ?? laneFreeAt.indexOf(Math.min(...laneFreeAt));
    const endsAt = (laneFreeAt[lane] = Math.max(now, laneFreeAt[lane]) + task.ms);
    targetFreeAt.set(task.target, { lane });
    pacer.noteSubmitted(task, { done: new Promise((end) => running.push({ endsAt, end })) });
    makespan = Math.max(makespan, endsAt);
    lag = Math.max(lag, makespan - now);
  }
  return { lag, makespan };
}

test("independent tasks keep every lane busy, with about the horizon's worth ahead", async () => {
  const { lag, makespan } = await play(independent(4000, 20), 8);
  expect(makespan).toBeLessThan(1.01 * ((4000 * 20) / 8));
  expect(lag).toBeGreaterThan(0.8 * HORIZON);
  expect(lag).toBeLessThan(1.2 * HORIZON);
});

test("slow tasks that follow quick ones are not all submitted at the quick ones' rate", async () => {
  expect((await play([...independent(3000, 1), ...independent(100, 500)], 2)).lag).toBeLessThan(2 * HORIZON);
});

test("a chain of slow tasks is submitted one at a time, however many lanes there are", async () => {
  expect(
    await play(
      repeated(20, 5000, () => "x", { varies: false }),
      64,
    ),
  ).toEqual({ lag: 5000, makespan: 100_000 });
});

test("chains that are listed one after another still overlap", async () => {
  const { makespan } = await play(
    repeated(64 * 20, 100, (i) => Math.floor(i / 20)),
    8,
  );
  expect(makespan).toBeLessThan(1.5 * ((64 * 20 * 100) / 8));
});

test("a few slow built-ins that follow a quick one are submitted two at a time", async () => {
  const tasks = [1, 1, 5000, 5000, 5000, 5000, 5000].flatMap((ms) => repeated(1, ms, () => "x", { isBuiltIn: true }));
  expect((await play(tasks, 64)).lag).toBe(10_000);
});

test("slow tasks fill every seat of a kernel with concurrency", async () => {
  expect((await play(independent(64, 5000, { concurrency: 16 }), 2, 32)).makespan).toBe(10_000);
});

test("a failure counts against the checkpoints after it, and not those before", async () => {
  const pacer = new Pacer(HORIZON, () => 1);
  const [first, second] = independent(2, 1);
  let finish;
  pacer.noteSubmitted(first, { done: new Promise((resolve) => (finish = resolve)) });
  const before = pacer.allSucceed();
  pacer.noteSubmitted(second, { done: Promise.reject(new Error("it broke")) });
  finish();
  expect([await before, await pacer.allSucceed()]).toEqual([true, false]);
});
