import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CpuDispatcher } from "../src/core/cpu-dispatcher.js";
import { EventLoop } from "../src/drive/event-loop.js";

/** A loop on a clock that the test sets, around a core that does nothing. */
function idleLoop() {
  const clock = { ms: 0 };
  const core = { pump: vi.fn(), isBusy: false, hasStarvedWorker: false };
  const machine = { poll: () => false, flush() {} };
  const loop = new EventLoop(core, machine, { listen() {}, ring() {} }, () => clock.ms);
  onTestFinished(() => loop.stop());
  /** How often the core is pumped during so many calls, with `between` before each. */
  const pumpsIn = (calls, between = () => {}) => {
    core.pump.mockClear();
    for (let call = 0; call < calls; call++) {
      between();
      loop.poke();
    }
    return core.pump.mock.calls.length;
  };
  return { loop, core, clock, pumpsIn };
}

describe("a submit loop", () => {
  test("is seen whole at first, and then feeds the devices, more often if it asks for back-pressure", () => {
    const { loop, pumpsIn } = idleLoop();
    expect([pumpsIn(255), pumpsIn(1), pumpsIn(96)]).toEqual([0, 1, 3]);
    expect(pumpsIn(97, () => loop.breathe())).toBe(16);
  });

  test("is not held back again after it has let the event loop turn", async () => {
    const { loop, clock, pumpsIn } = idleLoop();
    pumpsIn(256);
    clock.ms = 5;
    await loop.breathe();
    expect(pumpsIn(33)).toBe(2);
  });

  test("gives way to a starved worker only where it asks for back-pressure", () => {
    const { loop, core, pumpsIn } = idleLoop();
    const sleep = vi.spyOn(Atomics, "wait");
    onTestFinished(() => sleep.mockRestore());
    pumpsIn(400, () => loop.breathe());
    core.hasStarvedWorker = true;
    pumpsIn(100);
    expect(sleep).not.toHaveBeenCalled();
    pumpsIn(7, () => loop.breathe());
    expect(sleep).toHaveBeenCalled();
  });
});

test.each([
  ["a tiny batch that has stood still", {}, true],
  ["one that has only just been given", { stillMs: 0.01 }, false],
  ["one that has proved to be slow", { stillMs: 20 }, false],
  ["a batch of long tasks", { backlogMs: 3 }, false],
  ["a batch with nothing piling up", { pending: 2 }, false],
  ["no batch", { last: null }, false],
])("whether a worker is starved, with %s", (_, changes, isStarved) => {
  const { stillMs = 1, pending = 100, backlogMs = 0.01, last = {} } = changes;
  const core = { now: 50, graph: { tasks: { count: pending } } };
  const device = { workers: 1, lanes: [{ last, backlogMs, progressAt: 50 - stillMs }] };
  expect(new CpuDispatcher(core, device).hasStarvedWorker).toBe(isStarved);
});
