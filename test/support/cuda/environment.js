import { fileURLToPath } from "node:url";

/** The variables that put the model under a process or a runtime. README.md lists the options. */
export function modelEnvironment(options = {}) {
  return {
    MILLRACE_CUDA_DRIVER: fileURLToPath(new URL("model-driver.js", import.meta.url)),
    MILLRACE_CUDA_MODEL: JSON.stringify(options),
  };
}
