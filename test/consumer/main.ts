// A user's program: type-checked against the installed package, compiled, and run with the adapter to use, if any.
import { createRuntime, defineKernel, listAdapters, MillraceError, type Runtime } from "millrace";
import { matmul } from "millrace/kernels";

const scale = defineKernel({
  name: "scale",
  buffers: { y: { access: "readwrite", type: "f32" } },
  params: { by: "f32" },
  cpu: ({ y }, { by }) => {
    for (let i = 0; i < y.length; i++) y[i] *= by;
  },
  gpu: { each: "y", wgsl: "y[i] *= params.by;" },
});

const gpus = process.argv.slice(2).map(Number);
const runtime: Runtime = await createRuntime({ gpus: gpus.length > 0 ? gpus : "auto", workers: 1 });
const a = runtime.buffer({ data: new Float32Array([1, 2, 3, 4]), shape: [2, 2] });
const c = runtime.buffer({ type: "f32", shape: [2, 2] });
runtime.submit(matmul, { a, b: a, c }, {}, { on: "cpu" });
runtime.submit(scale, { y: c }, { by: 2 }, { on: gpus.length > 0 ? "gpu" : "cpu" });
const result: Float32Array = await runtime.read(c);

let misuse = "accepted";
try {
  // @ts-expect-error The kernel has no slot called x.
  runtime.submit(scale, { x: c }, { by: 2 });
} catch (error) {
  if (error instanceof MillraceError) misuse = error.code;
}

const busy = runtime.stats().devices.flatMap(({ id, tasks }) => (tasks > 0 ? [id] : []));
const { adapters } = await listAdapters();
console.log(
  JSON.stringify({ result: [...result], busy, misuse, adapters: adapters.length, warnings: runtime.warnings }),
);
await runtime.close();
