import { checkTask, createSimulation, defineKernel, describeMachine } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { describeWebGpu } from "../../../test/support/gpu.js";
import { openModel } from "./cuda-model.js";
import { list, slot } from "./samples.js";
import { CPU, listen, open, rejection, share, WEBGPU } from "./support.js";

const FLOATS = ["f32", "f64"];
const THIRD = { f32: Math.fround(1 / 3), f64: 1 / 3 };
const ones = (scope, type, length = 1) => scope.buffer({ type, shape: [length], fill: 1 });

const third = defineKernel({
  name: "third",
  buffers: { x: slot("read", FLOATS), y: slot("write", FLOATS) },
  gpu: { each: "y", wgsl: "y[i] = y_type(x[i] / x_type(3));" },
});

async function thirdsOn(scope) {
  const results = [];
  for (const from of FLOATS) {
    for (const to of FLOATS) {
      const y = ones(scope, to);
      scope.submit(third, { x: ones(scope, from), y });
      results.push(...(await list(scope, y)));
    }
  }
  return results;
}

describe("on CPU workers", () => {
  const newScope = share(CPU);

  test("each slot takes any of its types, whatever the others have", async () => {
    expect(await thirdsOn(newScope())).toEqual([THIRD.f32, THIRD.f32, THIRD.f32, THIRD.f64]);
  });

  test.for(FLOATS)("a recursive task, validate, a cpu body and scratch all see %s", async (type) => {
    const scope = newScope();
    const seen = [];
    const leaf = defineKernel({
      name: "leaf",
      buffers: { work: slot("scratch", FLOATS, { shape: [1] }), n: slot("read"), x: slot("readwrite", FLOATS) },
      cpu({ work, x }) {
        work[0] = x[0] / 3;
        x.set([work[0], work.BYTES_PER_ELEMENT]);
      },
    });
    const outer = defineKernel({
      name: "outer",
      buffers: { x: slot("readwrite", FLOATS) },
      validate: ({ x }) => void seen.push(x.type),
      expand: (inner, { x }) => void inner.submit(leaf, { n: ones(inner, "i32"), x }),
    });
    const x = ones(scope, type, 2);
    scope.submit(outer, { x });
    expect([seen, await list(scope, x)]).toEqual([[type], [THIRD[type], type === "f32" ? 4 : 8]]);
  });

  test.for(["f32", "f64", "i32"])("built-in and custom reducers merge %s", async (type) => {
    const scope = newScope();
    const types = [...FLOATS, "i32"];
    const init = defineKernel({ name: "one", buffers: { x: slot("write", types) }, cpu: ({ x }) => x.fill(1) });
    const combine = defineKernel({
      name: "times",
      buffers: { x: slot("readwrite", types), y: slot("read", types) },
      gpu: { each: "x", wgsl: "x[i] *= x_type(y[i]);" },
    });
    const kernel = defineKernel({
      name: "both",
      buffers: { sum: slot("accumulate", types), product: slot("accumulate", types, { reduce: { init, combine } }) },
      gpu: { each: "product", wgsl: "accumulate_sum(0, sum_type(3)); product[i] *= 2;" },
    });
    const [sum, product] = [ones(scope, type), ones(scope, type)];
    for (let i = 0; i < 10; i++) scope.submit(kernel, { sum, product });
    expect([await list(scope, sum), await list(scope, product)]).toEqual([[31], [1024]]);
  });

  test.for([
    ["a slot of one type", { each: "x", wgsl: "x[i] = x_type(7);" }],
    ["the author's own alias", { each: "x", header: "alias x_type = u32;", wgsl: "x[i] = f32(x_type(7.5));" }],
    ["the author's constant", { each: "x", header: "const x_type = 7;", wgsl: "x[i] = x_type;" }],
    ["a local variable", { each: "x", wgsl: "let x_type = 7.0; x[i] = x_type;" }],
    ["a slot of that name", { each: "x", wgsl: "x[i] = 6 + x_type[0];" }, "x_type"],
  ])("NAME_type may be %s", async ([, gpu, other = "y"]) => {
    const scope = newScope();
    const kernel = defineKernel({ name: "k", buffers: { x: slot("write", "f32"), [other]: slot("read", "f32") }, gpu });
    const x = ones(scope, "f32");
    scope.submit(kernel, { x, [other]: ones(scope, "f32") });
    expect(await list(scope, x)).toEqual([7]);
  });

  test.for(FLOATS)("a shader's own binding may be an array of NAME_type, as %s", async (type) => {
    const scope = newScope();
    const header = "@group(2) @binding(5) var<storage, read_write> x: array<x_type>;";
    const gpu = { each: "x", header, wgsl: "x[i] /= 3;" };
    const x = ones(scope, type, 3);
    scope.submit(defineKernel({ name: "own", buffers: { x: slot("readwrite", FLOATS) }, gpu }), { x });
    expect(await list(scope, x)).toEqual(Array(3).fill(THIRD[type]));
  });
});

