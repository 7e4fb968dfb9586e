// What it takes to put the API on another engine than the real one, as the simulator does, and to run an agent.
// None of it is public.
export { Context, type Engine } from "./api/context.js";
export { Events } from "./api/events.js";
export { type Settings, settingsOf } from "./api/options.js";
export { engineOf } from "./api/runtime.js";
export { statsOf } from "./api/stats.js";
export { Submitter } from "./api/submitter.js";
export { type HardwareOptions, killAgent, startAgent } from "./engine/agent.js";
export { DefinedKernel } from "./kernel/defined-kernel.js";
