import type { Failure, GpuBody, Program } from "@millrace/scheduler";
import { shapeWordCount } from "../gpu/dispatch.js";
import { COMPUTE_STAGE } from "./flags.js";
import { paramWordCount } from "../wgsl/params.js";
import {
  buildShader,
  EXACT_BINDING,
  PARAMS_BINDING,
  type Shader,
  shaderFailure,
  SHAPES_BINDING,
  STATUS_BINDING,
} from "../wgsl/shader.js";
import { withZeroValues } from "./zero-values.js";

async function compile(device: GPUDevice, shader: Shader): Promise<GPUShaderModule> {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: withZeroValues(shader.code) });
  const error = await device.popErrorScope();
  if (!error) return module;
  const mistake = [...(await module.getCompilationInfo()).messages].find(({ type }) => type === "error");
  if (!mistake) throw new Error(error.message);
  // A long list of overloads may follow the first line.
  const [summary, ...details] = mistake.message.split("\n");
  throw new Error([`${summary}, ${shader.locate(mistake.lineNum)}`, ...details].join("\n"));
}

/** A program on this device. When `compiled` has settled it has either a pipeline or a failure. */
export class Pipeline {
  readonly paramWords: number;
  readonly shapeWords: number;
  readonly shader: Shader;
  readonly layout: GPUBindGroupLayout;
  readonly compiled: Promise<void>;
  pipeline: GPUComputePipeline | undefined;
  failure: Failure | undefined;

  constructor(
    device: GPUDevice,
    readonly program: Program,
  ) {
    const body = program.gpu as GpuBody;
    this.paramWords = paramWordCount(program);
    this.shapeWords = shapeWordCount(program);
    const maxBindings = device.limits.maxStorageBuffersPerShaderStage;
    const shader = (this.shader = buildShader(program, { api: "webgpu", maxBindings }));
    device.pushErrorScope("validation");
    this.layout = device.createBindGroupLayout({ entries: this.#layoutEntries(body) });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [this.layout] });
    const rejection = device.popErrorScope();

    this.compiled = (async () => {
      const error = await rejection;
      const module = await compile(device, shader);
      if (error) throw new Error(error.message);
      const { entryPoint, constants } = shader;
      this.pipeline = await device.createComputePipelineAsync({ layout, compute: { module, entryPoint, constants } });
    })().catch((error: { message?: string }) => {
      this.failure = shaderFailure(`${error.message?.trim()}`);
    });
  }

  #layoutEntries(body: GpuBody): GPUBindGroupLayoutEntry[] {
    const { slots } = this.program;
    const uniform: GPUBufferBindingLayout = { type: "uniform", hasDynamicOffset: true };
    const buffers = new Map<number, GPUBufferBindingLayout>(
      slots.map(({ use }, index) => [index, { type: use === "read" ? "read-only-storage" : "storage" }]),
    );
    if (this.paramWords > 0) buffers.set(slots.length + PARAMS_BINDING, uniform);
    if (this.shapeWords > 0) buffers.set(slots.length + SHAPES_BINDING, uniform);
    if (body.canFail) buffers.set(slots.length + STATUS_BINDING, { type: "storage" });
    if (this.shader.exactSlots.length > 0) buffers.set(slots.length + EXACT_BINDING, { type: "storage" });
    return [...buffers].map(([binding, buffer]) => ({ binding, visibility: COMPUTE_STAGE, buffer }));
  }
}
