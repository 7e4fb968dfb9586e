import type { Failure, GpuBody, Program } from "@millrace/scheduler";
import { shapeWordCount } from "../gpu/dispatch.js";
import { COMPUTE_STAGE } from "./flags.js";
import {
  buildShader,
  EXACT_BINDING,
  PARAMS_BINDING,
  type Shader,
  SHAPES_BINDING,
  STATUS_BINDING,
} from "../wgsl/shader.js";

/**
 * Compiles a shader. WGSL reserves many words that make good names, such as `target`, `filter` and `from`. If the
 * compiler refuses a buffer's or a parameter's name for that reason, the word is replaced throughout the shader and it
 * is compiled again. That is safe because a reserved word has no other meaning in a shader.
 */
async function compile(device: GPUDevice, program: Program, shader: Shader): Promise<GPUShaderModule> {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: shader.code });
  const error = await device.popErrorScope();
  if (!error) return module;
  const mistake = [...(await module.getCompilationInfo()).messages].find(({ type }) => type === "error");
  if (!mistake) throw new Error(error.message);
  const word = /^'(\w+)' is a reserved keyword/.exec(mistake.message)?.[1];
  if (![...program.slots, ...program.params].some(({ name }) => name === word))
    throw new Error(`${mistake.message}, ${shader.locate(mistake.lineNum)}`);
  const code = shader.code.replaceAll(new RegExp(`\\b${word}\\b`, "g"), `mr_name_${word}`);
  return compile(device, program, { ...shader, code });
}

/** A program on this device. When `compiled` has settled it has either a pipeline or a failure. */
export class Pipeline {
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
    this.shapeWords = shapeWordCount(program);
    const shader = (this.shader = buildShader(program, body, device.limits.maxStorageBuffersPerShaderStage));
    device.pushErrorScope("validation");
    this.layout = device.createBindGroupLayout({ entries: this.#layoutEntries(body) });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [this.layout] });
    const rejection = device.popErrorScope();

    this.compiled = (async () => {
      const error = await rejection;
      const module = await compile(device, program, shader);
      if (error) throw new Error(error.message);
      this.pipeline = await device.createComputePipelineAsync({ layout, compute: { module, entryPoint: "main" } });
    })().catch((error: { message?: string }) => {
      this.failure = { code: "SHADER_INVALID", message: `its WGSL does not compile: ${error.message?.trim()}` };
    });
  }

  #layoutEntries(body: GpuBody): GPUBindGroupLayoutEntry[] {
    const { slots, params } = this.program;
    const uniform: GPUBufferBindingLayout = { type: "uniform", hasDynamicOffset: true };
    const buffers = new Map<number, GPUBufferBindingLayout>(
      slots.map(({ use }, index) => [index, { type: use === "read" ? "read-only-storage" : "storage" }]),
    );
    if (params.length > 0) buffers.set(slots.length + PARAMS_BINDING, uniform);
    if (this.shapeWords > 0) buffers.set(slots.length + SHAPES_BINDING, uniform);
    if (body.canFail) buffers.set(slots.length + STATUS_BINDING, { type: "storage" });
    if (this.shader.exactSlots.length > 0) buffers.set(slots.length + EXACT_BINDING, { type: "storage" });
    return [...buffers].map(([binding, buffer]) => ({ binding, visibility: COMPUTE_STAGE, buffer }));
  }
}
