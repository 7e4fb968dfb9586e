import { createSimulation, defineKernel } from "@millrace/library";
import { expect, test } from "vitest";
import { slot } from "./samples.js";

const [read, write] = ["read", "write"].map((access) =>
  defineKernel({ name: access, buffers: { x: slot(access) }, gpu: { each: "x", wgsl: "" } }),
);
const [GPU, CPU] = [{ on: "gpu" }, { on: "cpu" }];

const ACTIONS = {
  stage: (scope, x) => scope.stage(x),
  fill: (scope, x) => scope.fill(x, 1),
  output: (scope, x) => scope.output(x),
  "GPU reads": (scope, x) => scope.submit(read, { x }, {}, GPU),
  "GPU writes": (scope, x) => scope.submit(write, { x }, {}, GPU),
  "CPU reads": (scope, x) => scope.submit(read, { x }, {}, CPU),
  "CPU writes": (scope, x) => scope.submit(write, { x }, {}, CPU),
  "GPU reads a tile": (scope, x) => scope.submit(read, { x: x.tiles([2]).at(0) }, {}, GPU),
  "GPU writes a tile": (scope, x) => scope.submit(write, { x: x.tiles([2]).at(0) }, {}, GPU),
};

test.for([
  [[], false],
  [["stage"], true],
  [["stage", "output"], true],
  [["stage", "fill"], false],
  [["GPU reads", "CPU reads"], true],
  [["GPU reads", "CPU writes"], false],
  [["CPU writes", "GPU reads"], true],
  [["GPU writes", "output"], true],
  [["GPU reads a tile"], false],
  [["GPU writes", "GPU reads a tile"], true],
  [["GPU writes", "GPU writes a tile"], false],
])("after %j, isOnGpu is %s, however many of them have run", ([actions, expected]) => {
  for (let finished = 0; finished <= actions.length; finished++) {
    const simulation = createSimulation();
    const x = simulation.hostArray({ type: "i32", shape: [4] });
    for (const [index, action] of actions.entries()) {
      ACTIONS[action](simulation, x);
      if (index < finished) simulation.run();
    }
    expect(x.isOnGpu, `${finished} have run`).toBe(expected);
  }
});
