import { defineKernel, type ElementType, type Kernel, type Slot, type TaskBuffer } from "@millrace/runtime";
import { LRUCache } from "lru-cache";
import type { Float } from "../block.js";

/** What every WebGPU device allows a workgroup. */
export const THREADS = 256;
/** A kernel has at most 64 parameters, and a few are needed for other things. */
const MOST_NUMBERS = 52;

type Buffers = Readonly<Record<string, TaskBuffer | undefined>>;

/** The buffers of one pass, by their access. Those that are undefined are left out. */
export interface Bindings {
  readonly read: Buffers;
  readonly write?: Buffers;
  readonly readwrite?: Buffers;
}

export interface Writing {
  /** Those of the buffers that the pass has, by slot. */
  readonly types: Readonly<Record<string, ElementType>>;
  /** WGSL for a whole number that is sent as a parameter, so that one compiled shader serves many shapes. */
  given(value: number): string;
}

export type Shader = {
  readonly name: string;
  readonly wgsl: string;
  /** The type of the reals that the pass is given, which WGSL sees as `params.NAME`. */
  readonly real?: Float;
  /** About how many operations it does, if its time does not follow its buffers' sizes. */
  readonly cost?: number;
  /** It lets the shader call `fail`. */
  readonly failMessage?: string;
} & ({ readonly groups: number } | { readonly each: string; readonly header: string });

type Reals = Readonly<Record<string, number>>;

/** The passes of a task, or a scope, where a pass is a task of its own. */
export interface Submitter {
  submit(kernel: Kernel, buffers: Readonly<Record<string, TaskBuffer>>, params: Reals): unknown;
}

export type AddPass<Spec> = (to: Submitter, bindings: Bindings, spec: Spec, reals?: Reals) => void;

interface Prepared {
  readonly kernel: Kernel;
  readonly params: Readonly<Record<string, number>>;
}

const ACCESSES = ["read", "write", "readwrite"] as const;
const kernels = new LRUCache<string, Kernel>({ max: 1024 });

function kernelOf(shader: Shader, buffers: Record<string, Slot>, numbers: readonly string[], reals: Reals): Kernel {
  const { name, wgsl, real = "f32", cost, failMessage } = shader;
  const gpu =
    "each" in shader ? { each: shader.each, header: shader.header, wgsl } : { wgsl, workgroups: ["params.groups"] };
  const params = Object.fromEntries([
    ...numbers.map((key) => [key, key === "cost" ? "f32" : "u32"]),
    ...Object.keys(reals).map((key) => [key, real]),
  ]);
  const canFail = failMessage !== undefined;
  const definition = {
    name,
    buffers,
    params,
    gpu,
    canFail,
    failMessage,
    cost: cost === undefined ? undefined : "params.cost",
  };
  const key = JSON.stringify(definition);
  if (!kernels.has(key)) kernels.set(key, defineKernel(definition));
  return kernels.get(key) as Kernel;
}

/**
 * Makes a building block of a function that writes a shader. `Spec` is JSON that has all which the shader depends on,
 * apart from its buffers' types. The function is called once for each spec, and equal shaders share a kernel.
 */
export function shaderPass<Spec>(write: (spec: Spec, writing: Writing) => Shader): AddPass<Spec> {
  const known = new LRUCache<string, Prepared>({ max: 512 });

  function prepare(bindings: Bindings, spec: Spec, reals: Reals): Prepared {
    const slots: Record<string, Slot> = {};
    const types: Record<string, ElementType> = {};
    for (const access of ACCESSES) {
      for (const [slot, buffer] of Object.entries(bindings[access] ?? {}))
        if (buffer) slots[slot] = { access, type: (types[slot] = buffer.type) };
    }
    const params: Record<string, number> = {};
    let count = 0;
    const given = (value: number): string => {
      // A literal 1 lets the compiler drop the divisions that an absent axis would cost.
      if (value === 1 || count === MOST_NUMBERS) return `${value}u`;
      params[`n${count}`] = value;
      return `params.n${count++}`;
    };
    const shader = write(spec, { types, given });
    if ("groups" in shader) params.groups = shader.groups;
    if (shader.cost !== undefined) params.cost = shader.cost;
    return { kernel: kernelOf(shader, slots, Object.keys(params), reals), params };
  }

  return (to, bindings, spec, reals) => {
    const buffers: Record<string, TaskBuffer> = {};
    let key = JSON.stringify(spec);
    for (const access of ACCESSES) {
      for (const slot in bindings[access]) {
        const buffer = bindings[access][slot];
        if (buffer) key += ` ${access} ${slot} ${(buffers[slot] = buffer).type}`;
      }
    }
    let prepared = known.get(key);
    if (!prepared) known.set(key, (prepared = prepare(bindings, spec, reals ?? {})));
    to.submit(prepared.kernel, buffers, reals ? { ...prepared.params, ...reals } : prepared.params);
  };
}

/** The start of a whole shader's entry point, up to its opening brace. */
export function entryPoint(threads = THREADS): string {
  return `@compute @workgroup_size(${threads})
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32)`;
}

/** Declares buffers as arrays of some other type than that of their elements. Absent ones are passed over. */
export function viewedAs(type: string, { types }: Writing, slots: readonly string[]): string {
  const present = slots.filter((slot) => slot in types);
  return present
    .map((slot, at) => `@group(1) @binding(${at}) var<storage, read_write> ${slot}: array<${type}>;`)
    .join("\n");
}
