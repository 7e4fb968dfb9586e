// What a careful user of the `webgpu` package writes without a runtime. Buffers and pipelines are made beforehand.
import { Product } from "../data/product.js";
import { ordinaryFloats, randomFloats } from "../data/random.js";
import { Samples } from "../data/samples.js";
import { expectEqual, type Trial } from "../harness/trial.js";
import { PLAIN_WEBGPU } from "./webgpu-names.js";

type NamedTrials = [name: string, trial: Trial][];

/** The usual tiled product: a 64 × 64 block for each workgroup, 4 × 4 entries for each invocation. */
export const PRODUCT_SHADER = `
override side: u32;
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
var<workgroup> left: array<array<vec4f, 16>, 16>;
var<workgroup> right: array<array<vec4f, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) place: vec3u, @builtin(local_invocation_id) local: vec3u) {
  let corner = place.xy * 4u;
  var sums = mat4x4f();
  for (var first = 0u; first < side; first += 16u) {
    let k = first + local.xy;
    var rows = vec4f();
    var columns = vec4f();
    for (var i = 0u; i < 4u; i++) {
      if (corner.y + i < side && k.x < side) { rows[i] = a[(corner.y + i) * side + k.x]; }
      if (corner.x + i < side && k.y < side) { columns[i] = b[k.y * side + corner.x + i]; }
    }
    left[local.y][local.x] = rows;
    right[local.y][local.x] = columns;
    workgroupBarrier();
    for (var step = 0u; step < 16u; step++) {
      let l = left[local.y][step];
      let r = right[step][local.x];
      sums += mat4x4f(l.x * r, l.y * r, l.z * r, l.w * r);
    }
    workgroupBarrier();
  }
  for (var i = 0u; i < 16u; i++) {
    let at = corner + vec2u(i % 4u, i / 4u);
    if (at.x < side && at.y < side) { c[at.y * side + at.x] = sums[i / 4u][i % 4u]; }
  }
}`;

export const INCREMENT_SHADER = `
@group(0) @binding(0) var<storage, read_write> counts: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) place: vec3u) { counts[place.x] += 1.0; }`;

function storage(device: GPUDevice, size: number): GPUBuffer {
  return device.createBuffer({
    size,
    usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
  });
}

/** Returns a function that copies `source` into `target`. */
function downloader(device: GPUDevice, source: GPUBuffer, target: Float32Array): () => Promise<void> {
  const staging = device.createBuffer({ size: source.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  return async () => {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(source, 0, staging, 0, source.size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    target.set(new Float32Array(staging.getMappedRange()));
    staging.unmap();
  };
}

/** Returns a function that submits `count` dispatches of a square of workgroups. */
function launcher(
  device: GPUDevice,
  shader: { code: string; constants?: Record<string, number>; workgroups: number },
  buffers: readonly GPUBuffer[],
): (count: number) => void {
  const compute = { module: device.createShaderModule({ code: shader.code }), constants: shader.constants ?? {} };
  const pipeline = device.createComputePipeline({ layout: "auto", compute });
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const bindings = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  return (count) => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindings);
    for (let dispatch = 0; dispatch < count; dispatch++) pass.dispatchWorkgroups(shader.workgroups, shader.workgroups);
    pass.end();
    device.queue.submit([encoder.finish()]);
  };
}

// The arrays are ordinary ones: `writeBuffer` from shared memory crashes Node before 22.21.

function product(device: GPUDevice, side: number): NamedTrials {
  const problem = new Product(side, undefined, ordinaryFloats);
  const arrays = [problem.a, problem.b, problem.c];
  const buffers = arrays.map((array) => storage(device, array.byteLength));
  const shader = { code: PRODUCT_SHADER, constants: { side }, workgroups: Math.ceil(side / 64) };
  const launch = launcher(device, shader, buffers);
  const download = downloader(device, buffers[2], arrays[2]);
  const multiply = (): Promise<void> => {
    for (const operand of [0, 1]) device.queue.writeBuffer(buffers[operand], 0, arrays[operand]);
    launch(1);
    return download();
  };
  return [[PLAIN_WEBGPU.product, problem.trial(multiply)]];
}

function transfer(device: GPUDevice, bytes: number): NamedTrials {
  const length = bytes / Float32Array.BYTES_PER_ELEMENT;
  const source = randomFloats(length, 1, ordinaryFloats);
  const target = source.slice();
  const samples = new Samples("the copy", { length, count: 64 }, (index) => source[index], 0);
  const buffer = storage(device, bytes);
  const upload = (): Promise<unknown> => {
    device.queue.writeBuffer(buffer, 0, source);
    return device.queue.onSubmittedWorkDone();
  };
  const download = downloader(device, buffer, target);
  const prepare = (): void => samples.invalidate(target);
  const check = (): void => samples.check(target);
  return [
    [PLAIN_WEBGPU.upload, { prepare, run: upload, check: () => download().then(check) }],
    [PLAIN_WEBGPU.download, { prepare, run: download, check }],
  ];
}

function tinyTasks(device: GPUDevice, tasks: number): NamedTrials {
  const counts = new Float32Array(64);
  const buffer = storage(device, counts.byteLength);
  const launch = launcher(device, { code: INCREMENT_SHADER, workgroups: 1 }, [buffer]);
  const download = downloader(device, buffer, counts);
  const inSubmits = (submits: number): Trial => ({
    prepare: () => device.queue.writeBuffer(buffer, 0, counts.fill(0)),
    run: () => {
      for (let submit = 0; submit < submits; submit++) launch(tasks / submits);
      return device.queue.onSubmittedWorkDone();
    },
    check: () => download().then(() => expectEqual(counts[63], tasks, "the count")),
  });
  return [
    [PLAIN_WEBGPU.separate, inSubmits(tasks)],
    [PLAIN_WEBGPU.batched, inSubmits(1)],
  ];
}

export const PLAIN_TRIALS: Readonly<Record<string, (device: GPUDevice, size: number) => NamedTrials>> = {
  product,
  transfer,
  "tiny-tasks": tinyTasks,
};
