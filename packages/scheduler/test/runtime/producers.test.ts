import { defineKernel } from "@millrace/scheduler";
import { describe, expect, test } from "vitest";
import { blank, broken, list, sharedInts, slot } from "./samples.js";
import { CPU, Gate, open } from "./support.js";

describe("a producer", () => {
  const tick = defineKernel({ name: "tick", buffers: { x: slot("readwrite") }, cpu: ({ x }) => Atomics.add(x, 0, 1) });

  test("that never yields still keeps the workers fed", async () => {
    const runtime = await open(CPU);
    const data = sharedInts(1);
    const x = runtime.buffer({ data, borrow: true });
    let submitted = 0;
    for (; Atomics.load(data, 0) < 5000 && submitted < 2_000_000; submitted++) runtime.submit(tick, { x });
    expect(Atomics.load(data, 0)).toBeGreaterThanOrEqual(5000);
    expect(await list(runtime, x)).toEqual([submitted]);
  });

  test("may build a chain a million deep, or have it skipped", async () => {
    const runtime = await open(CPU);
    const x = blank(runtime, 1);
    for (const [first, depth] of [
      [tick, 1_000_000],
      [broken, 100_000],
    ]) {
      const gate = new Gate(runtime);
      runtime.submit(first, { x }, {}, { after: [gate.hold()] });
      for (let i = 1; i < depth; i++) runtime.submit(tick, { x });
      const reading = list(runtime, x).catch(({ code }) => code);
      gate.open();
      expect(await reading).toEqual(first === tick ? [depth] : "POISONED");
    }
    expect(runtime.stats().tasks).toMatchObject({ done: 1_000_002, skipped: 99_999 });
  });

  test("is held back by `ready` at maxPending", async () => {
    const runtime = await open({ ...CPU, maxPending: 3 });
    const [x, gate] = [blank(runtime, 1), new Gate(runtime)];
    gate.hold(x);
    let mostPending = 0;
    const producing = (async () => {
      for (let i = 0; i < 100; i++) {
        await runtime.ready();
        runtime.submit(tick, { x });
        mostPending = Math.max(mostPending, runtime.stats().pending);
        if (i === 1) setImmediate(() => gate.open());
      }
    })();
    await producing;
    expect([mostPending, await list(runtime, x)]).toEqual([3, [101]]);
  });

  test("that awaits only `ready` does not starve timers", async () => {
    const runtime = await open({ ...CPU, maxPending: Infinity });
    const x = blank(runtime, 1);
    const state = { hasFired: false };
    setTimeout(() => (state.hasFired = true), 1);
    for (let i = 0; !state.hasFired && i < 1_000_000; i++) {
      await runtime.ready();
      runtime.submit(tick, { x });
    }
    expect(state.hasFired).toBe(true);
  });
});
