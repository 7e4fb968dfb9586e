import { listAdapters } from "../../../../devices/src/adapters/list-adapters.js";
import { openAdapter } from "../../../../devices/src/webgpu/adapters/open-adapter.js";
import { type Dispatch, gridOf, type Runner } from "./runner.js";

const FEATURES = ["shader-f16", "subgroups"] as const;
const LIMITS = /^max(Compute|StorageBuffersPerShaderStage)/;
const BINDING = /@group\((\d+)\)\s*@binding\((\d+)\)\s*var\s*<([^>]*)>\s*([^\s:]+)/g;
// WebGPU's flags, which Node does not have as globals.
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE, COMPUTE_STAGE] = [1, 4, 8, 64, 128, 4];

export interface Refusal {
  readonly message: string;
  readonly line: number;
}

/** An automatic layout would leave out the variables that a shader declares and does not use. */
function bindingsOf(wgsl: string) {
  return Array.from(wgsl.matchAll(BINDING), ([, group, binding, space, name]) => {
    const storage = space.includes("read_write") ? "storage" : "read-only-storage";
    const type = space.includes("uniform") ? "uniform" : storage;
    return { name, group: Number(group), binding: Number(binding), type } as const;
  });
}

export class Dawn implements Runner {
  readonly name = "Dawn";
  readonly device: GPUDevice;

  constructor(device: GPUDevice) {
    this.device = device;
  }

  /** Opens the quickest adapter that WebGPU has, if it has any. */
  static async open() {
    const { adapters } = await listAdapters("webgpu");
    const best = adapters.find(({ name }) => !name.startsWith("SwiftShader")) ?? adapters[0];
    if (!best) return undefined;
    const { adapter } = await openAdapter(best);
    const requiredLimits = {};
    for (const name in adapter.limits) if (LIMITS.test(name)) requiredLimits[name] = adapter.limits[name];
    const requiredFeatures = FEATURES.filter((feature) => adapter.features.has(feature));
    return new Dawn(await adapter.requestDevice({ requiredLimits, requiredFeatures }));
  }

  /** Whether the adapter has what the shader enables. */
  takes(wgsl: string) {
    const [hasHalves, hasSubgroups] = FEATURES.map((feature) => this.device.features.has(feature));
    return !/f64\b/.test(wgsl) && (hasHalves || !/\bf16\b/.test(wgsl)) && (hasSubgroups || !/\bsubgroups\b/.test(wgsl));
  }

  async refusal(code: string): Promise<Refusal | undefined> {
    this.device.pushErrorScope("validation");
    const module = this.device.createShaderModule({ code });
    await this.device.popErrorScope();
    const error = [...(await module.getCompilationInfo()).messages].find(({ type }) => type === "error");
    return error && { message: error.message, line: error.lineNum };
  }

  async run(dispatch: Dispatch) {
    this.device.pushErrorScope("validation");
    const copies = this.#submit(dispatch);
    const error = await this.device.popErrorScope();
    if (error) throw new Error(error.message);
    await Promise.all(copies.map(({ copy }) => copy.mapAsync(MAP_READ)));
    const results = copies.map(({ name, copy }) => [name, new Uint8Array(copy.getMappedRange()).slice()]);
    for (const { copy } of copies) copy.destroy();
    return { ...dispatch.buffers, ...Object.fromEntries(results) };
  }

  #upload(bytes: Uint8Array) {
    const usage = STORAGE | UNIFORM | COPY_SRC;
    const buffer = this.device.createBuffer({ size: bytes.length, usage, mappedAtCreation: true });
    new Uint8Array(buffer.getMappedRange()).set(bytes);
    buffer.unmap();
    return buffer;
  }

  #submit(dispatch: Dispatch) {
    const { device } = this;
    const { wgsl: code, buffers, entryPoint = "main", constants = {} } = dispatch;
    const bindings = bindingsOf(code)
      .filter(({ name }) => name in buffers)
      .map((binding) => ({ ...binding, buffer: this.#upload(buffers[binding.name]) }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    const bindGroupLayouts: GPUBindGroupLayout[] = [];
    for (let index = 0; bindings.some(({ group }) => group >= index); index++) {
      const members = bindings.filter(({ group }) => group === index);
      const layout = device.createBindGroupLayout({
        entries: members.map(({ binding, type }) => ({ binding, visibility: COMPUTE_STAGE, buffer: { type } })),
      });
      const entries = members.map(({ binding, buffer }) => ({ binding, resource: { buffer } }));
      pass.setBindGroup(index, device.createBindGroup({ layout, entries }));
      bindGroupLayouts.push(layout);
    }
    const compute = { module: device.createShaderModule({ code }), entryPoint, constants };
    const layout = device.createPipelineLayout({ bindGroupLayouts });
    pass.setPipeline(device.createComputePipeline({ layout, compute }));
    pass.dispatchWorkgroups(...gridOf(dispatch));
    pass.end();
    const copies = bindings.map(({ name, buffer }) => {
      const copy = device.createBuffer({ size: buffer.size, usage: MAP_READ | COPY_DST });
      encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
      return { name, copy };
    });
    device.queue.submit([encoder.finish()]);
    for (const { buffer } of bindings) buffer.destroy();
    return copies;
  }
}
