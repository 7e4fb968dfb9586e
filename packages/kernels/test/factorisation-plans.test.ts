import { createSimulation, record } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { compileToPtx } from "../../compiler/src/index.js";
import { buildShader } from "../../devices/src/wgsl/shader.js";
import { factorPanel } from "../src/cholesky/leaves.js";
import { summariseDevices } from "../src/device-summary.js";
import { cholesky, lu, luSolve } from "../src/index.js";
import { swapRows, tracePivots, transposePanel } from "../src/lu/leaves.js";
import { choosePanels, PANELS } from "../src/lu/panels.js";
import { substitute, substituteWithin } from "../src/triangular/leaves.js";
import { device } from "./support.js";

describe("shaders", () => {
  function needsOf(kernel, type) {
    const { program } = kernel.instanceFor(
      kernel.slots.map(({ types }) => ({ type: types.includes(type) ? type : types[0] })),
    );
    const { ptx, workgroupSize } = compileToPtx(buildShader(program, { api: "cuda" }).code, {
      entryPoint: "main",
      capability: 90,
    });
    const words = Array.from(ptx.matchAll(/\.shared .*\[(\d+)\];/g), ([, count]) => Number(count));
    return { bytes: 4 * words.reduce((sum, count) => sum + count, 0), threads: workgroupSize.reduce((x, y) => x * y) };
  }

  test.each([
    ["the least that WebGPU allows", "f32", { workgroupBytes: 16_384, workgroupThreads: 256 }],
    ["a GPU with 32 KiB", "f32", { workgroupBytes: 32_768, workgroupThreads: 1024 }],
    ["a GPU with few threads", "f32", { workgroupBytes: 65_536, workgroupThreads: 512 }],
    ["CUDA", "f32", { workgroupBytes: 49_152, workgroupThreads: 1024 }],
    ["CUDA", "f64", { workgroupBytes: 49_152, workgroupThreads: 1024, hasF64: true }],
  ])("fit %s, in %s", (_, type, limits) => {
    const panels = choosePanels(summariseDevices([device(limits)], type));
    const kernels = [
      substitute,
      substituteWithin,
      factorPanel(type),
      panels.factor(type),
      panels.update,
      swapRows,
      transposePanel,
      tracePivots(type),
    ];
    const needs = kernels.map((kernel) => needsOf(kernel, type));
    const mostBytes = Math.max(...needs.map(({ bytes }) => bytes));
    expect(mostBytes).toBeGreaterThan(0);
    expect(mostBytes).toBeLessThanOrEqual(limits.workgroupBytes);
    expect(Math.max(...needs.map(({ threads }) => threads))).toBeLessThanOrEqual(limits.workgroupThreads);
  });

  test("for LU's panels are large only where every GPU is discrete", () => {
    const limits = { workgroupBytes: 65_536, workgroupThreads: 1024 };
    const [discrete, integrated] = [device(limits), device({ ...limits, integrated: true })];
    const chosen = [[discrete], [integrated], [discrete, integrated]].map((devices) =>
      choosePanels(summariseDevices(devices)),
    );
    expect(chosen).toEqual([PANELS.large, PANELS.small, PANELS.small]);
  });
});

describe("on one simulated GPU", () => {
  const SIZE = 16_384;

  function simulate(options = {}) {
    const simulation = createSimulation({ workers: 0, ...options });
    const a = simulation.hostArray({ type: "f32", shape: [SIZE, SIZE] });
    return { simulation, a, pivots: simulation.buffer({ type: "i32", shape: [SIZE] }) };
  }

  test("cholesky has a critical path of few tasks, and factors a corner before the column ahead of it is finished", () => {
    const { simulation, a } = simulate();
    const recording = record(simulation);
    const tasks = [];
    simulation.on("task", ({ index, kernel }) => (tasks[index] = kernel));
    simulation.submit(cholesky, { a });
    simulation.run();
    expect(recording.profile().criticalPath.tasks).toBeLessThan(100);
    const corners = tasks.filter((kernel) => /(finishFactor|keepDiagonal)$/.test(kernel)).map((kernel) => kernel[7]);
    // A diagonal is kept when its row of the first column has been solved.
    expect(corners.join("")).toBe("kfkfkkff");
  });

  test("lu and luSolve move the matrix once each way", () => {
    const { simulation, a, pivots } = simulate();
    const b = simulation.hostArray({ type: "f32", shape: [SIZE] });
    simulation.submit(lu, { a, pivots });
    simulation.submit(luSolve, { lu: a, pivots, b });
    simulation.output(a);
    const [{ bytesIn, bytesOut }] = simulation.run().devices;
    expect([bytesIn, bytesOut]).toEqual([a.byteLength + b.byteLength, a.byteLength]);
  });

  test("lu in a quarter of the memory shares each pass over L among several tiles", () => {
    const { simulation, a, pivots } = simulate({ gpuMemory: SIZE * SIZE });
    simulation.submit(lu, { a, pivots });
    const [{ bytesIn }] = simulation.run().devices;
    // A pass for each tile would upload half the matrix each time, and as much again to trace the pivots.
    expect(bytesIn / a.byteLength).toBeLessThan(SIZE / a.tileShape[1] / 3);
  });

  test("lu refuses a tile that needs too many tasks", () => {
    const { simulation, a, pivots } = simulate();
    expect(() => simulation.submit(lu, { a, pivots }, { tile: 2 })).toThrow("give it a larger tile");
  });
});
