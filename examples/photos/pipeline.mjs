// node pipeline.mjs INPUT_FOLDER OUTPUT_FOLDER [MEMORY] sharpens every image in a folder, on a GPU if there is one.
import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { createRuntime, defineKernel } from "millrace";
import { url as module } from "./codec.mjs";

const codec = (name) => ({ name, params: { file: "string" }, concurrency: 2, cpu: { module, export: name } });
const pixels = (access) => ({ access, type: "u32", shape: ["height", "width"] });
const sized = { file: "string", height: "u32", width: "u32" };
const measure = defineKernel({ ...codec("measure"), buffers: {}, returns: true });
const decode = defineKernel({ ...codec("decode"), buffers: { image: pixels("write") }, params: sized });
const encode = defineKernel({ ...codec("encode"), buffers: { image: pixels("read") } });
const wgsl = `let w = shapes.image[1]; let x = i % w; let y = i / w;
  let around = at(i - min(x, 1)) + at(i + min(w - 1 - x, 1)) + at(i - w * min(y, 1)) + at(i + w * min(shapes.image[0] - 1 - y, 1));
  sharpened[i] = pack4x8unorm(vec4f((5 * at(i) - around).rgb, at(i).a));`;
const gpu = { each: "image", wgsl, header: "fn at(i: u32) -> vec4f { return unpack4x8unorm(image[i]); }" };
const sharpen = defineKernel({ name: "sharpen", buffers: { image: pixels("read"), sharpened: pixels("write") }, gpu });

const [input, output, memory = "1GiB"] = process.argv.slice(2);
await mkdir(output, { recursive: true });
const runtime = await createRuntime({ hostMemory: memory, gpuMemory: memory, spill: false });
for (const name of await readdir(input)) {
  const [scope, file] = [runtime.scope(), join(input, name)];
  const { height, width } = await scope.submit(measure, {}, { file }).result.catch(() => ({}));
  if (width) {
    await scope.ready({ bytes: 2 * 4 * height * width });
    const { image } = scope.submit(decode, {}, { file, height, width }).outputs;
    const { sharpened } = scope.submit(sharpen, { image }, {}, { on: runtime.devices[0].id }).outputs;
    scope.submit(encode, { image: sharpened }, { file: join(output, name) });
  }
  scope.wait().catch((error) => console.error(`${name} was left out: ${error.message}`));
  void scope.close();
}
await runtime.close();
for (const { id, tasks } of runtime.stats().devices) console.log(`${id} ran ${tasks} tasks`);
