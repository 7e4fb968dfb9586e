export { compileToJs, compileToPtx } from "./compile.js";
export type { CompileOptions, JsFunction, JsKernel, PtxBinding, PtxKernel, PtxOptions } from "./compiled.js";
export { CompileError } from "./errors.js";
export { checkExpression } from "./wgsl/lone-expression.js";
export {
  reflect,
  type ReflectedField,
  type ReflectedOverride,
  type ReflectedVariable,
  type Reflection,
} from "./wgsl/reflect.js";
