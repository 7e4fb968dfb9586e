// Only type-checked, never run. Each `@ts-expect-error` is itself an error if the line below it compiles.
import {
  type BodyOf,
  type CpuModule,
  createRuntime,
  defineKernel,
  type Kernel,
  type Task,
  type TaskBuffer,
} from "millrace";

const runtime = await createRuntime();
const x = runtime.buffer(new Float32Array(4));

const pad = defineKernel({
  name: "pad",
  buffers: {
    x: { access: "read", type: "f32", shape: ["n"] },
    y: { access: "write", type: "i32", shape: ["n + 2"] },
    z: { access: "write", type: "f32" },
  },
  expand(_, { y }) {
    y satisfies TaskBuffer<"i32">;
  },
});
const { outputs } = runtime.submit(pad, { x, z: x });
(await runtime.read(outputs.y)) satisfies Int32Array;
runtime.submit(pad, { x, y: outputs.y, z: x }) satisfies Task;
// @ts-expect-error -- a slot without a shape is no output
void outputs.z;
// @ts-expect-error -- nor is one that is read
void outputs.x;
// @ts-expect-error -- a slot without a shape cannot be left out
runtime.submit(pad, { x });
// @ts-expect-error -- nor can one that is read
runtime.submit(pad, { z: x });
// @ts-expect-error -- an output of another type
runtime.submit(pad, { x, y: x, z: x });

const computed = {
  x: { access: "read", type: "f32" },
  y: { access: "write", type: ["f32", "i32"], shape: "computed" },
} as const;
const reduce = defineKernel({
  name: "reduce",
  buffers: computed,
  params: { axis: "u32" },
  outputs(buffers, { axis }) {
    // @ts-expect-error -- it may have been left out
    void buffers.y.shape;
    return { y: { shape: buffers.x.shape.toSpliced(axis, 1), type: "i32" } };
  },
  cpu() {},
});
runtime.submit(reduce, { x }, { axis: 0 }).outputs.y satisfies TaskBuffer<"f32" | "i32">;
// @ts-expect-error -- y is not described
defineKernel({ name: "k", buffers: computed, outputs: () => ({}), cpu() {} });
// @ts-expect-error -- y does not take this type
defineKernel({ name: "k", buffers: computed, outputs: () => ({ y: { shape: [1], type: "u8" } }), cpu() {} });

const find = defineKernel({
  name: "find",
  buffers: { x: { access: "read", type: "f32" } },
  returns: true,
  concurrency: 4,
  cpu: async (buffers) => ({ at: buffers.x.indexOf(1) }),
});
(await runtime.submit(find, { x }).result).at satisfies number;
// @ts-expect-error -- the result has another type
(await runtime.submit(find, { x }).result).at satisfies string;
const silent = defineKernel({ name: "silent", buffers: {}, cpu: () => 1 });
// @ts-expect-error -- without `returns` there is no result
(await runtime.submit(silent, {}).result) satisfies number;

const parse = defineKernel({
  name: "parse",
  buffers: { text: { access: "read", type: "u8" } },
  params: { separator: "string" },
  returns: true,
  cpu: { module: new URL("./parse.js", import.meta.url) } as CpuModule<string[]>,
});
(await runtime.submit(parse, { text: runtime.buffer(new Uint8Array(1)) }, { separator: "," })
  .result) satisfies string[];
export const body: BodyOf<typeof parse> = async ({ text }, { separator }, { shapes }) =>
  new TextDecoder().decode(text.slice(0, shapes.text[0]) satisfies Uint8Array).split(separator);
// @ts-expect-error -- the kernel has no such slot
export const wrongSlot: BodyOf<typeof parse> = ({ txt }) => [txt];
// @ts-expect-error -- nor such a parameter
export const wrongParam: BodyOf<typeof parse> = (_, { comma }) => [comma];
// @ts-expect-error -- its result has another type
export const wrongResult: BodyOf<typeof parse> = () => 1;
[pad, reduce, find, parse] satisfies Kernel[];

runtime.buffer(new Uint16Array(1)) satisfies TaskBuffer<"f16">;
runtime.buffer({ data: new Uint16Array(1), type: "u16" }) satisfies TaskBuffer<"u16">;
// @ts-expect-error -- u16 takes a Uint16Array
runtime.buffer({ data: new Int16Array(1), type: "u16" });
