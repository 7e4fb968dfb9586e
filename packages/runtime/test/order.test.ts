import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, broken, count, ints, list, sharedInts, slot, times } from "./samples.js";
import { BOTH, CPU, describeGpu, Gate, listen, onEachDevice, open, rejection, share, statsOf } from "./support.js";

/** Doubles every element, halving the buffer until the pieces are small. */
const doubleAll = defineKernel({
  name: "double-all",
  buffers: { x: slot("readwrite") },
  expand(scope, { x }) {
    if (x.length <= 2) return void scope.submit(affine, { x }, { times: 2 });
    const halves = x.tiles([Math.ceil(x.length / 2)]);
    for (const half of [0, 1]) scope.submit(doubleAll, { x: halves.at(half) });
  },
});

const recursive = (expand, access = "readwrite") =>
  defineKernel({ name: "parent", buffers: { x: slot(access) }, expand });

onEachDevice((newScope) => {
  test("reads see the value at their place in the order", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(2));
    const reads = times(4, (step) => {
      scope.submit(affine, { x }, { times: 10, plus: step });
      return list(scope, x);
    });
    expect(await Promise.all(reads)).toEqual([
      [0, 10],
      [1, 101],
      [12, 1012],
      [123, 10123],
    ]);
  });

  test("one buffer may be read through two slots", async () => {
    const scope = newScope();
    const [x, sum] = [scope.buffer(ints(3)), blank(scope, 3)];
    scope.submit(add, { a: x, b: x, sum });
    expect(await list(scope, sum)).toEqual([0, 2, 4]);
  });

  test("one buffer named twice is refused if either use writes, and nothing is submitted", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(3));
    expect(() => scope.submit(add, { a: blank(scope, 3), b: x, sum: x })).toThrow(
      expect.objectContaining({ code: "OVERLAPPING_BUFFERS", message: expect.stringMatching(/"b".*"sum"/) }),
    );
    expect(await list(scope, x)).toEqual([0, 1, 2]);
  });

  test("so are two buffers that borrow the same memory, but not its separate parts", async () => {
    const scope = newScope();
    const data = sharedInts(8);
    data.set(ints(8));
    const borrow = (begin, end, shape?) => scope.buffer({ data: data.subarray(begin, end), shape, borrow: true });
    const column = (j) => borrow(0, 8, [4, 2]).tiles([4, 1]).at(0, j);
    const double = (a, sum) => () => scope.submit(add, { a, b: a, sum });
    for (const [a, sum] of [
      [borrow(0, 4), borrow(0, 4)],
      [borrow(0, 4), borrow(3, 7)],
      [column(1), column(1)],
      [borrow(4, 8), column(0)],
    ])
      expect(double(a, sum)).toThrow(expect.objectContaining({ code: "OVERLAPPING_BUFFERS" }));
    const [low, high] = [borrow(0, 4), borrow(4, 8)];
    scope.submit(add, { a: low, b: borrow(0, 4), sum: high });
    expect(await list(scope, high)).toEqual([0, 2, 4, 6]);
    expect(double(column(0), column(1))).not.toThrow();
  });

  test("the children of a recursive task take its place in the order", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(9));
    scope.submit(affine, { x }, { plus: 1 });
    scope.submit(doubleAll, { x });
    scope.submit(affine, { x }, { plus: 1 });
    expect(await list(scope, x)).toEqual(times(9, (i) => 2 * (i + 1) + 1));
  });
});

