import { createSimulation, defineKernel, describeMachine, listAdapters } from "@millrace/library";
import { expect, test, vi } from "vitest";
import { describeWebGpu, fastWebGpu } from "../../../test/support/gpu.js";
import { openModel } from "./cuda-model.js";
import { destroyGpu, open, WEBGPU } from "./support.js";

const KEYS = ["kind", "hasF64", "workgroupBytes", "workgroupThreads", "computeCapability", "multiprocessors"];
const factsOf = ({ devices }) => devices.map((device) => KEYS.map((key) => device[key]));
const simulated = (runtime) => createSimulation({ machine: describeMachine(runtime) });

describeWebGpu("under WebGPU", () => {
  test("a device has its adapter's limits, and so has its simulation", async () => {
    const runtime = await open(WEBGPU);
    const { limits } = (await listAdapters({ gpuApi: "webgpu" })).adapters[fastWebGpu];
    const [bytes, threads] = [limits.maxComputeWorkgroupStorageSize, limits.maxComputeInvocationsPerWorkgroup];
    expect(factsOf(runtime)).toEqual([["gpu", false, bytes, threads, undefined, undefined]]);
    expect(factsOf(simulated(runtime))).toEqual(factsOf(runtime));
  });
});

test("a card says what it is, and so does its simulation", async () => {
  const { runtime } = await openModel({ cards: [{ capability: 86, multiprocessors: 28 }] }, { gpus: [0], workers: 1 });
  expect(factsOf(runtime)).toEqual([
    ["gpu", true, 49_152, 1024, 86, 28],
    ["cpu", true, undefined, undefined, undefined, undefined],
  ]);
  expect(factsOf(simulated(runtime))).toEqual(factsOf(runtime));
});

test("devices is the same frozen list in every scope, until a device is lost", async () => {
  const { runtime } = await openModel({ cards: [{ capability: 86, multiprocessors: 28 }] }, { gpus: [0], workers: 1 });
  const { devices } = runtime;
  const seen = [];
  const kernel = defineKernel({ name: "look", buffers: {}, expand: (scope) => void seen.push(scope.devices) });
  for (const on of [undefined, "cpu", "cpu"]) runtime.submit(kernel, {}, {}, { on });
  expect(seen[0]).toBe(devices);
  expect(seen[1]).toBe(seen[2]);
  expect(seen[1]).toEqual([devices[1]]);
  expect([devices, ...devices].map(Object.isFrozen)).toEqual([true, true, true]);
  destroyGpu(runtime, "gpu0");
  await vi.waitFor(() => expect(runtime.devices).toEqual([devices[1]]));
});
