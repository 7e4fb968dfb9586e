import { expect, onTestFinished, test, vi } from "vitest";
import { CpuWorker, Doorbell } from "../dist/index.js";

const NOTHING = { id: 1, slots: [], params: [], cpu: { source: "() => {}" } };
const job = () => ({ program: NOTHING, data: [], held: [], params: [], timeout: Infinity });

test("a worker is ignoring its jobs from when it is first seen not to have begun them, until it gets on", async () => {
  const finished = vi.fn();
  const epoch = process.hrtime.bigint();
  const worker = new CpuWorker({ listener: { finished }, doorbell: new Doorbell(), epoch, check: false });
  onTestFinished(() => worker.close());
  await worker.start();
  expect([worker.ignoringMs(1), worker.ignoringMs(2)]).toEqual([0, 0]);

  // The thread cannot see a job until it is flushed.
  worker.launch(job());
  expect([worker.ignoringMs(10), worker.ignoringMs(13)]).toEqual([0, 3]);
  worker.flush();
  await vi.waitUntil(() => worker.poll(), { timeout: 30_000 });
  expect(finished.mock.calls.map(([, outcome]) => outcome)).toEqual(["done"]);

  worker.launch(job());
  expect([worker.ignoringMs(20), worker.ignoringMs(21)]).toEqual([0, 1]);
  expect(worker.recall()).toBe(1);
  expect(worker.ignoringMs(22)).toBe(0);
});
