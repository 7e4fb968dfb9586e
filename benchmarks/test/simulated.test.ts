import { simulateWorkflow } from "@millrace/library";
import { expect, test } from "vitest";
import { gpusAlone, simulateCholesky, simulateProduct } from "../src/simulated/matrices.js";
import { generatedWorkflow } from "../src/simulated/workflows.js";

test("8 simulated GPUs run a 65536² product at least 7 times as fast as one", () => {
  const [one, eight] = [1, 8].map((gpus) => simulateProduct(65_536, { machine: gpusAlone(gpus) }));
  expect(one.bytesMoved).toBe(3 * 4 * 65_536 ** 2);
  expect(one.makespan / eight.makespan).toBeGreaterThanOrEqual(7);
  expect(eight.makespan).toBeGreaterThan(eight.lowerBound);
});

test("on a Cholesky over 4 simulated GPUs, auto moves at most half the bytes of steal and is no slower", () => {
  const [auto, steal] = ["auto", "steal"].map((policy) => simulateCholesky(65_536, { policy, machine: gpusAlone(4) }));
  expect(auto.bytesMoved / steal.bytesMoved).toBeLessThanOrEqual(0.5);
  expect(auto.makespan).toBeLessThanOrEqual(steal.makespan);
});

test("on generated graphs auto averages within 3% of heft", () => {
  const ratios = Array.from({ length: 60 }, (_, seed) => {
    const [auto, heft] = ["auto", "heft"].map((policy) => simulateWorkflow(generatedWorkflow(seed), { policy }));
    expect(Math.min(auto.makespan, heft.makespan)).toBeGreaterThanOrEqual(auto.lowerBound * (1 - 1e-9));
    return auto.makespan / heft.makespan;
  });
  expect(ratios.reduce((sum, ratio) => sum + ratio) / ratios.length).toBeLessThanOrEqual(1.03);
});

test.each([
  ["product", simulateProduct],
  ["Cholesky", simulateCholesky],
])("simulated workers do the large %s no harm, even on a first run", (_, simulate) => {
  const alone = simulate(16_384, { workers: 0 }).makespan;
  expect(simulate(16_384, {}).makespan / alone).toBeLessThanOrEqual(1.05);
  expect(simulate(16_384, { calibrated: false }).makespan / alone).toBeLessThanOrEqual(1.25);
});

test.each([1.5, 3, 10, 50])("a second simulated GPU that is %d times slower does no harm", (slowness) => {
  const fast = { gflops: 37_000 };
  const alone = simulateProduct(16_384, { machine: { version: 1, gpus: [fast] } }).makespan;
  const machine = { version: 1, gpus: [fast, { name: "slow", gflops: fast.gflops / slowness }] };
  expect(simulateProduct(16_384, { machine }).makespan / alone).toBeLessThanOrEqual(slowness <= 3 ? 0.9 : 1.05);
  expect(simulateProduct(16_384, { machine, calibrated: false }).makespan / alone).toBeLessThanOrEqual(1.25);
});
