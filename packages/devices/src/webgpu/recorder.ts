import type { Block } from "./blocks.js";
import type { Dispatch as AnyDispatch } from "../gpu/launch-plan.js";
import { EXACT_WORDS } from "../wgsl/exact-sum.js";
import { BufferUsage } from "./flags.js";
import type { OpenGpu } from "./open-gpu.js";
import type { Pipeline } from "./pipelines.js";
import { EXACT_BINDING, PARAMS_BINDING, SHAPES_BINDING, STATUS_BINDING } from "../wgsl/shader.js";

export type Dispatch = AnyDispatch<Pipeline, Block>;

interface PassOptions {
  readonly descriptor?: GPUComputePassDescriptor;
  readonly clearsStatus?: boolean;
  /** Called before a bind group is made. */
  readonly beforeNewBindGroup?: () => void;
  /** Records what follows the pass in its submission. */
  readonly after?: (encoder: GPUCommandEncoder) => void;
}

interface OpenPass {
  readonly encoder: GPUCommandEncoder;
  readonly pass: GPUComputePassEncoder;
}

const UNIFORM_ALIGNMENT_WORDS = 64;
const UNIFORM_WORDS = 2 ** 18;
const MAX_BIND_GROUPS = 8192;

/** Submits dispatches as one compute pass, with cached bind groups and one write for all their uniforms. */
export class Recorder {
  /** What `fail` writes: a flag, and the complement of the lowest code. */
  readonly status: GPUBuffer;
  readonly #uniforms: GPUBuffer;
  /** What `#uniforms` will hold once the queue has caught up, so that a repeated launch writes nothing. */
  readonly #words = new Uint32Array(UNIFORM_WORDS);
  #used = 0;
  #changed = false;
  /** The cached bind groups, by a hash of what they bind. When two hashes collide, the later group is kept. */
  readonly #bindGroups = new Map<number, { readonly dispatch: Dispatch; readonly group: GPUBindGroup }>();
  readonly #exactTables = new Map<number, Block>();
  #prepared: OpenPass | undefined;

  constructor(private readonly gpu: OpenGpu) {
    const { device } = gpu;
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = BufferUsage;
    this.status = device.createBuffer({ size: 8, usage: STORAGE | COPY_SRC | COPY_DST });
    this.#uniforms = device.createBuffer({ size: this.#words.byteLength, usage: UNIFORM | COPY_DST });
  }

  /** Opens the next encoder and pass while the thread is idle, since that is much of a tiny launch's cost. */
  prepare(): void {
    this.#prepared ??= this.#begin({});
  }

  submit(dispatches: readonly Dispatch[], options: PassOptions = {}): void {
    const prepared = options.clearsStatus || options.descriptor ? undefined : this.#prepared;
    if (prepared) this.#prepared = undefined;
    const { encoder, pass } = prepared ?? this.#begin(options);
    this.#record(pass, dispatches, options.beforeNewBindGroup);
    this.gpu.submit(options.after, encoder);
  }

  exactTable(slots: number): Block {
    let table = this.#exactTables.get(slots);
    if (!table) {
      const buffer = this.gpu.device.createBuffer({ size: 4 * EXACT_WORDS * slots, usage: BufferUsage.STORAGE });
      this.#exactTables.set(slots, (table = { id: -slots, buffer, pending: undefined, isInvalid: false }));
    }
    return table;
  }

  /** Empties the cache of bind groups, which may refer to destroyed buffers or have failed validation. */
  forgetBindGroups(): void {
    this.#bindGroups.clear();
  }

