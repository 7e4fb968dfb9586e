import { execFileSync } from "node:child_process";
import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { defineKernel } from "@millrace/library";
import { describe, expect, onTestFinished, test } from "vitest";
import { affine, blank, count, ints, list, sharedInts, slot } from "./samples.js";
import { CPU, open, rejection, temporaryFolder } from "./support.js";

/** Blocks in a read from a pipe, straight into its buffer. */
const readPipe = defineKernel({
  name: "read-pipe",
  buffers: { x: slot("readwrite") },
  params: { descriptor: "i32" },
  cpu: ({ x }, { descriptor }) => void process.getBuiltinModule("node:fs").readSync(descriptor, x),
});

/** Times a task out on the only worker. `release` lets its system call return, having written -1 to x[0]. */
async function stuckOn(makeBuffer) {
  const runtime = await open({ ...CPU, workers: 1 });
  const pipe = join(temporaryFolder(), "pipe");
  execFileSync("mkfifo", [pipe]);
  const descriptor = openSync(pipe, "r+");
  const release = () => void writeSync(descriptor, Int32Array.of(-1));
  onTestFinished(() => (release(), runtime.close().then(() => closeSync(descriptor))));
  const x = makeBuffer(runtime);
  const task = runtime.submit(readPipe, { x }, { descriptor }, { timeout: 300 });
  return { runtime, x, task, release };
}

describe.skipIf(process.platform === "win32")("a body that is stuck in a system call", () => {
  test("times out, has its dependents skipped, and gives way to other tasks, all while it is stuck", async () => {
    const { runtime, x, task } = await stuckOn((scope) => blank(scope, 1));
    const [dependent, y] = [runtime.submit(affine, { x }), blank(runtime, 2)];
    runtime.submit(count, { x: y });
    expect(await rejection(task.done)).toMatchObject({ code: "TIMEOUT", device: "cpu" });
    expect(await rejection(runtime.wait())).toMatchObject({ code: "TIMEOUT" });
    expect(await rejection(runtime.read(x))).toMatchObject({ code: "POISONED" });
    expect([dependent.status, await list(runtime, y)]).toEqual(["skipped", [0, 1]]);
  });

  test("cannot spoil the value that heals its tile", async () => {
    let whole;
    const { runtime, task, release } = await stuckOn((scope) => (whole = scope.buffer(ints(4))).tiles([2]).at(1));
    await rejection(task.done);
    const healing = runtime.submit(count, { x: whole }, { start: 10 });
    await runtime.submit(count, { x: blank(runtime, 1) }).done;
    expect(healing.status).toBe("pending");
    release();
    expect(await list(runtime, whole)).toEqual([10, 11, 12, 13]);
  });

  test("keeps a borrowed array from being given back", async () => {
    const data = sharedInts(1);
    const { runtime, x, task, release } = await stuckOn((scope) => scope.buffer({ data, borrow: true }));
    await rejection(task.done);
    x.dispose();
    const returned = runtime.wait().catch(() => data[0]);
    await runtime.submit(count, { x: blank(runtime, 1) }).done;
    release();
    expect(await returned).toBe(-1);
  });
});
