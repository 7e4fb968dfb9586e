import { expect, test } from "vitest";
import { hasStarvedWorker, STARVED } from "../src/cpu/starvation.js";

const { afterMs, untilMs, pendingForEachWorker } = STARVED;

test.each([
  ["a tiny batch that has stood still", {}, true],
  ["one that has only just been given", { stillMs: afterMs / 2 }, false],
  ["one that has proved to be slow", { stillMs: 2 * untilMs }, false],
  ["a batch of long tasks", { backlogMs: untilMs }, false],
  ["a batch with nothing piling up", { pending: pendingForEachWorker - 1 }, false],
  ["no batch", { jobs: [] }, false],
])("whether a worker is starved, with %s", (_, changes, isStarved) => {
  const { stillMs = (afterMs + untilMs) / 2, pending = pendingForEachWorker, backlogMs = 0, jobs = [{}] } = changes;
  expect(hasStarvedWorker([{ jobs, backlogMs, progressAt: 50 - stillMs }], pending, 50)).toBe(isStarved);
});
