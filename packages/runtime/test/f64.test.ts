import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { describeWebGpu, fastGpuApi, fastWebGpu } from "../../../test/support/gpu.js";
import { blank, list, slot } from "./samples.js";
import { CPU, GPU, onEachDevice, share } from "./support.js";

const inCode = defineKernel({
  name: "in-code",
  buffers: { x: slot("write") },
  gpu: { each: "x", wgsl: "x[i] = i32(f64(i) + 16777217);" },
});

describe.for([["CPU workers", CPU], ...(fastGpuApi === "cuda" ? [["CUDA", GPU]] : [])])(
  "f64 in WGSL on %s",
  ([, options]) => {
    const newScope = share(options);

    test("slots, parameters and code keep every bit", async () => {
      const scope = newScope();
      const kernel = defineKernel({
        name: "axpy",
        buffers: { x: slot("readwrite", "f64") },
        params: { n: "i32", a: "f64", last: "f32" },
        gpu: { each: "x", wgsl: "x[i] = x[i] / params.a + f64(params.n) + f64(params.last);" },
      });
      const [x, y] = [scope.buffer(Float64Array.of(0.1, 1e300, -3)), blank(scope, 1)];
      scope.submit(kernel, { x }, { n: -2, a: Math.PI, last: 0.5 });
      scope.submit(inCode, { x: y });
      expect(await list(scope, x)).toEqual([0.1, 1e300, -3].map((value) => value / Math.PI - 2 + 0.5));
      expect(await list(scope, y)).toEqual([16_777_217]);
    });

    test.for([
      ["sum", 0, (a, b) => a + b],
      ["min", Infinity, Math.min],
      ["max", -Infinity, Math.max],
    ])("accumulate_NAME takes a %s, through which NaN comes", async ([reduce, fill, combine]) => {
      const scope = newScope();
      // One cell is all positive, one all negative, and one has a NaN. No sum needs rounding.
      const values = Float64Array.from({ length: 3000 }, (_, i) =>
        i === 1502 ? NaN : (2 ** 30 + i) * (i % 3 === 1 ? -1 : 1),
      );
      const expected = [0, 1, 2].map((cell) => values.filter((_, i) => i % 3 === cell).reduce((a, b) => combine(a, b)));
      const whole =
        "@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { accumulate_total(id.x % 3, x[id.x]); }";
      for (const gpu of [
        { each: "x", wgsl: "accumulate_total(i % 3, x[i]);" },
        { wgsl: whole, workgroups: ["x.length"] },
      ]) {
        const buffers = { x: slot("read", "f64"), total: slot("accumulate", "f64", { reduce }) };
        const kernel = defineKernel({ name: "reduce", buffers, gpu });
        const [parts, total] = [scope.buffer(values).tiles([600]), scope.buffer({ type: "f64", shape: [3], fill })];
        for (let part = 0; part < parts.grid[0]; part++) scope.submit(kernel, { x: parts.at(part), total });
        expect(await list(scope, total)).toEqual(expected);
      }
    });

    test("an empty buffer is an array of one element, whoever declares it", async () => {
      const scope = newScope();
      for (const own of ["", "@group(0) @binding(0) var<storage> x: array<f64>;"]) {
        const wgsl = `${own} @compute @workgroup_size(1) fn main() { n[0] = i32(arrayLength(&x)) + i32(x[0] > 1 && x[0] < 1); }`;
        const buffers = { x: slot("read", "f64"), n: slot("write") };
        const n = blank(scope, 1);
        scope.submit(defineKernel({ name: "empty", buffers, gpu: { wgsl, workgroups: [1] } }), {
          x: scope.buffer(new Float64Array(0)),
          n,
        });
        expect(await list(scope, n)).toEqual([1]);
      }
    });

    test("a mistake is reported at its line", async () => {
      const scope = newScope();
      const gpu = { each: "x", wgsl: "let y = 1;\nx[i] = missing;" };
      const kernel = defineKernel({ name: "wrong", buffers: { x: slot("write", "f64") }, gpu });
      await expect(scope.submit(kernel, { x: scope.buffer(new Float64Array(1)) }).done).rejects.toMatchObject({
        code: "SHADER_INVALID",
        message: expect.stringMatching(/missing.*, line 2 of its wgsl: x\[i\] = missing;/),
      });
    });
  },
);

describeWebGpu("WebGPU", () => {
  const newScope = share({ ...GPU, gpus: [fastWebGpu], gpuApi: "webgpu" });

  test("says that it lacks f64", async () => {
    const scope = newScope();
    await expect(scope.submit(inCode, { x: blank(scope, 1) }).done).rejects.toThrow(
      "it uses f64, which gpu0 lacks under WebGPU",
    );
  });
});

onEachDevice((newScope) => {
  test("a shader may have something of its own called f64", async () => {
    const scope = newScope();
    const gpu = { each: "x", header: "struct f64 { high: f32, low: f32 }", wgsl: "x[i] = i32(f64(1, 2).low);" };
    const x = blank(scope, 1);
    scope.submit(defineKernel({ name: "emulated", buffers: { x: slot("write") }, gpu }), { x });
    expect(await list(scope, x)).toEqual([2]);
  });
});
