import { createRuntime, defineKernel, record } from "@millrace/library";
import { expect, test } from "vitest";
import { describeGpu, fastGpu } from "../../../test/support/gpu.js";

const double = defineKernel({
  name: "double",
  buffers: { x: { access: "readwrite", type: "f32" } },
  cpu: ({ x }) => x.forEach((value, i) => (x[i] = 2 * value)),
  gpu: { each: "x", wgsl: "x[i] *= 2.0;" },
});

describeGpu("a recording of a real run", () => {
  test("agrees with the stats, and joins tasks across a copy and the gathering of tiles", async () => {
    const runtime = await createRuntime({ gpus: [fastGpu], workers: 1, costs: false });
    const recording = record(runtime);
    const x = runtime.buffer({ data: new Float32Array(1024).fill(1), name: "x" });
    const y = runtime.buffer({ type: "f32", shape: [1024] });
    runtime.submit(double, { x: x.tiles([512]).at(0) }, {}, { on: "gpu" });
    runtime.copy(x, y);
    runtime.submit(double, { x: y }, {}, { on: "cpu" });
    runtime.submit(double, { x: y }, {}, { on: "gpu" });
    expect((await runtime.read(y))[0]).toBe(8);
    await runtime.wait();
    const [gpu] = runtime.stats().devices;
    await runtime.close();

    const { devices, links, criticalPath } = recording.profile();
    expect(devices.map(({ id, tasks }) => `${id}: ${tasks}`)).toEqual(["gpu0: 2", "cpu: 1"]);
    expect(links.filter(({ device }) => device === "gpu0").map(({ bytes }) => bytes)).toEqual([
      gpu.bytesIn,
      gpu.bytesOut,
    ]);
    expect(criticalPath.tasks).toBe(3);
    expect(JSON.parse(recording.trace()).traceEvents.filter(({ ph }) => ph === "s")).toHaveLength(2);
    expect(recording.report()).toContain("peak ");
  });
});
