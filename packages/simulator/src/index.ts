export type * from "./types.js";
export { createSimulation } from "./create-simulation.js";
export { describeMachine } from "./describe-machine.js";
export { parseMachine } from "./machine-description.js";
export { isWorkflow } from "./workflow/formats.js";
export { simulateWorkflow } from "./workflow/simulate-workflow.js";
