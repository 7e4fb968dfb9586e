// What the command needs before it loads the rest of Millrace. These files must stay quick to load.
export { gpuApiOf } from "./adapters/list-adapters.js";
export { startCudaEarly } from "./cuda/start-thread.js";
export { loadKoffi } from "./native.js";
