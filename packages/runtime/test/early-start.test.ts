import { createSimulation, defineKernel } from "@millrace/library";
import { expect, test } from "vitest";
import { TASKS_BEFORE_EARLY_START } from "../../scheduler/src/core/early-start.js";
import { slot, times } from "./samples.js";

const define = () =>
  defineKernel({
    name: "step",
    buffers: { x: slot("readwrite") },
    params: { cost: "f32" },
    cost: "params.cost",
    gpu: { each: "x", wgsl: "" },
  });

/** After each submission of a loop that has run once before, whether the core asks to be pumped. */
function answersFor({ kernel, buffer = ({ resident }) => resident[0], cost = 1, options = {} }) {
  const simulation = createSimulation();
  const onHost = () => simulation.hostArray({ type: "i32", shape: [4] });
  const [known, resident, away] = [define(), times(6, onHost), onHost()];
  for (const x of resident) simulation.submit(known, { x }, { cost }, { on: "gpu" });
  simulation.run();
  return times(resident.length, (turn) => {
    simulation.submit(kernel ?? known, { x: buffer({ resident, away, turn }) }, { cost }, options);
    return simulation.context.core.shouldStartEarly;
  });
}

test("a chain of short tasks on resident data starts while it is being submitted", () => {
  expect(answersFor({})).toEqual(times(6, (turn) => turn + 1 === TASKS_BEFORE_EARLY_START));
});

test.for([
  ["are independent", { buffer: ({ resident, turn }) => resident[turn] }],
  ["have priorities", { options: { priority: 1 } }],
  ["are long", { cost: 1e12 }],
  ["need an upload", { buffer: ({ away }) => away }],
  ["have a new kernel", { kernel: define() }],
  ["are for the CPU", { options: { on: "cpu" } }],
])("tasks that %s are left for the policy to see together", ([, changes]) => {
  expect(answersFor(changes)).not.toContain(true);
});
