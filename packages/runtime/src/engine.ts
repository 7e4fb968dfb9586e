// What it takes to put the API on another engine than the real one, as the simulator does, to log a run, and to run an
// agent. None of it is public.
export { Context, type Engine } from "./api/context.js";
export { Events } from "./api/events.js";
export { type Settings, settingsOf } from "./api/options.js";
export { engineOf } from "./api/runtime.js";
export { statsOf } from "./api/stats.js";
export { Submitter } from "./api/submitter.js";
export { type HardwareOptions, killAgent, startAgent } from "./engine/agent.js";
export { DefinedKernel } from "./kernel/defined-kernel.js";
export { accessOf, dependenciesOf } from "./journal/dependencies.js";
export type * from "./journal/entries.js";
export { Journal } from "./journal/journal.js";