  #begin({ clearsStatus, descriptor }: PassOptions): OpenPass {
    const encoder = this.gpu.device.createCommandEncoder();
    if (clearsStatus) encoder.clearBuffer(this.status);
    return { encoder, pass: encoder.beginComputePass(descriptor) };
  }

  #record(pass: GPUComputePassEncoder, dispatches: readonly Dispatch[], beforeNewBindGroup?: () => void): void {
    this.#used = 0;
    let previous: Dispatch | undefined;
    let previousGroup: GPUBindGroup | undefined;
    let offsets: number[] = [];
    for (const dispatch of dispatches) {
      const { pipeline, workgroups, params, shapes } = dispatch;
      if (workgroups.includes(0)) continue;
      const samePipeline = previous?.pipeline === pipeline;
      const sameUniforms = previous && samePipeline && equal(previous.params, params) && equal(previous.shapes, shapes);
      if (!samePipeline) pass.setPipeline(pipeline.pipeline as GPUComputePipeline);
      if (!sameUniforms)
        offsets = [params, shapes].filter(({ length }) => length > 0).map((words) => this.#appendUniforms(words));
      const group = this.#bindGroup(dispatch, beforeNewBindGroup);
      if (!sameUniforms || group !== previousGroup) setBindGroup(pass, group, offsets);
      dispatchWorkgroups(pass, workgroups);
      previous = dispatch;
      previousGroup = group;
    }
    pass.end();
    if (this.#changed) this.gpu.device.queue.writeBuffer(this.#uniforms, 0, this.#words, 0, this.#used);
    this.#changed = false;
  }

  #appendUniforms(words: readonly number[]): number {
    const start = Math.ceil(this.#used / UNIFORM_ALIGNMENT_WORDS) * UNIFORM_ALIGNMENT_WORDS;
    for (let index = 0; index < words.length; index++) {
      this.#changed ||= this.#words[start + index] !== words[index] >>> 0;
      this.#words[start + index] = words[index];
    }
    this.#used = start + words.length;
    return 4 * start;
  }

  #bindGroup(dispatch: Dispatch, beforeNewBindGroup?: () => void): GPUBindGroup {
    const hash = hashOfBindings(dispatch);
    const known = this.#bindGroups.get(hash);
    if (known && bindsTheSame(known.dispatch, dispatch)) return known.group;
    beforeNewBindGroup?.();
    if (this.#bindGroups.size >= MAX_BIND_GROUPS) this.forgetBindGroups();
    const group = this.gpu.device.createBindGroup({
      layout: dispatch.pipeline.layout,
      entries: this.#entries(dispatch),
    });
    this.#bindGroups.set(hash, { dispatch, group });
    return group;
  }

  #entries({ pipeline, blocks, boundBytes, params, shapes }: Dispatch): GPUBindGroupEntry[] {
    const entries = blocks.map(({ buffer }, binding) => ({ binding, resource: { buffer, size: boundBytes[binding] } }));
    const add = (binding: number, buffer: GPUBuffer, size: number): void => {
      if (size > 0) entries.push({ binding: blocks.length + binding, resource: { buffer, size } });
    };
    add(PARAMS_BINDING, this.#uniforms, Math.ceil(params.length / 4) * 16);
    add(SHAPES_BINDING, this.#uniforms, Math.ceil(shapes.length / 4) * 16);
    add(STATUS_BINDING, this.status, pipeline.program.gpu?.canFail ? 8 : 0);
    const sums = pipeline.shader.exactSlots.length;
    if (sums > 0) add(EXACT_BINDING, this.exactTable(sums).buffer, 4 * EXACT_WORDS * sums);
    return entries;
  }
}

// Dawn's binding is slow to convert each argument, so these two functions omit arguments that have default values.

function setBindGroup(pass: GPUComputePassEncoder, group: GPUBindGroup, offsets: readonly number[]): void {
  if (offsets.length === 0) pass.setBindGroup(0, group);
  else pass.setBindGroup(0, group, offsets);
}

function dispatchWorkgroups(pass: GPUComputePassEncoder, workgroups: readonly number[]): void {
  if (workgroups[1] === 1 && workgroups[2] === 1) pass.dispatchWorkgroups(workgroups[0]);
  else pass.dispatchWorkgroups(workgroups[0], workgroups[1], workgroups[2]);
}

function hashOfBindings({ pipeline, blocks, boundBytes }: Dispatch): number {
  let hash = pipeline.program.id;
  for (let slot = 0; slot < blocks.length; slot++) hash = mix(mix(hash, blocks[slot].id), boundBytes[slot]);
  return hash;
}

function mix(hash: number, word: number): number {
  return (Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) + word) | 0;
}

function bindsTheSame(a: Dispatch, b: Dispatch): boolean {
  return a.pipeline === b.pipeline && equal(a.blocks, b.blocks) && equal(a.boundBytes, b.boundBytes);
}

function equal<T>(a: readonly T[], b: readonly T[]): boolean {
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
