import { readFileSync } from "node:fs";
import { DataHandle, Replica } from "@millrace/memory";
import { Task } from "@millrace/scheduler";
import { expect, test } from "vitest";
import { REPLICA_TRANSITIONS } from "../packages/memory/src/replica-state.js";
import { OFFERED, RETIRED, TASK_STATES } from "../packages/scheduler/src/graph/task-state.js";

/** By state, the states that the table under this heading says it may change to. */
function documented(heading) {
  const manual = readFileSync(new URL("../docs/architecture.md", import.meta.url), "utf8");
  const section = manual.split(/^#+ /m).find((text) => text.startsWith(heading));
  const rows = [...section.matchAll(/^\| `(\w+)` +\|.*\|(.*)\|$/gm)];
  return Object.fromEntries(rows.map(([, from, to]) => [from, [...to.matchAll(/`(\w+)`/g)].map(([, name]) => name)]));
}

test("the manual's state tables are those of the code", () => {
  const tasks = TASK_STATES.map(({ name, next }) => [name, next.map((state) => TASK_STATES[state].name)]);
  expect(documented("A task's states")).toEqual(Object.fromEntries(tasks));
  expect(documented("A replica's states")).toEqual(REPLICA_TRANSITIONS);
});

test("a task refuses a change that is not in its table, and stays as it was", () => {
  const task = new Task({ name: "blur" }, []);
  task.moveTo(OFFERED);
  expect(() => task.moveTo(RETIRED)).toThrow(/task blur#.* cannot go from offered to retired/);
  expect(task.state).toBe(OFFERED);
});

test("so does a replica", () => {
  const handle = new DataHandle("x", "u8", [1]);
  Replica.borrow(handle, { id: "host", index: 0 }, {});
  const [replica] = handle.replicas;
  expect(() => replica.moveTo("arriving")).toThrow('the replica of "x" in host cannot go from valid to arriving');
  expect(replica.state).toBe("valid");
});
