import { describe, expect, test } from "vitest";
import { directTransferRun, peers, scriptedRun } from "./support/scripted-run.js";

describe.each([
  ["node", "cpu"],
  ["gpu", "gpu"],
])("a transfer straight from one %s to another", (prefix, kind) => {
  const [sender, receiver] = [`${prefix}0`, `${prefix}1`];
  const { recording } = directTransferRun(peers(prefix, kind));

  test("counts once in the profile, hidden only by the receiver's kernels", () => {
    expect(recording.profile().links).toEqual([
      { device: receiver, direction: "receives", from: [sender], transfers: 1, bytes: 1024, busyMs: 80, hiddenMs: 10 },
    ]);
  });

  test("is one slice of the trace, in the process that has the receiver's kernels and memory", () => {
    const { traceEvents } = JSON.parse(recording.trace());
    const named = (name) => traceEvents.filter((event) => event.name === name);
    const [first, second] = named("process_name");
    expect(named("process_name").map(({ args }) => args.name)).toEqual([`${sender}: Peer`, `${receiver}: Peer`]);
    const threads = named("thread_name");
    expect(threads.map(({ pid, args }) => [pid, args.name])).toEqual([
      [first.pid, "kernels"],
      [second.pid, "receives"],
      [second.pid, "kernels"],
    ]);
    expect(traceEvents.filter(({ cat }) => cat === "transfer")).toMatchObject([
      { pid: second.pid, tid: threads[1].tid, args: { from: sender, to: receiver, bytes: 1024 } },
    ]);
    expect(named("memory")).toMatchObject([{ pid: second.pid }]);
  });

  test("counts once on the page", () => {
    expect(recording.report()).toContain("<dt>data moved</dt><dd>1 KiB</dd>");
  });

  test("is named as the limit, with its sender", () => {
    expect(recording.profile().limit).toEqual({
      cause: "transfers",
      headline: "limited by transfers",
      detail: `${receiver} received 1 KiB from ${sender} in 80 ms of 100 ms (80%), and for 50 ms data moved while no kernel ran.`,
    });
  });
});

test.each([
  ["host", "gpu0", "gpu0", "uploads"],
  ["disk", "gpu0", "gpu0", "uploads"],
  ["gpu0", "host", "gpu0", "downloads"],
  ["gpu0", "disk", "disk", "writes"],
  ["host", "disk", "disk", "writes"],
  ["disk", "host", "disk", "reads"],
  ["gpu0", "gpu0", "gpu0", "copies"],
  ["host1", "gpu0", "gpu0", "uploads"],
  ["gpu0", "host1", "gpu0", "downloads"],
  ["host", "host1", "host1", "receives"],
  ["host1", "host", "host", "receives"],
  ["host1", "disk1", "disk1", "receives"],
  ["host", "node0", "node0", "receives"],
  ["node0", "gpu0", "gpu0", "receives"],
])("a transfer from %s to %s is among %s's %s", (from, to, device, direction) => {
  const run = scriptedRun({ devices: [...peers("gpu", "gpu"), ...peers("node", "cpu")] });
  run.transfer(from, to, 0, 10);
  const senders = direction === "receives" && { from: [from] };
  expect(run.recording.profile().links).toStrictEqual([
    { device, direction, ...senders, transfers: 1, bytes: 1024, busyMs: 10, hiddenMs: 0 },
  ]);
});

test("a GPU's uploads stay apart from what it receives from other GPUs", () => {
  const run = scriptedRun({ devices: peers("gpu", "gpu") });
  run.transfer("host", "gpu1", 0, 80);
  run.transfer("gpu0", "gpu1", 0, 5, { bytes: 16 });
  run.task(0, 80, 100, { device: "gpu1" });
  const { links, limit } = run.recording.profile();
  expect(links.map(({ direction, bytes }) => `${direction} ${bytes}`)).toEqual(["uploads 1024", "receives 16"]);
  expect(limit.detail).toBe(
    "The uploads of gpu1 moved 1 KiB in 80 ms of 100 ms (80%), and for 80 ms data moved while no kernel ran.",
  );
});

test("a transfer to another host is hidden by a kernel on any device", () => {
  const run = scriptedRun();
  run.transfer("host", "host1", 0, 10);
  run.task(0, 6, 20);
  expect(run.recording.profile().links).toMatchObject([{ device: "host1", hiddenMs: 4 }]);
});

test("the profile lists every sender in order, and the advice shortens a long list", () => {
  const [receiver, ...senders] = peers("node", "cpu", 12);
  const run = scriptedRun({ devices: [receiver, ...senders] });
  for (const { id } of senders.toReversed()) run.transfer(id, receiver.id, 0, 10);
  const { links, limit } = run.recording.profile();
  expect(links).toMatchObject([{ from: senders.map(({ id }) => id), transfers: 11, busyMs: 10 }]);
  expect(limit.detail).toMatch(/^node0 received 11 KiB from node1, .* and \d+ others in 10 ms/);
});
