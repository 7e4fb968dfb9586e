import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { ON_GPU } from "../harness/gpu-apis.js";
import { expectEqual, type Trial } from "../harness/trial.js";
import { samplePlaces } from "./random.js";

const axpy = defineKernel({
  name: "axpy",
  buffers: { x: { access: "read", type: "f32" }, y: { access: "readwrite", type: "f32" } },
  gpu: { each: "y", wgsl: "y[i] += 0.5 * x[i];" },
});

/**
 * Adds half of `x`, which holds `values`, to one resident buffer again and again. The sum carries on from run to run, so
 * that no run pays for clearing it. With `readsEach`, each result comes back before the next task is submitted.
 */
export function axpyTrial(
  runtime: Runtime,
  x: TaskBuffer<"f32">,
  values: Float32Array,
  { calls, readsEach = false }: { calls: number; readsEach?: boolean },
): Trial {
  const y = runtime.buffer({ type: "f32", shape: x.shape });
  const expected = new Map(samplePlaces(values.length, 256).map((index) => [index, 0]));
  let lastRead: Float32Array | undefined;
  return {
    run: async () => {
      for (let call = 0; call < calls; call++) {
        runtime.submit(axpy, { x, y }, {}, ON_GPU);
        if (readsEach) lastRead = await runtime.read(y);
      }
      await runtime.wait();
    },
    check: async () => {
      const result = lastRead ?? (await runtime.read(y));
      // Halving is exact, so the sum is the same whether or not the GPU fuses it with the addition.
      for (const [index, before] of expected) {
        let sum = before;
        for (let call = 0; call < calls; call++) sum = Math.fround(sum + 0.5 * values[index]);
        expected.set(index, sum);
        expectEqual(result[index], sum, `y[${index}]`);
      }
    },
  };
}
