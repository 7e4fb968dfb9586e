// Only type-checked, never run. Each `@ts-expect-error` is itself an error if the line below it compiles.
import { checkTask, createRuntime, defineKernel, type Kernel, type Task, type TaskBuffer } from "millrace";

const saxpy = defineKernel({
  name: "saxpy",
  buffers: { x: { access: "read", type: "f32" }, y: { access: "readwrite", type: "f32" } },
  params: { a: "f32" },
  cpu: ({ x, y }, { a }, { shapes }) => {
    for (let i = 0; i < shapes.y[0]; i++) y[i] += a * x[i];
  },
  gpu: { each: "y", wgsl: "y[i] += params.a * x[i];" },
});

const label = defineKernel({
  name: "label",
  buffers: { out: { access: "write", type: "u8" }, work: { access: "scratch", type: "f64", shape: ["out.length"] } },
  params: { text: { type: "string", default: "" }, extra: { type: "json", default: null } },
  cpu({ out, work }, { text }) {
    out satisfies Uint8Array;
    work satisfies Float64Array;
    text satisfies string;
  },
});

const twice = defineKernel({
  name: "twice",
  buffers: { x: { access: "read", type: "f32" }, y: { access: "readwrite", type: "f32" } },
  expand(scope, buffers) {
    scope.submit(saxpy, buffers, { a: 2 });
    // @ts-expect-error -- a recursive task cannot wait
    scope.wait();
  },
});

const convert = defineKernel({
  name: "convert",
  buffers: { x: { access: "read", type: ["f32", "f64"] }, y: { access: "write", type: "i32" } },
  cpu({ x, y }) {
    y.set(x satisfies Float32Array | Float64Array);
    // @ts-expect-error -- it may be either
    x satisfies Float32Array;
  },
});

defineKernel({
  name: "convert-both",
  buffers: { x: { access: "read", type: "f64" }, y: { access: "write", type: "i32" } },
  expand(scope, { x, y }) {
    scope.submit(convert, { x, y });
    // @ts-expect-error -- i32 is not in the list
    scope.submit(convert, { x: y, y });
  },
});

const zero = defineKernel({
  name: "zero",
  buffers: { x: { access: "write", type: "f32" } },
  cpu: ({ x }) => x.fill(0),
});
defineKernel({
  name: "custom",
  buffers: { total: { access: "accumulate", type: "f32", reduce: { init: zero, combine: twice } } },
  cpu: { module: new URL("./body.js", import.meta.url), export: "body" },
});
[saxpy, label, twice] satisfies Kernel[];

// @ts-expect-error -- no such access
defineKernel({ name: "k", buffers: { x: { access: "raed", type: "f32" } }, cpu: () => {} });
// @ts-expect-error -- the body asks for a slot that is not declared
defineKernel({ name: "k", buffers: { x: { access: "read", type: "f32" } }, cpu: ({ y }) => y });
// @ts-expect-error -- the body asks for a parameter that is not declared
defineKernel({ name: "k", buffers: {}, params: { a: "f32" }, cpu: (_, { b }) => b });
// @ts-expect-error -- `each` names no slot
defineKernel({ name: "k", buffers: { x: { access: "write", type: "f32" } }, gpu: { each: "y", wgsl: "" } });

await using runtime = await createRuntime({ gpus: [0, 1], gpuMemory: "64MiB", spill: false });
using x = runtime.buffer(new Float32Array(3));
const y = runtime.buffer({ type: "f32", shape: [3], fill: 1 });
const ints = runtime.buffer({ data: new Int32Array(4), shape: [2, 2] });
const bytes = runtime.buffer({ file: "bytes.npy", type: "u8" });
runtime.buffer({ data: new Float32Array(new SharedArrayBuffer(4)), borrow: true }) satisfies TaskBuffer<"f32">;
ints.tiles([1, 1]).at(0, 0) satisfies TaskBuffer<"i32">;

const task: Task = runtime.submit(saxpy, { x, y }, { a: 2 });
runtime.submit(twice, { x, y });
runtime.submit(twice, { x, y }, {}, { after: [task], on: "gpu", priority: 1 });
runtime.submit(twice, { x, y }, undefined, { id: "again" });
runtime.submit(label, { out: bytes });
runtime.submit(label, { out: bytes }, { extra: { any: ["thing"] } });
(await runtime.read(y)) satisfies Float32Array;
(await runtime.scope().read(ints, { into: new Int32Array(4) })) satisfies Int32Array;
runtime.on("task", ({ status }) => status === "done");

// @ts-expect-error -- a wrong slot name
runtime.submit(saxpy, { x, z: y }, { a: 2 });
// @ts-expect-error -- a missing slot
runtime.submit(saxpy, { x }, { a: 2 });
// @ts-expect-error -- a slot too many
runtime.submit(saxpy, { x, y, z: y }, { a: 2 });
// @ts-expect-error -- scratch is not an argument
runtime.submit(label, { out: bytes, work: runtime.buffer(new Float64Array(1)) });
// @ts-expect-error -- a wrong element type
runtime.submit(saxpy, { x: ints, y }, { a: 2 });
// @ts-expect-error -- a wrong element type, in a tile
runtime.submit(saxpy, { x: ints.tiles([1, 1]).at(0, 0), y }, { a: 2 });
// @ts-expect-error -- an array is not a buffer
runtime.submit(saxpy, { x: new Float32Array(3), y }, { a: 2 });
// @ts-expect-error -- missing parameters
runtime.submit(saxpy, { x, y });
// @ts-expect-error -- a wrong parameter name
runtime.submit(saxpy, { x, y }, { b: 2 });
// @ts-expect-error -- a wrong parameter type
runtime.submit(saxpy, { x, y }, { a: "2" });
// @ts-expect-error -- a wrong type for a parameter that has a default
runtime.submit(label, { out: bytes }, { text: 1 });
// @ts-expect-error -- options in the place of parameters
runtime.submit(twice, { x, y }, { priority: 1 });
// @ts-expect-error -- data of another type
runtime.write(y, new Int32Array(3));
// @ts-expect-error -- an array of another type to read into
runtime.read(y, { into: new Int32Array(3) });
// @ts-expect-error -- a copy between types
runtime.copy(y, ints);
// @ts-expect-error -- a type that contradicts the data
runtime.buffer({ data: new Float32Array(1), type: "i32" });
// @ts-expect-error -- no such event
runtime.on("finished", () => {});

defineKernel({
  name: "validated",
  buffers: { x: { access: "read", type: "f32" }, work: { access: "scratch", type: "f32", shape: [1] } },
  params: { n: "u32" },
  validate(buffers, { n }) {
    if (buffers.x.shape[0] < n) throw new Error(`${buffers.x.name} is too short`);
    // @ts-expect-error -- scratch is not validated
    void buffers.work;
    // @ts-expect-error -- a description is not a buffer
    buffers.x.dispose();
  },
  cpu() {},
});
checkTask(saxpy, { x, y: { name: "y", type: "f32", shape: [4], tile: { shape: [2], at: [1] } } }, { a: 2 });
// @ts-expect-error -- a description needs a name
checkTask(saxpy, { x: { type: "f32", shape: [4] } });

ints
  .reshape([4])
  .slice([0], [1])
  .tiles([1], { halo: [1], edge: "wrap" })
  .at(0) satisfies TaskBuffer<"i32">;
// @ts-expect-error -- no such edge
ints.tiles([1, 1], { halo: 1, edge: "mirror" });
