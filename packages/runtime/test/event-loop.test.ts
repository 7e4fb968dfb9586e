import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  BURST,
  EventLoop,
  LONGEST_TURN_MS,
  PUMP_EVERY,
  PUMP_EVERY_WITH_BACK_PRESSURE,
} from "../src/engine/event-loop.js";

/** A loop on a clock that the test sets, around a core that does nothing. */
function idleLoop() {
  const clock = { ms: 0 };
  const core = { pump: vi.fn(), isBusy: false };
  const worker = { isStarved: false };
  const machine = { poll: () => false, flush() {} };
  const loop = new EventLoop(
    core,
    machine,
    { listen() {}, ring() {}, silence() {} },
    () => clock.ms,
    () => worker.isStarved,
  );
  onTestFinished(() => loop.stop());
  /** How often the core is pumped during so many calls, with `between` before each. */
  const pumpsIn = (calls, between = () => {}) => {
    core.pump.mockClear();
    for (let call = 0; call < calls; call++) {
      between();
      loop.requestPump();
    }
    return core.pump.mock.calls.length;
  };
  return { loop, core, worker, clock, pumpsIn };
}

describe("a submit loop", () => {
  test("is seen whole at first, and then feeds the devices, more often if it asks for back-pressure", () => {
    const { loop, pumpsIn } = idleLoop();
    expect([pumpsIn(BURST.calls - 1), pumpsIn(1), pumpsIn(3 * PUMP_EVERY.calls)]).toEqual([0, 1, 3]);
    expect(pumpsIn(3 * PUMP_EVERY.calls, () => loop.yieldIfDue())).toBeGreaterThan(3);
  });

  test("starts early if the core asks for that, and then goes on feeding the devices", () => {
    const { core, pumpsIn } = idleLoop();
    expect(pumpsIn(3)).toBe(0);
    core.shouldStartEarly = true;
    expect(pumpsIn(1)).toBe(1);
    core.shouldStartEarly = false;
    expect(pumpsIn(2 * PUMP_EVERY.calls)).toBe(2);
  });

  test("is not held back again after it has let the event loop turn", async () => {
    const { loop, clock, pumpsIn } = idleLoop();
    pumpsIn(BURST.calls);
    clock.ms = LONGEST_TURN_MS + 1;
    await loop.yieldIfDue();
    expect(pumpsIn(PUMP_EVERY.calls + 1)).toBe(2);
  });

  test("gives way to a starved worker only where it asks for back-pressure", () => {
    const { loop, worker, pumpsIn } = idleLoop();
    const sleep = vi.spyOn(Atomics, "wait");
    onTestFinished(() => sleep.mockRestore());
    pumpsIn(2 * BURST.calls, () => loop.yieldIfDue());
    worker.isStarved = true;
    pumpsIn(2 * PUMP_EVERY.calls);
    expect(sleep).not.toHaveBeenCalled();
    pumpsIn(PUMP_EVERY_WITH_BACK_PRESSURE + 1, () => loop.yieldIfDue());
    expect(sleep).toHaveBeenCalled();
  });
});
