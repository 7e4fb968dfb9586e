import { expect, test } from "vitest";
import { Timeline } from "../src/gpu/timeline.js";

test("a timed kernel keeps its length when a pause has it noticed together with the one before", () => {
  const timeline = new Timeline();
  expect(timeline.timesOf(undefined, 0, 80)).toEqual({ startedAt: 0, endedAt: 80, ms: 80 });
  expect(timeline.timesOf([1003, 1006], 1, 80.5)).toEqual({ startedAt: 80, endedAt: 80.5, ms: 3 });
});
