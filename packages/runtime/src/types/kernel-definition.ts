import type { ElementType, Shape } from "@millrace/base";
import type { BufferDescription } from "./check.js";
import type { ArraysOf, BuffersOf, Expression, Kernel, OutputsOf, Params, Slots, ValuesOf } from "./kernel.js";
import type { ExpandScope } from "./task.js";

export interface CpuContext<S extends Slots = Slots> {
  readonly shapes: { readonly [Name in keyof S]: Shape };
}

/** Runs on a worker thread. The arrays are valid until it returns or its promise settles. */
export type CpuFunction<S extends Slots = Slots, P extends Params = Params, R = unknown> = (
  buffers: ArraysOf<S>,
  params: ValuesOf<P>,
  context: CpuContext<S>,
) => R;

/** The type of a kernel's `cpu` body, for one that is in a module: `const decode: BodyOf<typeof kernel> = …`. */
export type BodyOf<K extends Kernel> =
  K extends Kernel<infer S, infer P, infer R> ? CpuFunction<S, P, R | Promise<R>> : never;

/** `R` is what the body returns, which only a cast can tell: `{ module } as CpuModule<number>`. */
export interface CpuModule<R = unknown> {
  /** It exists only in the type, to carry `R`. */
  readonly "~result"?: [R];
  /** A URL or an absolute path. */
  readonly module: string | URL;
  /** Default `"default"`. */
  readonly export?: string;
}

/** What both kinds of `gpu` body may have. */
export interface GpuOptions<S extends Slots = Slots> {
  readonly canFail?: boolean;
  /** Values for the code's `override` declarations, by name or by `@id`. */
  readonly constants?: Readonly<Record<string, number | boolean>>;
  /** Where the code declares a slot's variable under another name: its `@group` and `@binding`. */
  readonly bindings?: { readonly [Name in keyof S]?: readonly [group: number, binding: number] };
}

/** Statements that run once for each index `i` of one buffer. */
export interface GpuEach<S extends Slots = Slots> extends GpuOptions<S> {
  readonly each: keyof S & string;
  readonly wgsl: string;
  /** Functions and constants for the statements to use. */
  readonly header?: string;
}

/** A whole compute shader. */
export interface GpuShader<S extends Slots = Slots> extends GpuOptions<S> {
  readonly wgsl: string;
  readonly workgroups: readonly Expression[];
  /** Default `"main"`, or else the only compute entry point of a shader that has its own bindings. */
  readonly entryPoint?: string;
}

/** An existing CUDA kernel. Its arguments are the slots' pointers and then the parameters, in declared order. */
export type CudaKernel = {
  /** The name of the `__global__` function. */
  readonly entry: string;
  /** The number of blocks along one to three axes. */
  readonly grid: readonly Expression[];
  /** The number of threads in a block, along one to three axes. */
  readonly block: readonly Expression[];
  /** The dynamic shared memory of a block. Default 0. */
  readonly sharedBytes?: Expression;
} & (
  | {
      /** CUDA C++, which needs NVRTC. */
      readonly source: string;
      readonly ptx?: undefined;
    }
  | { readonly ptx: string; readonly source?: undefined }
);

/** What a kernel's `outputs` says of one slot. */
export interface OutputDescription<T extends ElementType = ElementType> {
  readonly shape: Shape;
  /** By default any that the slot takes, and for a buffer that is made, the type that a declared shape would give it. */
  readonly type?: T;
}

type Described = Omit<BufferDescription, "tile">;
/** Undefined where the buffer is. */
type DescriptionOf<Buffer> = Buffer extends undefined ? undefined : Described;

export interface KernelDefinition<S extends Slots = Slots, P extends Params = Params, R = unknown> {
  readonly name: string;
  readonly buffers: S;
  readonly params?: P;
  readonly cpu?: CpuFunction<S, P, R> | CpuModule<R>;
  /** Makes what the `cpu` body returns the task's `result`. */
  readonly returns?: boolean;
  /** Lets this many calls of an async `cpu` body wait at once for each worker, which meanwhile runs other tasks. */
  readonly concurrency?: number;
  readonly gpu?: GpuEach<NoInfer<S>> | GpuShader<NoInfer<S>>;
  /** Runs only on a CUDA device, where it is preferred to `gpu`. */
  readonly cuda?: CudaKernel;
  /** Makes a recursive task: called during `submit`, it submits children in the task's place. */
  readonly expand?: (scope: ExpandScope, buffers: BuffersOf<S>, params: ValuesOf<P>) => void;
  /**
   * Promises that `expand`, `outputs` and `validate` depend only on the parameters, the devices, and the buffers' types,
   * shapes and hints, and do nothing else. They are then not called again for a call that came to one task.
   */
  readonly replay?: boolean;
  /**
   * Describes each buffer whose shape is `"computed"`, or throws to refuse the task. It is called as `validate` is, but
   * before it, and so without the outputs that were left out.
   */
  readonly outputs?: (
    buffers: {
      readonly [Name in keyof BuffersOf<S>]: Name extends keyof OutputsOf<S>
        ? Described | undefined
        : DescriptionOf<BuffersOf<S>[Name]>;
    },
    params: ValuesOf<P>,
  ) => NoInfer<{
    readonly [Name in keyof S as S[Name] extends { readonly shape: "computed" } ? Name : never]:
      | OutputDescription<Extract<S[Name]["type"] | S[Name]["type"][number], ElementType>>
      | (S[Name] extends { readonly optional: true } ? undefined : never);
  }>;
  /** Throws to refuse a task. `submit` and `checkTask` call it, with no data and no scratch buffers. */
  readonly validate?: (
    buffers: { readonly [Name in keyof BuffersOf<S>]: DescriptionOf<BuffersOf<S>[Name]> },
    params: ValuesOf<P>,
  ) => void;
  /** Declares `fail(code)` in WGSL. It may also be set on the `gpu` body. */
  readonly canFail?: boolean;
  /** What `fail(code)` reports, with `{code}` standing for the code. */
  readonly failMessage?: string;
  /** A hint for placement: about how many arithmetic operations one task does. */
  readonly cost?: Expression;
  /** Lets the runtime drop the result and run the task again. Needs one `write` buffer, and the others `read`. */
  readonly recompute?: boolean;
}