describe("dependencies", () => {
  const newScope = share(CPU);

  test("readers of one buffer run at once, and a writer waits for them all", async () => {
    const scope = newScope();
    const [first, second] = [new Gate(scope), new Gate(scope)];
    const x = blank(scope, 1);
    const reader = first.hold(x, "read");
    second.hold(x, "read");
    const writer = scope.submit(count, { x }, { start: 5 });
    await Promise.all([first.reached(), second.reached()]);
    first.open();
    await reader.done;
    await scope.submit(count, { x: blank(scope, 1) }).done;
    expect(writer.status).toBe("pending");
    second.open();
    expect(await list(scope, x)).toEqual([5]);
  });

  test("`after` orders tasks that share no buffer, while others pass them", async () => {
    const scope = newScope();
    const gate = new Gate(scope);
    const later = scope.submit(count, { x: blank(scope, 1) }, {}, { after: [gate.hold()] });
    await gate.reached();
    await scope.submit(count, { x: blank(scope, 1) }).done;
    expect(later.status).toBe("pending");
    gate.open();
    await later.done;
  });

  test("higher priority goes first, then submission order", async () => {
    const runtime = await open({ ...CPU, workers: 1, policy: "eager" });
    const gate = new Gate(runtime);
    gate.hold();
    await gate.reached();
    const events = listen(runtime, "task");
    for (const [id, priority] of Object.entries({ d: -1, b: 0, a: 5, c: 0 }))
      runtime.submit(count, { x: blank(runtime, 1) }, {}, { id, priority });
    gate.open();
    await runtime.wait();
    expect(events.slice(1).map(({ id }) => id)).toEqual(["a", "b", "c", "d"]);
  });

  test("dependency events name the tasks that wait for each other", async () => {
    const runtime = await open(CPU);
    const [edges, tasks] = [listen(runtime, "dependency"), listen(runtime, "task")];
    const [x, gate] = [blank(runtime, 1), new Gate(runtime)];
    const first = gate.hold(x, "readwrite", { id: "first" });
    runtime.submit(affine, { x }, {}, { id: "by-buffer" });
    runtime.submit(count, { x: blank(runtime, 1) }, {}, { id: "by-after", after: [first] });
    gate.open();
    await runtime.wait();
    const idOf = (index) => tasks.find((task) => task.index === index).id;
    expect(edges.map(({ from, to }) => `${idOf(from)} ${idOf(to)}`)).toEqual(["first by-buffer", "first by-after"]);
  });

  test("`wait` covers the work submitted before it, and no more", async () => {
    const scope = newScope();
    scope.submit(count, { x: blank(scope, 1) });
    const waiting = scope.wait();
    const held = new Gate(scope).hold();
    await waiting;
    expect(held.status).toBe("pending");
  });
});

