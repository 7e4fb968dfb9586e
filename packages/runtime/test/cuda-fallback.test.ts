// A shader that the compiler cannot take, on a CUDA device. Without a real card, the model stands for CUDA, and a software
// adapter for the same card under WebGPU.
import { defineKernel } from "@millrace/library";
import { expect, test, vi } from "vitest";
import { describeWebGpu, fastGpuApi, fastWebGpu, isOnModel } from "../../../test/support/gpu.js";
import { openModel } from "./cuda-model.js";
import { affine, blank, count, expectValues, GPU, list, listen, open, rejection, slot, times } from "./support.js";

const hasCard = fastGpuApi === "cuda" && !isOnModel;
const webGpu = vi.hoisted(() => ({ opens: undefined }));

vi.mock("../../devices/src/adapters/list-adapters.js", async (importOriginal) => {
  const original = await importOriginal();
  async function listAdapters(api) {
    const { adapters, problems } = await original.listAdapters(api);
    const twin = (await original.listAdapters("webgpu")).adapters.find(({ index }) => index === webGpu.opens);
    // Without a selector, the CUDA thread looks a real card up by its UUID.
    const changes = twin ? { name: twin.name, selector: twin.selector } : { selector: undefined, uuid: "unknown" };
    const asTwin = (adapter) => ({ ...adapter, ...changes });
    return { adapters: adapters.map(asTwin), problems };
  }
  return { ...original, listAdapters };
});

async function openCard(opens, options = {}) {
  webGpu.opens = opens;
  return hasCard ? open({ ...GPU, ...options }) : (await openModel({}, { gpus: [0], ...options })).runtime;
}

// The compiler inlines every call, and does not follow a chain as long as this one.
const calls = times(400, (n) => `fn g${n + 1}() -> i32 { return g${n}(); }`);
const beyond = defineKernel({
  name: "beyond",
  buffers: { x: slot("read"), y: slot("write"), sum: slot("accumulate", "f32") },
  params: { limit: { type: "i32", default: 2 ** 30 } },
  gpu: {
    each: "y",
    header: `fn g0() -> i32 { return 1; } ${calls.join(" ")}`,
    wgsl: "y[i] = x[i] + g400() + i32(shapes.x[0]); accumulate_sum(0, 0.5); if (x[i] > params.limit) { fail(i); }",
    canFail: true,
  },
});

const buffersOf = (runtime) => ({
  x: blank(runtime, 1000),
  y: blank(runtime, 1000),
  sum: runtime.buffer(Float32Array.of(1)),
});

describeWebGpu("where WebGPU can open the card", () => {
  test.each([false, true])(
    "it runs there, between the card's other tasks, with one warning (check: %s)",
    async (check) => {
      const runtime = await openCard(fastWebGpu, { check });
      const warnings = listen(runtime, "warning");
      const { x, y, sum } = buffersOf(runtime);
      runtime.submit(count, { x });
      runtime.submit(beyond, { x, y, sum });
      runtime.submit(affine, { x: y }, { times: 2 });
      runtime.submit(beyond, { x: y, y: x, sum });
      await expectValues(runtime, x, (i) => 2 * (i + 1001) + 1001);
      expect(await list(runtime, sum)).toEqual([1001]);
      expect(warnings.map(({ message }) => message)).toEqual([expect.stringMatching(/"beyond" runs through WebGPU/)]);
      const failing = runtime.submit(beyond, { x, y, sum }, { limit: 3010 });
      expect(await rejection(failing.done)).toMatchObject({ code: "KERNEL_FAILED", failCode: 4 });
    },
  );

  test("a dispatch that is too long for WebGPU runs in parts", async () => {
    const runtime = await openCard(fastWebGpu);
    const long = defineKernel({
      name: "long",
      buffers: { x: slot("write") },
      params: { scale: "f32" },
      gpu: {
        workgroups: [70_000],
        wgsl: `fn g0() -> i32 { return 1; } ${calls.join("\n")}
          @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
            x[id.x] = i32(params.scale * f32(id.x)) + g400();
          }`,
      },
    });
    const x = blank(runtime, 70_000);
    runtime.submit(long, { x }, { scale: 2 });
    await expectValues(runtime, x, (i) => 2 * i + 1);
  });
});

test("where it cannot, the task fails with both reasons", async () => {
  const runtime = await openCard(undefined);
  expect(await rejection(runtime.submit(beyond, buffersOf(runtime)).done)).toMatchObject({
    code: "SHADER_INVALID",
    message: expect.stringMatching(/compiler cannot take its WGSL .* nor can WebGPU run it: it cannot open this card/),
  });
});
