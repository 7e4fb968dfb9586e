import { defineKernel } from "@millrace/library";
import { expect, onTestFinished, test } from "vitest";
import { openModel } from "./cuda-model.js";
import { open } from "./support.js";

const increment = defineKernel({
  name: "increment",
  buffers: { x: { access: "readwrite", type: "f32" } },
  gpu: { each: "x", wgsl: "x[i] += 1;" },
});

/** Gives a function that counts the threads that have been started since. */
function watchThreads() {
  let count = 0;
  const note = () => count++;
  process.on("worker", note);
  onTestFinished(() => void process.off("worker", note));
  return () => count;
}

test("beside a GPU, all the workers start with the first task that goes to one", async () => {
  const { runtime } = await openModel({}, { gpus: [0], workers: 3, lazyWorkers: true });
  const started = watchThreads();
  const x = runtime.buffer(Float32Array.of(1));
  const runOn = async (on) => {
    runtime.submit(increment, { x }, {}, { on });
    return [(await runtime.read(x))[0], started()];
  };
  expect([await runOn("gpu"), await runOn("cpu"), await runOn("cpu")]).toEqual([
    [2, 0],
    [3, 3],
    [4, 3],
  ]);
});

test("without a GPU they start at once", async () => {
  const started = watchThreads();
  await open({ gpus: "none", workers: 2, lazyWorkers: true });
  expect(started()).toBe(2);
});
