import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { entryAt, JobRing, PROGRAM, RING_CAPACITY } from "../src/cpu/job-ring.js";

test("a recall takes only the jobs that have not been claimed", () => {
  const ring = new JobRing();
  ring.publish(5);
  expect([ring.claim(), ring.claim(), ring.recall(), ring.claim()]).toEqual([0, 1, 3, -1]);
  ring.publish(1);
  expect(ring.claim()).toBe(2);
});

test("nothing runs behind a failure until the ring is resumed", () => {
  const ring = new JobRing();
  ring.publish(2);
  ring.complete(ring.claim(), true);
  expect([ring.completedSince(0), ring.claim()]).toEqual([1, -1]);
  ring.resume();
  expect(ring.claim()).toBe(1);
});

test("racing a real thread, past the wrap of its counters, each job either runs once or is recalled", async () => {
  // A batch nearly fills the ring, so that batches start at many different entries.
  const BATCH = RING_CAPACITY - 1;
  const JOBS = BATCH * Math.ceil(300_000 / BATCH);
  const [ring, runs] = [new JobRing(), new Uint8Array(new SharedArrayBuffer(JOBS))];
  const module = new URL("../dist/cpu/job-ring.js", import.meta.url).href;
  const consume = `import(${JSON.stringify(module)}).then(({ JobRing, entryAt, PROGRAM }) => {
    const { parentPort, workerData: { memory, runs } } = require("node:worker_threads");
    const ring = new JobRing(memory);
    parentPort.postMessage("ready");
    for (;;) {
      const position = ring.claim();
      if (position < 0) continue;
      runs[ring.entries[entryAt(position) + PROGRAM]]++;
      ring.complete(position, false);
    }
  })`;
  const worker = new Worker(consume, { eval: true, workerData: { memory: ring.memory, runs } });
  await once(worker, "message");

  const expected = new Uint8Array(JOBS);
  let position = 0;
  for (let first = 0; first < JOBS; first += BATCH) {
    for (let i = 0; i < BATCH; i++) ring.entries[entryAt(position + i) + PROGRAM] = first + i;
    ring.publish(BATCH);
    while (ring.completedSince(position) < 0.9 * BATCH * (first / JOBS));
    const taken = BATCH - ring.recall();
    while (ring.completedSince(position) < taken);
    expected.fill(1, first, first + taken);
    position += taken;
  }
  await worker.terminate();
  expect(position).toBeGreaterThan(2 ** 16);
  expect(runs.findIndex((count, job) => count !== expected[job])).toBe(-1);
});
