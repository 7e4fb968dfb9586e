import { expect, test } from "vitest";
import { PendingList } from "../src/core/pending-list.js";
import { RETIRED } from "../src/core/task.js";
import { programsAhead } from "../src/drive/compile-ahead.js";

const task = (program, more) => ({ work: { kernel: { program } }, ...more });

function ahead(items, spec = {}) {
  const tasks = new PendingList();
  for (const item of items) tasks.add(item);
  return [...programsAhead({ tasks }, { spec, accepts: ({ on }) => on !== "cpu" })];
}

test("a GPU compiles, once each and in order, what pending tasks may run on it", () => {
  const step = { work: {} };
  const tasks = [
    task("over", { state: RETIRED }),
    task("b"),
    step,
    task("pinned", { on: "cpu" }),
    task("a"),
    task("b"),
  ];
  expect(ahead(tasks)).toEqual(["b", "a"]);
  expect(ahead(tasks, { software: true })).toEqual([]);
});

test("it looks only so far among the pending tasks", () => {
  expect(ahead(Array.from({ length: 100 }, (_, index) => task(index)))).toHaveLength(16);
  expect(ahead([...Array(5000).fill(task("near")), task("far")])).toEqual(["near"]);
  expect(ahead([...Array(5000).fill(task("over", { state: RETIRED })), task("next")])).toEqual(["next"]);
});
