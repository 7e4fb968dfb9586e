import { defineKernel } from "@millrace/library";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  affine,
  blank,
  count,
  ints,
  list,
  listen,
  open,
  rejection,
  resultOf,
  sharedInts,
  slot,
  times,
} from "./support.js";

const ONE = { gpus: "none", workers: 1 };
const CALLS = 32;

/** Tasks of one kernel, each of which waits in its body, without blocking, until it is released. Then it does `act`. */
class Calls {
  /** For each call whether it is released; then how many have started; then their numbers, in that order. */
  #words = sharedInts(2 * CALLS + 1);

  constructor(
    private readonly runtime,
    concurrency,
    access = "readwrite",
  ) {
    this.gate = runtime.buffer({ data: this.#words, borrow: true });
    this.kernel = defineKernel({
      name: "call",
      buffers: { gate: slot("read"), x: slot(access) },
      params: { id: "u32", act: "string", calls: { type: "u32", default: CALLS } },
      concurrency,
      returns: true,
      async cpu({ gate, x }, { id, act, calls }) {
        const before = x[0];
        gate[calls + 1 + Atomics.load(gate, calls)] = id;
        Atomics.add(gate, calls, 1);
        Atomics.notify(gate, calls);
        await Atomics.waitAsync(gate, id, 0).value;
        const fail = () => JSON.parse("stray");
        if (act === "throw") throw new Error("it broke");
        if (act === "spin") for (;;);
        if (act === "exit") process.exit(3);
        if (act === "die") process.reallyExit(3);
        if (act === "timer") await new Promise(() => setTimeout(fail));
        if (act === "rejection") await new Promise(() => void Promise.resolve().then(fail));
        if (act === "leave") setTimeout(fail);
        if (act === "connection") void Atomics.waitAsync(gate, calls - 1, 0).value.then(() => process.nextTick(fail));
        x[0] = before + id + 1;
        return id;
      },
    });
    onTestFinished(() => this.release(...times(CALLS, (i) => i)));
  }

  submit(id, { act = "", x = blank(this.runtime, 1), scope = this.runtime, ...options } = {}) {
    return scope.submit(this.kernel, { gate: this.gate, x }, { id, act }, options);
  }

  get started() {
    return [...this.#words.subarray(CALLS + 1, CALLS + 1 + Atomics.load(this.#words, CALLS))];
  }

  async reached(arrivals) {
    for (let seen; (seen = Atomics.load(this.#words, CALLS)) < arrivals;)
      await Atomics.waitAsync(this.#words, CALLS, seen).value;
  }

  release(...ids) {
    for (const id of ids) {
      Atomics.store(this.#words, id, 1);
      Atomics.notify(this.#words, id);
    }
  }
}

async function start(concurrency, options = {}, access?) {
  const runtime = await open({ ...ONE, ...options });
  return { runtime, calls: new Calls(runtime, concurrency, access) };
}

test("n calls wait at once and end in any order, while other kernels pass those that have no seat", async () => {
  const { runtime, calls } = await start(3);
  const tasks = times(6, (id) => calls.submit(id));
  await calls.reached(3);
  const x = blank(runtime, 2);
  runtime.submit(count, { x }, { start: 5 });
  expect(await list(runtime, x)).toEqual([5, 6]);
  expect(calls.started).toEqual([0, 1, 2]);
  calls.release(2);
  expect(await tasks[2].result).toBe(2);
  await calls.reached(4);
  expect([calls.started, tasks[0].status]).toEqual([[0, 1, 2, 3], "pending"]);
  calls.release(0, 1, 3, 4, 5);
  expect(await Promise.all(tasks.map(({ result }) => result))).toEqual([0, 1, 2, 3, 4, 5]);
});

test("each worker has n seats", async () => {
  const { runtime, calls } = await start(2, { workers: 2 });
  const events = listen(runtime, "task");
  times(4, (id) => calls.submit(id));
  await calls.reached(4);
  calls.release(0, 1, 2, 3);
  await runtime.wait();
  expect(events.map(({ worker }) => worker).toSorted()).toEqual([0, 0, 1, 1]);
});

test("a free seat goes by priority, and then to the scopes in turn", async () => {
  const { runtime, calls } = await start(1);
  const passed = () => runtime.submit(count, { x: blank(runtime, 1) }, {}, { priority: -1 }).done;
  times(4, (id) => calls.submit(id));
  await passed();
  calls.submit(4, { scope: runtime.scope() });
  calls.submit(5, { priority: 1 });
  await passed();
  calls.release(0, 1, 2, 3, 4, 5);
  await calls.reached(6);
  expect(calls.started.slice(0, 2)).toEqual([0, 5]);
  expect(calls.started.indexOf(4)).toBeLessThan(calls.started.indexOf(3));
});

test.each(["readwrite", "commute", "accumulate"])("calls that share a buffer to %s lose no update", async (access) => {
  const { runtime, calls } = await start(4, {}, access);
  const x = runtime.buffer(Int32Array.of(100));
  times(8, (id) => calls.submit(id, { x }));
  runtime.submit(affine, { x }, { times: 2 });
  await calls.reached(access === "accumulate" ? 4 : 1);
  calls.release(7, 6, 5, 4, 3, 2, 1, 0);
  expect(await list(runtime, x)).toEqual([2 * 136]);
});

test("calls wait for memory, and for inputs that were spilled", async () => {
  const { runtime, calls } = await start(8, { hostMemory: "1MiB" });
  const buffers = times(12, (id) => runtime.buffer(ints(65_536, () => id)));
  for (const [id, x] of buffers.entries()) calls.submit(id, { x });
  await calls.reached(2);
  calls.release(...times(12, (i) => i));
  for (const [id, x] of buffers.entries()) expect((await runtime.read(x))[0]).toBe(2 * id + 1);
});

test("a call that has no seat yet can be cancelled, and one that is waiting cannot", async () => {
  const { calls } = await start(1);
  const tasks = times(3, (id) => calls.submit(id));
  await calls.reached(1);
  expect([tasks[0].cancel(), tasks[1].cancel()]).toEqual([false, true]);
  calls.release(0, 1, 2);
  await tasks[2].done;
  expect([tasks.map(({ status }) => status), calls.started]).toEqual([
    ["done", "cancelled", "done"],
    [0, 2],
  ]);
});

describe("a call fails alone", () => {
  test.each([
    ["throw", "KERNEL_FAILED", "it broke"],
    ["timer", "WORKER_CRASHED", "stray"],
    ["rejection", "WORKER_CRASHED", "stray"],
    ["exit", "WORKER_CRASHED", "process.exit(3)"],
  ])("by %s", async (act, code, text) => {
    const { runtime, calls } = await start(3);
    const x = blank(runtime, 1);
    const tasks = [calls.submit(0), calls.submit(1, { act, x }), calls.submit(2), calls.submit(3)];
    const dependent = runtime.submit(affine, { x });
    await calls.reached(3);
    calls.release(1);
    expect(await rejection(tasks[1].done)).toMatchObject({
      code,
      task: tasks[1].id,
      message: expect.stringContaining(text),
    });
    await calls.reached(4);
    calls.release(0, 2, 3);
    expect(await Promise.all([0, 2, 3].map((id) => tasks[id].result))).toEqual([0, 2, 3]);
    expect([dependent.status, calls.started]).toEqual(["skipped", [0, 1, 2, 3]]);
  });

  test.each(["wait", "spin"])("at its time limit, if it would %s for ever", async (act) => {
    const { runtime, calls } = await start(3);
    const others = [calls.submit(0), calls.submit(1, { timeout: 60_000 })];
    await calls.reached(2);
    if (act === "spin") calls.release(2);
    const x = blank(runtime, 1);
    const late = calls.submit(2, { act, x, timeout: 50 });
    expect(await rejection(late.done)).toMatchObject({ code: "TIMEOUT", task: late.id });
    runtime.submit(count, { x }, { start: 9 });
    expect(await list(runtime, x)).toEqual([9]);
    calls.release(0, 1);
    expect(await Promise.all(others.map(({ result }) => result))).toEqual([0, 1]);
  });

  test("and keeps its memory for as long as it may write there", async () => {
    const { runtime, calls } = await start(2);
    const x = blank(runtime, 1);
    const [other, failing] = [calls.submit(0), calls.submit(1, { act: "timer", x })];
    await calls.reached(2);
    calls.release(1);
    await rejection(failing.done);
    const overwrite = runtime.submit(count, { x });
    await runtime.submit(count, { x: blank(runtime, 1) }).done;
    expect(overwrite.status).toBe("pending");
    calls.release(0);
    await Promise.all([other.done, overwrite.done]);
  });
});

test("a call that times out because another has blocked their thread says so", async () => {
  const { calls } = await start(2);
  const tasks = [calls.submit(0, { timeout: 600 }), calls.submit(1, { act: "spin", timeout: 600 })];
  calls.release(1);
  const [blocked, spinning] = await Promise.all(tasks.map(({ done }) => rejection(done)));
  expect(blocked.message).toMatch(/time limit of 600 ms, while another task, of call, held its thread$/);
  expect(spinning.message).toMatch(/time limit of 600 ms$/);
});

test("an ordinary task that is stopped, or that crashes, leaves the waiting calls alone", async () => {
  const { runtime, calls } = await start(1);
  const waiting = calls.submit(0);
  await calls.reached(1);
  const run = (cpu, options?) =>
    rejection(runtime.submit(defineKernel({ name: "k", buffers: {}, cpu }), {}, {}, options).done);
  expect(
    (
      await run(
        () => {
          for (;;);
        },
        { timeout: 20 },
      )
    ).code,
  ).toBe("TIMEOUT");
  expect((await run(() => process.exit(1))).code).toBe("WORKER_CRASHED");
  calls.release(0);
  expect(await waiting.result).toBe(0);
});

test("an error that a finished call left behind is a warning", async () => {
  const { runtime, calls } = await start(2);
  const warned = new Promise((resolve) => runtime.on("warning", resolve));
  const [waiting] = [calls.submit(0), calls.submit(1, { act: "leave" })];
  calls.release(1);
  expect((await warned).message).toMatch(/a finished task of call left running.*stray/);
  calls.release(0);
  expect(await waiting.result).toBe(0);
});

test("an error from a kept connection fails the calls that may be waiting on it", async () => {
  const { calls } = await start(2);
  calls.release(0);
  await calls.submit(0, { act: "connection" }).done;
  const waiting = calls.submit(1);
  await calls.reached(2);
  calls.release(CALLS - 1);
  expect((await rejection(waiting.done)).message).toMatch(/an earlier task of its kernel.*stray/);
});

test("if a thread dies, all its calls fail and say so, and later ones get a new thread", async () => {
  const { calls } = await start(2);
  const tasks = [calls.submit(0), calls.submit(1, { act: "die" }), calls.submit(2)];
  await calls.reached(2);
  calls.release(1, 2);
  for (const task of tasks.slice(0, 2))
    expect((await rejection(task.done)).message).toContain("It was running 2 calls");
  expect(await tasks[2].result).toBe(2);
});

test("waiting calls keep the process alive, and their idle thread does not", async () => {
  const result = await resultOf(async ({ createRuntime, defineKernel: define }) => {
    const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
    const cpu = () => new Promise((resolve) => setTimeout(resolve, 50, 7));
    const kernel = define({ name: "k", buffers: {}, returns: true, concurrency: 2, cpu });
    console.log(await runtime.submit(kernel, {}).result);
  });
  expect(result).toBe(7);
});
