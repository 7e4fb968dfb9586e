import { isWorkflow, simulateWorkflow } from "@millrace/library";
import { expect, test } from "vitest";
import { listen } from "../../runtime/test/support.js";

/** What the default network carries in a second. */
const SECOND = 125e6;

const reads = (name, size = SECOND, more = {}) => ({ link: "input", name, sizeInBytes: size, ...more });
const writes = (...file) => ({ ...reads(...file), link: "output" });
const task = (name, runtimeInSeconds, more = {}) => ({ name, type: "compute", runtimeInSeconds, ...more });
const flat = (...tasks) => ({ schemaVersion: "1.4", workflow: { tasks } });

function play(json) {
  let events;
  const result = simulateWorkflow(json, { observe: (source) => (events = listen(source, "task")) });
  return { ...result, starts: Object.fromEntries(events.map(({ id, startedAt }) => [id, startedAt / 1000])) };
}

const FORK = [
  task("left", 10, { id: "ID2", parents: ["split"], files: [reads("part", 2 * SECOND)] }),
  task("right", 10, { id: "ID3", parents: ["split"], files: [reads("part", 2 * SECOND)] }),
  task("split", 5, { id: "ID1", parents: [], files: [reads("whole", 9 * SECOND), writes("part", 2 * SECOND)] }),
];

const withOldKeys = ({ runtimeInSeconds, files, ...rest }) => ({
  ...rest,
  runtime: runtimeInSeconds,
  files: files.map(({ sizeInBytes, ...file }) => ({ ...file, size: sizeInBytes })),
});

test.each([
  ["1.0", { jobs: FORK.map((each) => ({ ...withOldKeys(each), id: undefined })) }],
  ["1.2", { jobs: FORK.map(withOldKeys) }],
  ["1.3", { tasks: FORK.map(withOldKeys) }],
  ["1.4", { tasks: FORK }],
])("version %s gives its times in seconds and its sizes in bytes", (schemaVersion, workflow) => {
  expect(isWorkflow({ schemaVersion, workflow })).toBe(true);
  expect(play({ schemaVersion, workflow })).toMatchObject({
    tasks: 3,
    makespan: 5 + 2 + 10,
    lowerBound: 15,
    bytesMoved: 2 * SECOND,
  });
});

test("the keys of 1.4 win over old ones that a converter left", () => {
  const tasks = FORK.map((each) => ({ ...each, runtime: 1, files: each.files.map((file) => ({ ...file, size: 1 })) }));
  expect(play(flat(...tasks))).toEqual(play(flat(...FORK)));
});

test.each([
  ["a parent's name", {}, { parents: ["a"] }],
  ["a parent's id", { id: 7 }, { parents: ["7"] }],
  ["a child's name", { children: ["b"] }, {}],
  ["a file alone", { files: [writes("f", 0, { link: "OUTPUT" })] }, { files: [reads("f", 0)] }],
])("a dependency may be given by %s", (_, first, second) => {
  expect(play(flat(task("b", 1, second), task("a", 3, first))).starts).toEqual({ a: 0, b: 3 });
});

const TRIMS = [2, 7].map((seconds, at) =>
  task("trim", seconds, { id: `${at}`, children: ["align"], files: [writes("out", 0, { path: `/${at}/` })] }),
);

test.each([
  ["their files", (at) => ({ files: [reads("out", 0, { path: `/${at}/` })] }), [2, 7]],
  ["nothing", () => ({}), [7, 7]],
])("tasks that share a name are told apart by %s", (_, more, starts) => {
  const aligns = [0, 1].map((at) => task("align", 1, { id: `${at + 2}`, parents: ["trim"], ...more(at) }));
  const played = play(flat(...TRIMS, ...aligns));
  expect([played.starts.align_2, played.starts.align_3]).toEqual(starts);
});

test("an id ties only the task that gives it", () => {
  const trims = TRIMS.map((each) => ({ ...each, children: [] }));
  const aligns = [0, 1].map((at) => task("align", 1, { id: `${at + 2}`, parents: [`${at}`] }));
  expect(play(flat(...trims, ...aligns)).starts).toMatchObject({ align_2: 2, align_3: 7 });
});

test.each([
  [flat(task("a", 1, { parents: ["ghost"] })), 'task "a" names the task "ghost"'],
  [flat(task("a", 1, { parents: ["a"] })), 'a cycle: "a" → "a"'],
  [flat(task("a", 1), task("a", 1)), 'two tasks called "a"'],
  [flat(task("a", -1)), "workflow.tasks[0].runtimeInSeconds"],
  [flat(task("a", 1, { files: [{ name: "f", link: "input" }] })), 'files[0]: expected "sizeInBytes" or "size"'],
  [flat(task("a", 1, { files: [reads("f", 1, { link: "inout" })] })), "workflow.tasks[0].files[0].link"],
  [{ workflow: { jobs: [{ runtime: 1 }] } }, "workflow.jobs[0].name"],
  [{ workflow: { jobs: [] } }, "at least one task"],
  [{ workflow: {} }, 'the list "tasks" or "jobs"'],
])("bad workflow %# is refused with its cause", (json, message) => {
  expect(() => simulateWorkflow(json)).toThrow(
    expect.objectContaining({ code: "FILE_INVALID", message: expect.stringContaining(message) }),
  );
});
