import { createSimulation, defineKernel } from "@millrace/library";
import { listen } from "../../runtime/test/support.js";

export const POLICIES = ["auto", "eager", "steal", "data-aware", "locality", "heft"];
export const MB = 1e6;

/** A kernel for simulations, with one `f32` buffer for each access mode given. It takes `params.work` operations. */
export function sketch(name, accesses, bodies = ["cpu", "gpu"]) {
  const buffers = Object.fromEntries(Object.entries(accesses).map(([key, access]) => [key, { access, type: "f32" }]));
  return defineKernel({
    name,
    buffers,
    params: { work: { type: "f32", default: 1e9 } },
    cost: "params.work",
    ...(bodies.includes("cpu") && { cpu: () => {} }),
    ...(bodies.includes("gpu") && { gpu: { each: Object.keys(buffers).at(-1), wgsl: "" } }),
  });
}

/** A simulation of this machine, the events of its tasks, and makers of buffers of so many bytes. */
export function simulate(machine = {}, options = {}) {
  const simulation = createSimulation({ machine: { version: 1, ...machine }, ...options });
  return {
    simulation,
    ran: listen(simulation, "task"),
    onHost: (bytes = MB) => simulation.hostArray({ type: "f32", shape: [bytes / 4] }),
    blank: (bytes = MB) => simulation.buffer({ type: "f32", shape: [bytes / 4] }),
  };
}

export const idsOf = (events) => events.toSorted((a, b) => a.startedAt - b.startedAt).map(({ id }) => id);
