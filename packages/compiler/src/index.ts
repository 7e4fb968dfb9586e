export { compileToJs, compileToPtx } from "./compile.js";
export type { CompileOptions, JsFunction, JsKernel, PtxBinding, PtxKernel, PtxOptions } from "./compiled.js";
export { CompileError } from "./errors.js";

/** Where the compiler's own code is, for a cache that must tell one build from another. */
export const COMPILER_FOLDER = new URL("./", import.meta.url);
export {
  reflect,
  type ReflectedField,
  type ReflectedOverride,
  type ReflectedVariable,
  type Reflection,
} from "./wgsl/reflect.js";
