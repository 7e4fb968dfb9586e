import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { blank, broken, ints, KiB, list, sharedInts, slot, times } from "./samples.js";
import { CPU, Gate, open, rejection, statsOf } from "./support.js";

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

describe("`ready` waits for room on the host", () => {
  const TIGHT = { ...CPU, hostMemory: 64 * KiB, spill: false };
  const frame = ints(2 * KiB, () => 1);
  const widen = defineKernel({
    name: "widen",
    buffers: { x: slot("read"), y: slot("write") },
    cpu: ({ x, y }) => y.fill(x[0]),
  });
  const addFirst = defineKernel({
    name: "add-first",
    buffers: { x: slot("read"), total: slot("readwrite") },
    cpu: ({ x, total }) => void (total[0] += x[0]),
  });

  const TURNS = {
    "copies frames in"(runtime, total) {
      const x = runtime.buffer(frame);
      runtime.submit(addFirst, { x, total });
      x.dispose();
    },
    "disposes of each frame only when its task is done"(runtime, total) {
      const x = runtime.buffer(frame);
      void runtime.submit(addFirst, { x, total }).done.then(() => x.dispose());
    },
    "writes them to one buffer"(runtime, total, x) {
      runtime.write(x, frame);
      runtime.submit(addFirst, { x, total });
    },
    "has tasks make something larger of them"(runtime, total) {
      const [x, y] = [runtime.buffer(frame), blank(runtime, 2 * frame.length)];
      runtime.submit(widen, { x, y });
      runtime.submit(addFirst, { x: y, total });
      for (const buffer of [x, y]) buffer.dispose();
    },
  };

  test.for(Object.keys(TURNS))("for a producer that %s", async (turn) => {
    for (const spill of [false, undefined]) {
      const runtime = await open({ ...TIGHT, spill });
      const [total, reused] = [blank(runtime, 1), blank(runtime, frame.length)];
      for (let i = 0; i < 100; i++) {
        await runtime.ready();
        TURNS[turn](runtime, total, reused);
      }
      expect([await list(runtime, total), statsOf(runtime, "cpu").memory.spilled]).toEqual([[100], 0]);
    }
  });

  test("for several producers that say what they need", async () => {
    const runtime = await open(TIGHT);
    const total = blank(runtime, 1);
    const produce = async () => {
      await runtime.ready({ bytes: "8KiB" });
      TURNS["copies frames in"](runtime, total);
    };
    await Promise.all(times(50, produce));
    expect(await list(runtime, total)).toEqual([50]);
  });

  test("for producers that take a while to use the room that they were given", async () => {
    const runtime = await open(TIGHT);
    const total = blank(runtime, 1);
    async function produce() {
      for (let i = 0; i < 3; i++) {
        await runtime.ready({ bytes: frame.byteLength });
        await new Promise((resolve) => setTimeout(resolve, 2));
        TURNS["copies frames in"](runtime, total);
      }
    }
    await Promise.all(times(16, produce));
    expect(await list(runtime, total)).toEqual([48]);
  });

  test("but not for work that is submitted after it began to wait", async () => {
    const runtime = await open(TIGHT);
    const [first, second] = [new Gate(runtime), new Gate(runtime)];
    first.hold();
    const waiting = runtime.ready({ bytes: "1GiB" });
    await new Promise((resolve) => setTimeout(resolve, 50));
    const later = second.hold();
    first.open();
    await waiting;
    expect(later.status).toBe("pending");
  });

  test("only while there is too little, and only while work could free some", async () => {
    const runtime = await open(TIGHT);
    const [gate, x] = [new Gate(runtime), runtime.buffer(ints(12 * KiB))];
    const task = gate.hold(x);
    await runtime.ready({ bytes: 8 * KiB });
    const statusWhenReady = runtime.ready({ bytes: "1GiB" }).then(() => task.status);
    await gate.reached();
    gate.open();
    expect(await statusWhenReady).toBe("done");
  });

  test("but not for idle data that can be spilled", async () => {
    const runtime = await open({ ...TIGHT, spill: undefined });
    runtime.buffer(ints(15 * KiB));
    const task = new Gate(runtime).hold();
    await runtime.ready({ bytes: 32 * KiB });
    expect(task.status).toBe("pending");
  });

  test("until its scope is aborted, and then holds up nobody else", async () => {
    const [runtime, controller] = [await open(TIGHT), new AbortController()];
    const task = new Gate(runtime).hold(runtime.buffer(ints(12 * KiB)));
    const waiting = runtime.scope({ signal: controller.signal }).ready({ bytes: 32 * KiB });
    setImmediate(() => controller.abort());
    await waiting;
    await runtime.ready({ bytes: KiB });
    expect(task.status).toBe("pending");
  });

  test.for([{ bytes: -1 }, { bytes: "lots" }, { size: 1 }, 5])("and refuses %j", async (options) => {
    expect(await rejection((await open(CPU)).ready(options))).toMatchObject({ code: "INVALID_ARGUMENT" });
  });
});
