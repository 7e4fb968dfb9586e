import { expect, test } from "vitest";
import { TASKS_CONSULTED, upcomingPrograms } from "../src/dispatch/upcoming-programs.js";
import { PendingList } from "../src/graph/pending-list.js";
import { RETIRED } from "../src/graph/task-state.js";

const task = (program, more) => ({ work: { kernel: { program } }, ...more });

function ahead(items, most = 10) {
  const tasks = new PendingList();
  for (const item of items) tasks.add(item);
  return [...upcomingPrograms({ tasks }, { accepts: ({ on }) => on !== "cpu" }, most)];
}

test("a device hears, once each and in order, of the programs that pending tasks may run on it", () => {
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
});

test("it looks only so far among the pending tasks", () => {
  expect(
    ahead(
      Array.from({ length: 100 }, (_, index) => task(index)),
      7,
    ),
  ).toHaveLength(7);
  expect(ahead([...Array(TASKS_CONSULTED).fill(task("near")), task("far")])).toEqual(["near"]);
  expect(ahead([...Array(TASKS_CONSULTED).fill(task("over", { state: RETIRED })), task("next")])).toEqual(["next"]);
});
