import { execFileSync } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { LONGEST_PAUSE_MS, pacedImmediate, UNPACED_MS } from "../src/webgpu/paced-polling.js";

const TURN_MS = UNPACED_MS / 20;

/** When a poller that asks again at once gets to poll, on a made-up clock, after a submission at time 0. */
async function pollTimes(from, until) {
  let time = from;
  const times = [];
  const immediate = pacedImmediate(() => time, { lastWorkAt: 0 });
  const poll = () => times.push(time) && time < until && immediate(poll);
  for (immediate(poll); !(times.at(-1) >= until); time += TURN_MS) await nextTurn();
  return times;
}

test("polling is prompt just after a submission, and sparse during a long wait", async () => {
  const turns = 1500;
  const times = await pollTimes(0, turns * TURN_MS);
  const gaps = times.map((time, at) => time - (times[at - 1] ?? 0));
  expect(Math.max(...gaps.filter((_, at) => times[at] < UNPACED_MS))).toBeCloseTo(TURN_MS, 4);
  // The end of a long wait is seen only a little late, although few turns of the event loop poll.
  expect(Math.max(...gaps) / times.at(-1)).toBeLessThan(0.05);
  expect(times.length / turns).toBeLessThan(0.1);
});

test("however long ago the last submission was, a poll comes after the longest pause", async () => {
  const [first] = await pollTimes(1e6, 1e6);
  expect(first - 1e6).toBeCloseTo(LONGEST_PAUSE_MS, 2);
});

test("the binding polls through the global setImmediate", () => {
  const program = `const { create } = await import("webgpu");
    globalThis.gpu = create(["backend=null"]);
    const device = await (await gpu.requestAdapter()).requestDevice();
    const real = setImmediate;
    let polls = 0;
    globalThis.setImmediate = (poll) => real(poll, polls++);
    // A poll that is already queued must be out of the way, or it would hear of the work's end itself.
    await new Promise((resolve) => real(resolve));
    await device.queue.onSubmittedWorkDone();
    console.log(polls);
    device.destroy();`;
  const options = { cwd: import.meta.dirname, encoding: "utf8" };
  expect(Number(execFileSync(process.execPath, ["--input-type=module", "-e", program], options))).toBeGreaterThan(0);
});
