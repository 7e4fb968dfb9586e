// What the command, or a small thread, needs without the rest of Millrace. These files must stay quick to load.
export { gpuApiOf } from "./adapters/list-adapters.js";
export { startCudaEarly } from "./cuda/start-thread.js";
export { Doorbell } from "./doorbell.js";
export { loadKoffi } from "./native.js";
