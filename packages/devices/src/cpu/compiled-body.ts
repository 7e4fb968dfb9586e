import { type ArrayOf, bytesOf, type Shape } from "@millrace/base";
import type { JsFunction, JsKernel } from "@millrace/compiler";
import type { GpuBody, Program } from "@millrace/scheduler";
import { eachWorkgroups, elementCount, paddedBytes } from "../gpu/dispatch.js";
import { ExactSums } from "../wgsl/accumulate-on-cpu.js";
import { compileForCpu } from "../wgsl/compile.js";
import { appendParamWords } from "../wgsl/params.js";
import { EXACT_BINDING, PARAMS_BINDING, type Shader, SHAPES_BINDING, STATUS_BINDING } from "../wgsl/shader.js";
import type { Arrays, Body } from "./load-body.js";
import { JobFailure } from "./thrown.js";

// This file loads the whole compiler, so a worker imports it only when it meets a kernel that has no cpu body.

/** Makes a program's `gpu` body into a function that a worker calls as it would a `cpu` body. */
export function compileBody(program: Program): Body {
  const usual = compile(program, false);
  let forLargeSums: CompiledBody | undefined;
  return (arrays, params, context, workgroups) => {
    const body = usual.isExactFor(arrays) ? usual : (forLargeSums ??= compile(program, true));
    body.run(arrays, params, context.shapes, workgroups);
  };
}

function compile(program: Program, hasLargeSums: boolean): CompiledBody {
  const compiled = compileForCpu(program, hasLargeSums);
  if ("failure" in compiled) throw new JobFailure(compiled.failure);
  if ("unsupported" in compiled) throw new JobFailure({ unsupported: compiled.unsupported, program: program.id });
  return new CompiledBody(program, compiled.shader, compiled.kernel);
}

class CompiledBody {
  readonly #function: JsFunction;
  readonly #sums: readonly { readonly slot: number; readonly sums: ExactSums }[];
  /** Whether `fail` was called, and the complement of its lowest code. */
  readonly #status = new Uint32Array(2);

  constructor(
    private readonly program: Program,
    shader: Shader,
    private readonly kernel: JsKernel,
  ) {
    // oxlint-disable-next-line no-eval -- this is the compiler's own code, and has no text of the shader's in it
    this.#function = (0, eval)(`${kernel.source}\n//# sourceURL=compiled-wgsl`) as JsFunction;
    this.#sums = shader.exactSlots.map((slot) => ({ slot, sums: new ExactSums() }));
  }

  /** Whether every cell of every f32 sum is exact. */
  isExactFor(arrays: Arrays): boolean {
    return this.#sums.every(({ slot }) => ExactSums.covers(arrays[this.program.slots[slot].name].length));
  }

  run(arrays: Arrays, params: Record<string, unknown>, shapes: Record<string, Shape>, workgroups: Shape = []): void {
    const { program, kernel } = this;
    const { slots } = program;
    const { each } = program.gpu as GpuBody;
    const buffers = slots.map(({ name }) => arrays[name]);
    const count = each === undefined ? 0 : elementCount(slots[each], buffers[each].byteLength);
    const [x, y = 1, z = 1] = each === undefined ? workgroups : eachWorkgroups(count);
    const sums = this.#sums.flatMap((summed) => summed.sums.arrays(buffers[summed.slot].length));
    const memories = kernel.bindings.map(({ binding, bytes }, place) => {
      const own = binding - slots.length;
      if (own < 0) return bindable(slots[binding].name, buffers[binding], bytes, kernel.alignments[place]);
      if (own === PARAMS_BINDING) return wordsOf(this.#paramWords(params), bytes);
      if (own === SHAPES_BINDING)
        return wordsOf([...slots.flatMap(({ name }) => extentsOf(shapes[name])), count], bytes);
      return own === STATUS_BINDING ? this.#status : sums[own - EXACT_BINDING];
    });

    this.#status.fill(0);
    this.#function(memories, x, y, z);
    for (const [place, { binding, isWritable }] of kernel.bindings.entries()) {
      const buffer = buffers[binding];
      if (!isWritable || !buffer || memories[place] === buffer) continue;
      bytesOf(buffer).set((memories[place] as Uint8Array).subarray(0, buffer.byteLength));
    }
    for (const summed of this.#sums) summed.sums.addTo(buffers[summed.slot] as Float32Array);
    if (this.#status[0] === 0) return;
    const failCode = ~this.#status[1] >>> 0;
    throw new JobFailure({ code: "KERNEL_FAILED", message: `it called fail(${failCode})`, failCode });
  }

  #paramWords(params: Record<string, unknown>): number[] {
    const words: number[] = [];
    const values = this.program.params.map(({ name }) => params[name] as number);
    appendParamWords(words, this.program, values);
    return words;
  }
}

function extentsOf([a = 1, b = 1, c = 1, d = 1]: Shape): number[] {
  return [a, b, c, d];
}

function wordsOf(words: readonly number[], leastBytes: number): Int32Array {
  const array = new Int32Array(Math.max(words.length, Math.ceil(leastBytes / 4)));
  array.set(words);
  return array;
}

/**
 * A shader sees whole, aligned words. A buffer that is not made of those lies among bytes that are someone else's, so
 * the shader gets a padded copy.
 */
function bindable(name: string, buffer: ArrayOf, leastBytes: number, alignment: number): ArrayBufferView {
  const bytes = paddedBytes(Math.max(buffer.BYTES_PER_ELEMENT, buffer.byteLength));
  if (bytes < leastBytes) {
    const message = `"${name}" has ${buffer.byteLength} bytes, and its type in the shader needs ${leastBytes}`;
    throw new JobFailure({ code: "KERNEL_FAILED", message });
  }
  if (bytes === buffer.byteLength && buffer.byteOffset % alignment === 0) return buffer;
  const copy = new Uint8Array(bytes);
  copy.set(bytesOf(buffer));
  return copy;
}
