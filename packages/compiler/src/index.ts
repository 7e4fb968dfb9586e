export type { CompileOptions, JsFunction, JsKernel, PtxBinding, PtxKernel, PtxOptions } from "./compiled.js";
export { CompileError } from "./errors.js";
