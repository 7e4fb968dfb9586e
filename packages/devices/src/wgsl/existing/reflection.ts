// `readShader` loads this file only when it needs to, which keeps the compiler out of most programs' main thread.
export { CompileError, reflect } from "@millrace/compiler";