test("every combination runs under CUDA", async () => {
  expect(await thirdsOn((await openModel({}, { gpus: [0] })).runtime)).toEqual([
    ...Array(3).fill(THIRD.f32),
    THIRD.f64,
  ]);
});

describeWebGpu("under WebGPU", () => {
  test("the f32 instance runs, and only one with f64 is refused", async () => {
    const runtime = await open(WEBGPU);
    const [x, y] = [ones(runtime, "f32"), ones(runtime, "f32")];
    runtime.submit(third, { x, y });
    expect((await list(runtime, y))[0]).toBeCloseTo(1 / 3, 6);
    const error = await rejection(runtime.submit(third, { x, y: ones(runtime, "f64") }).done);
    expect(error).toMatchObject({ code: "NO_DEVICE", message: expect.stringContaining("it uses f64") });
  });
});

test("events have the kernel's name, and times are kept for each combination of types", async () => {
  const runtime = await open(CPU);
  const events = listen(runtime, "task");
  await thirdsOn(runtime);
  expect(events.map(({ kernel }) => kernel)).toEqual(Array(4).fill("third"));
  const names = Object.keys(describeMachine(runtime).cpu.kernels);
  expect(names).toEqual(["third", "third<f32,f64>", "third<f64,f32>", "third<f64,f64>"]);
});

test("a simulation takes the times of the instance, or else those of the kernel", () => {
  const kernels = { third: [[12, 1000]], "third<f64,f64>": [[16, 5000]] };
  const secondsFor = (type) => {
    const simulation = createSimulation({ machine: { version: 1, gpus: [], cpu: { kernels } } });
    simulation.submit(third, { x: ones(simulation, type), y: ones(simulation, "f64") });
    return simulation.run().lowerBound;
  };
  expect(FLOATS.map(secondsFor)).toEqual([1, 5]);
});

test("a type that is not listed is refused by submit and checkTask", () => {
  const message = 'buffer "x" of third must be f32 or f64, but "u" is i32';
  const [x, y] = ["i32", "f64"].map((type, at) => ({ name: "uv"[at], type, shape: [1] }));
  expect(checkTask(third, { x, y })).toEqual([{ code: "INVALID_ARGUMENT", message, about: "buffer", name: "x" }]);
  const simulation = createSimulation();
  expect(() => simulation.submit(third, { x: simulation.buffer(x), y: simulation.buffer(y) })).toThrow(message);
});

const GPU_BODY = { gpu: { wgsl: "", workgroups: [1] } };
const onlyF32 = (name, buffers) => defineKernel({ name, buffers, cpu() {} });
const reduce = {
  init: onlyF32("init", { x: slot("write", "f32") }),
  combine: onlyF32("combine", { x: slot("readwrite", "f32"), y: slot("read", "f32") }),
};

test.for([
  [slot("read", []), GPU_BODY, "must list one or more different types, not []"],
  [slot("read", ["f32", "f32"]), GPU_BODY, "must list one or more different types"],
  [slot("read", ["f32", "f46"]), GPU_BODY, 'the type of buffer "x" cannot be "f46"'],
  [slot("readwrite", ["u32", "f32"], { atomic: true }), GPU_BODY, "is atomic, so it must be i32 or u32"],
  [slot("accumulate", ["f32", "f16"]), { cpu() {} }, "is f16, which needs a custom reducer"],
  [slot("accumulate", FLOATS, { reduce }), { cpu() {} }, "and f64 buffers that are write"],
  [slot("scratch", FLOATS, { shape: [1] }), GPU_BODY, "another buffer must list them too"],
  [slot("read", FLOATS), { cuda: { ptx: "", entry: "k", grid: [1], block: [1] } }, "a cuda body is compiled for one"],
])("the definition is refused if any type does not suit it: %j", ([x, body, message]) => {
  expect(() => defineKernel({ name: "k", buffers: { x }, ...body })).toThrow(message);
});
