// Existing CUDA kernels as bodies, on a real card if there is one and else on the model.
import { defineKernel } from "@millrace/library";
import { expect, test } from "vitest";
import { fastGpuApi, isOnModel } from "../../../test/support/gpu.js";
import { openModel } from "./cuda-model.js";
import { GPU, list, open, rejection, slot } from "./support.js";

const hasCard = fastGpuApi === "cuda" && !isOnModel;
const openCard = async (options = {}) =>
  hasCard ? open({ ...GPU, ...options }) : (await openModel({}, { gpus: [0], ...options })).runtime;

/** y[i] = x[i] * factor + offset, for i below count. */
const SCALE = `
.version 7.0
.target sm_60
.address_size 64
.visible .entry scale(.param .u64 x, .param .u64 y, .param .u32 count, .param .f64 factor, .param .f32 offset) {
  .reg .u32 %i, %block, %size, %count;
  .reg .u64 %at, %from, %to;
  .reg .f64 %value, %factor, %offset;
  .reg .f32 %narrow;
  .reg .pred %beyond;
  mov.u32 %i, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mad.lo.u32 %i, %block, %size, %i;
  ld.param.u32 %count, [count];
  setp.ge.u32 %beyond, %i, %count;
  @%beyond bra END;
  mul.wide.u32 %at, %i, 8;
  ld.param.u64 %from, [x];
  ld.param.u64 %to, [y];
  add.u64 %from, %from, %at;
  add.u64 %to, %to, %at;
  ld.param.f64 %factor, [factor];
  ld.param.f32 %narrow, [offset];
  cvt.f64.f32 %offset, %narrow;
  ld.global.f64 %value, [%from];
  fma.rn.f64 %value, %value, %factor, %offset;
  st.global.f64 [%to], %value;
END:
  ret;
}`;

function scale({ cuda, ...changes } = {}) {
  return defineKernel({
    name: "scale",
    buffers: { x: slot("read", "f64"), y: slot("write", "f64") },
    params: {
      count: { type: "u32", default: 5 },
      factor: { type: "f64", default: 0.1 },
      offset: { type: "f32", default: 2 },
    },
    cuda: { ptx: SCALE, entry: "scale", grid: ["ceil(params.count / 2)"], block: [2], ...cuda },
    ...changes,
  });
}

async function run(runtime, kernel, params = {}) {
  const [x, y] = [runtime.buffer(Float64Array.of(0, 10, 20, 40, 80)), runtime.buffer({ type: "f64", shape: [5] })];
  await runtime.submit(kernel, { x, y }, params).done;
  return list(runtime, y);
}

async function failureOf(runtime, kernel, params?) {
  const error = await rejection(run(runtime, kernel, params));
  await runtime.wait().catch(() => {});
  return error;
}

test("a cuda body gets its slots' pointers and then its parameters, and is preferred to WGSL", async () => {
  const runtime = await openCard();
  expect(await run(runtime, scale())).toEqual([2, 3, 4, 6, 10]);
  expect(await run(runtime, scale({ gpu: { each: "y", wgsl: "y[i] = -1;" } }), { offset: 0.5 })).toEqual([
    0.5, 1.5, 2.5, 4.5, 8.5,
  ]);
  expect(await run(runtime, scale({ cuda: { sharedBytes: 60_000 } }))).toEqual([2, 3, 4, 6, 10]);
});

test.each([
  ["PTX that does not assemble", { cuda: { ptx: SCALE.replace("fma.rn", "fmx.rn") } }, /does not load: .*fmx/s],
  ["a wrong entry", { cuda: { entry: "scales" } }, /has no entry "scales"/],
  [
    "a parameter of the wrong type",
    {
      params: {
        count: { type: "u32", default: 5 },
        factor: { type: "f32", default: 1 },
        offset: { type: "f32", default: 1 },
      },
    },
    /takes \(u64, u64, u32, f64, f32\), but .* \(x: pointer, y: pointer, count: u32, factor: f32, offset: f32\)/,
  ],
  ["a missing parameter", { params: { count: { type: "u32", default: 5 } } }, /takes \(u64, u64, u32, f64, f32\)/],
])("%s fails the task, and the card goes on", async (_, changes, message) => {
  const runtime = await openCard();
  expect(await failureOf(runtime, scale(changes))).toMatchObject({
    code: "SHADER_INVALID",
    message: expect.stringMatching(message),
  });
  expect(await run(runtime, scale())).toEqual([2, 3, 4, 6, 10]);
});

test("a launch that the driver refuses fails its task, and the card goes on", async () => {
  const runtime = await openCard();
  const error = await failureOf(runtime, scale({ cuda: { sharedBytes: 2 ** 20 } }));
  expect(error).toMatchObject({ code: "KERNEL_FAILED", message: expect.stringMatching(/the GPU rejected it/) });
  expect(await run(runtime, scale())).toEqual([2, 3, 4, 6, 10]);
});

test("check finds what a cuda body leaves unwritten", async () => {
  const runtime = await openCard({ check: true });
  expect(await run(runtime, scale())).toEqual([2, 3, 4, 6, 10]);
  expect(await failureOf(runtime, scale(), { count: 4 })).toMatchObject({ code: "CHECK_FAILED" });
});

test.runIf(hasCard)("CUDA source is compiled, and its mistakes are quoted", async () => {
  const runtime = await openCard();
  const source = `__global__ void scale(const double* x, double* y, unsigned count, double factor, float offset) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = x[i] * factor + offset;
  }`;
  expect(await run(runtime, scale({ cuda: { ptx: undefined, source } }))).toEqual([2, 3, 4, 6, 10]);
  const error = await failureOf(
    runtime,
    scale({ cuda: { ptx: undefined, source: source.replace("* factor", "* fact") } }),
  );
  expect(error).toMatchObject({ code: "SHADER_INVALID", message: expect.stringMatching(/"fact" is undefined/) });
});