describe("recursive tasks", () => {
  const newScope = share(CPU);

  test("`done` and `after` cover all the children, and reports count the leaves", async () => {
    const runtime = await open(CPU);
    const events = listen(runtime, "task");
    const parent = runtime.submit(doubleAll, { x: blank(runtime, 8) }, {}, { id: "all" });
    await runtime.submit(count, { x: blank(runtime, 1) }, {}, { id: "next", after: [parent] }).done;
    expect(parent.status).toBe("done");
    expect(events.map(({ id }) => id.split("/")[0])).toEqual(["all", "all", "all", "all", "next"]);
    expect(runtime.stats().tasks.done).toBe(5);
  });

  test("`cancel` covers the children", async () => {
    const scope = newScope();
    const x = blank(scope, 8);
    const gate = new Gate(scope);
    gate.hold(x);
    const parent = scope.submit(doubleAll, { x });
    expect(parent.cancel()).toBe(true);
    gate.open();
    expect(await rejection(parent.done)).toMatchObject({ code: "CANCELLED" });
    expect(await rejection(scope.read(x))).toMatchObject({ code: "POISONED" });
  });

  test("a child's failure fails the parent, skips what comes after it, and is reported once", async () => {
    const scope = newScope();
    const parent = scope.submit(
      recursive((inner, { x }) => void inner.submit(broken, { x })),
      { x: blank(scope, 1) },
    );
    const next = scope.submit(count, { x: blank(scope, 1) }, {}, { after: [parent] });
    const error = await rejection(scope.wait());
    expect(error).toMatchObject({ code: "KERNEL_FAILED", kernel: "broken" });
    expect(await rejection(parent.done)).toBe(error);
    expect([parent.status, next.status]).toEqual(["failed", "skipped"]);
    await scope.wait();
  });

  test("a fill or a copy among the children carries the parent's id, and takes no number", () => {
    const scope = newScope();
    const ids = [];
    const parent = recursive((inner, { x }) => {
      ids.push(inner.fill(x, 1).id, inner.copy(x, blank(inner, 1)).id, inner.submit(count, { x }).id);
    });
    scope.submit(parent, { x: blank(scope, 1) }, {}, { id: "step" });
    expect(ids).toEqual(["step/fill", "step/copy", "step/0"]);
  });

  test("one with no children is done, or skipped if it comes after a failure", async () => {
    const scope = newScope();
    const [empty, x] = [recursive(() => {}), blank(scope, 1)];
    await scope.submit(empty, { x }).done;
    const after = [scope.submit(broken, { x: blank(scope, 1) })];
    expect(await rejection(scope.submit(empty, { x }, {}, { after }).done)).toMatchObject({ code: "SKIPPED" });
  });

  test("its temporary buffers are freed after their last use", async () => {
    const runtime = await open(CPU);
    const x = runtime.buffer(ints(100));
    const triple = recursive((scope, buffers) => {
      const [once, twice] = [blank(scope, 100), blank(scope, 100)];
      scope.copy(buffers.x, once);
      scope.submit(add, { a: once, b: once, sum: twice });
      scope.submit(add, { a: once, b: twice, sum: buffers.x });
    });
    runtime.submit(triple, { x });
    expect(await list(runtime, x)).toEqual(times(100, (i) => 3 * i));
    expect(runtime.stats().devices[0].memory.inUse).toBe(400);
  });

  test("an `expand` without a base case is refused, and the runtime goes on", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(1));
    const endless = recursive((inner, buffers) => {
      inner.fill(buffers.x, 2);
      inner.submit(endless, buffers);
    });
    expect(() => scope.submit(endless, { x })).toThrow("expand of parent is nested 256 deep");
    scope.fill(x, 3);
    expect(await list(scope, x)).toEqual([3]);
  });

  test("an `expand` that throws leaves no half-made result to be read", async () => {
    const scope = newScope();
    const x = blank(scope, 4);
    const faulty = recursive((inner, buffers) => {
      inner.submit(count, { x: buffers.x.tiles([2]).at(0) }, { start: 1 });
      for (const until = performance.now() + 20; performance.now() < until;)
        inner.submit(count, { x: blank(inner, 1) });
      throw new RangeError("no second half");
    });
    expect(() => scope.submit(faulty, { x })).toThrow(RangeError);
    expect(await rejection(scope.read(x))).toMatchObject({ code: "POISONED" });
  });

  test("an `expand` that refuses its arguments before submitting anything spoils nothing", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(2));
    const fussy = recursive(() => {
      throw new RangeError("too short");
    });
    expect(() => scope.submit(fussy, { x })).toThrow("too short");
    expect(await list(scope, x)).toEqual([0, 1]);
  });

  test("a hint that comes to nothing does not count against it", async () => {
    const scope = newScope();
    const x = blank(scope, 2);
    scope.submit(broken, { x });
    const hinting = recursive((inner, buffers) => {
      inner.stage(buffers.x);
      inner.submit(count, buffers);
    }, "write");
    await expect(scope.submit(hinting, { x }).done).resolves.toBeUndefined();
  });

  test("a child cannot write what its parent only reads", () => {
    const scope = newScope();
    const cheat = recursive((inner, { x }) => void inner.fill(x.tiles([1]).at(0), 1), "read");
    expect(() => scope.submit(cheat, { x: blank(scope, 2) })).toThrow("which its parent task declares as read");
  });
});

describeGpu("placement", () => {
  test("`on` is obeyed, by children too, as a value goes back and forth", async () => {
    const runtime = await open(BOTH);
    const events = listen(runtime, "task");
    const x = runtime.buffer(ints(4));
    for (const on of ["gpu", "cpu", "gpu0", "cpu"]) runtime.submit(doubleAll, { x }, {}, { on, id: on });
    expect(await list(runtime, x)).toEqual([0, 16, 32, 48]);
    expect(events.map(({ id, device }) => id.slice(0, 3) === device.slice(0, 3))).toEqual(times(8, () => true));
  });

  test("a task that no device can run fails with the reasons", async () => {
    const runtime = await open(CPU);
    runtime.submit(count, { x: blank(runtime, 1) }, {}, { on: "gpu" });
    expect(await rejection(runtime.wait())).toMatchObject({
      code: "NO_DEVICE",
      message: expect.stringContaining("no GPU is open"),
    });
  });
});

test("the CPU's maxInFlight is the most workers that had a task at once", async () => {
  const runtime = await open({ ...CPU, workers: 3, costs: false });
  const gate = new Gate(runtime);
  await runtime.submit(count, { x: blank(runtime, 1) }).done;
  expect(statsOf(runtime, "cpu").maxInFlight).toBe(1);
  times(2, () => gate.hold());
  await gate.reached(2);
  gate.open();
  await runtime.wait();
  expect(statsOf(runtime, "cpu").maxInFlight).toBe(2);
});
