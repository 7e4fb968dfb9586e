import { describe, expect, test } from "vitest";
import { record } from "../src/recording.js";
import { MOST_THROUGH_A_STEP } from "../src/task-graph.js";
import { prefetchingRun, scriptedRun } from "./support/scripted-run.js";

function eventsOf(run, phase) {
  return JSON.parse(run.recording.trace()).traceEvents.filter(({ ph }) => ph === phase);
}

/** Each arrow as the ids of the tasks that a viewer would tie it to. */
function arrowsOf(run) {
  const slices = eventsOf(run, "X");
  const taskAt = ({ pid, tid, ts }) =>
    slices.find((slice) => slice.pid === pid && slice.tid === tid && slice.ts <= ts && ts <= slice.ts + slice.dur).args
      .id;
  const heads = new Map(eventsOf(run, "f").map((head) => [head.id, head]));
  return eventsOf(run, "s").map((tail) => `${taskAt(tail)} > ${taskAt(heads.get(tail.id))}`);
}

describe("record", () => {
  test("stops listening, and keeps what it has", () => {
    const run = scriptedRun();
    run.task(0, 0, 1);
    run.recording.stop();
    run.task(1, 1, 2);
    expect(run.events.eventNames()).toEqual([]);
    expect(run.recording.profile().spanMs).toBe(1);
  });

  test("refuses a runtime that was not awaited", () => {
    expect(() => record(Promise.resolve())).toThrow(expect.objectContaining({ code: "INVALID_ARGUMENT" }));
  });

  test("has every view of a run in which nothing ran", () => {
    const run = scriptedRun();
    run.task(0, 5, 5, { status: "skipped", device: undefined });
    expect(run.recording.profile()).toMatchObject({ spanMs: 0, devices: [], limit: { cause: "none" } });
    expect(eventsOf(run, "X")).toEqual([]);
    expect(run.recording.report()).toContain("Nothing ran");
  });

  test("labels every view of a simulation", () => {
    const run = prefetchingRun({ simulated: true });
    expect(run.recording.profile().simulated).toBe(true);
    expect(eventsOf(run, "M")[0].args.name).toBe("gpu0: Test GPU (simulated)");
    expect(run.recording.report()).toContain("This simulated run was");
    expect(prefetchingRun().recording.report()).not.toMatch(/simulated/i);
  });
});

describe("the profile", () => {
  test("accounts for a device's time and for the overlap of its transfers", () => {
    expect(prefetchingRun().recording.profile()).toMatchObject({
      spanMs: 100,
      transferOnlyMs: 30,
      idleMs: 0,
      devices: [{ id: "gpu0", tasks: 2, kernelMs: 70, headMs: 10, gapsMs: 10, tailMs: 10 }],
      links: [
        { device: "gpu0", direction: "uploads", transfers: 2, bytes: 2048, busyMs: 30, hiddenMs: 10 },
        { device: "gpu0", direction: "downloads", transfers: 1, bytes: 1024, busyMs: 10, hiddenMs: 0 },
      ],
      kernels: [
        { kernel: "finish", totalMs: 40, criticalMs: 40 },
        { kernel: "work", totalMs: 30, criticalMs: 0 },
      ],
    });
  });

  test("counts copies within the host apart from downloads, hidden behind any device", () => {
    const run = scriptedRun();
    run.transfer("host", "host", 0, 10);
    run.task(0, 6, 20);
    expect(run.recording.profile().links).toMatchObject([{ device: "host", direction: "copies", hiddenMs: 4 }]);
  });

  test("follows the critical path through the runtime's own steps, whatever their numbers", () => {
    const run = scriptedRun();
    run.task(0, 0, 10);
    run.task(1, 0, 25, { device: "cpu" });
    run.task(2, 10, 30);
    run.task(3, 30, 35);
    run.chain(0, 91, 90, 2, 3);
    run.chain(1, 3);
    expect(run.recording.profile().criticalPath).toEqual({ tasks: 3, ms: 35 });
  });

  test("follows a chain 30,000 deep", () => {
    const run = scriptedRun();
    for (let task = 0; task < 30_000; task++) {
      run.task(task, task, task + 1);
      run.chain(task, task + 1);
    }
    expect(run.recording.profile().criticalPath.tasks).toBe(30_000);
  });

  const twoTasks = (run) => [run.task(0, 0, 50), run.task(1, 50, 100)];
  test.each([
    ["device", twoTasks],
    ["device", (run) => run.task(0, 0, 100, { device: "cpu" })],
    ["dependencies", (run) => [twoTasks(run), run.chain(0, 1)]],
    ["transfers", (run) => [run.transfer("host", "gpu0", 0, 80), run.task(0, 80, 100)]],
    ["transfers", (run) => [run.transfer("disk", "host", 0, 95), run.task(0, 30, 60), run.task(1, 70, 100)]],
    ["overhead", (run) => [run.task(0, 0, 10), run.task(1, 90, 100)]],
  ])("names the limit: %s", (cause, script) => {
    const run = scriptedRun();
    script(run);
    expect(run.recording.profile().limit.cause).toBe(cause);
  });

  test("does not blame dependencies where there is only one worker", () => {
    const run = scriptedRun({ devices: [{ id: "gpu0", kind: "gpu", name: "Test GPU", workers: 1 }] });
    twoTasks(run);
    run.chain(0, 1);
    expect(run.recording.profile().limit.cause).toBe("device");
  });
});

describe("the trace", () => {
  test("has tracks for uploads, kernels and downloads, in microseconds", () => {
    const run = prefetchingRun();
    const threads = eventsOf(run, "M").filter(({ name }) => name === "thread_name");
    const trackOf = (tid) => threads.find((thread) => thread.tid === tid).args.name;
    expect(eventsOf(run, "X").map(({ tid, name, ts, dur }) => [trackOf(tid), name, ts, dur])).toEqual([
      ["uploads", "x", 1_000_000, 10_000],
      ["uploads", "x", 1_030_000, 20_000],
      ["kernels", "work", 1_010_000, 30_000],
      ["kernels", "finish", 1_050_000, 40_000],
      ["downloads", "x", 1_090_000, 10_000],
    ]);
    expect(eventsOf(run, "C").map(({ args }) => args.bytes)).toEqual([1024, 2048]);
  });

  test("puts overlapping transfers in separate tracks", () => {
    const run = scriptedRun();
    for (const start of [0, 5, 10]) run.transfer("host", "gpu0", start, start + 10);
    const [first, third, second] = eventsOf(run, "X");
    expect([first.ts, third.ts, second.ts]).toEqual([0, 10_000, 5000]);
    expect([third.tid, second.tid]).toEqual([first.tid, first.tid + 1]);
  });

  test("has arrows between tasks only, one for each pair", () => {
    const run = scriptedRun();
    run.task(0, 0, 10);
    run.task(1, 0, 12, { device: "cpu", worker: 1 });
    run.task(4, 12, 20);
    run.task(5, 20, 30);
    run.chain(0, 2, 3, 4, 5);
    run.chain(1, 2, 4);
    expect(arrowsOf(run).toSorted()).toEqual(["task0 > task4", "task1 > task4", "task4 > task5"]);
  });

  test("does not join every task before a barrier to every task after it", () => {
    const run = scriptedRun();
    for (let task = 0; task < 1000; task++) {
      run.task(task, task, task + 1);
      if (task < 500) run.chain(task, 5000);
      else run.chain(5000, task);
    }
    const arrows = arrowsOf(run);
    expect(arrows).toContain("task499 > task500");
    expect(arrows).toHaveLength(500 * MOST_THROUGH_A_STEP);
  });
});
