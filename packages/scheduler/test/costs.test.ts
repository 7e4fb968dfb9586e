import { LinkGraph } from "@millrace/memory";
import { describe, expect, test } from "vitest";
import { CostTable } from "../src/costs/cost-table.js";
import { Curve } from "../src/costs/curve.js";
import { LinkCost, STRETCH_BYTES, STRETCHES } from "../src/costs/link-cost.js";
import { MeasuredCosts } from "../src/costs/measured-costs.js";

function curveOf(...samples) {
  const curve = new Curve();
  for (const [size, ms] of samples) curve.add(size, ms);
  return curve;
}

describe("a kernel's curve", () => {
  const after = (...list) => curveOf(...list.map((ms) => [100, ms])).predict(100, 0);

  test("forgets a cold first run, ignores an outlier, and follows a lasting change", () => {
    expect(after(500, 4)).toBe(4);
    expect(after(500, 4, 4, 4)).toBe(4);
    expect(after(4, 4, 4, 900, 4, 4)).toBe(4);
    expect(after(4, 4, 4, 90, 90)).toBe(90);
  });

  test("extrapolates across sizes", () => {
    expect(curveOf([1e6, 2]).predict(8e6, 0)).toBeCloseTo(16);
    const superlinear = curveOf([1e6, 1], [4e6, 8]);
    expect(superlinear.predict(16e6, 0)).toBeCloseTo(64);
    expect(superlinear.predict(2e6, 0)).toBeCloseTo(2 ** 1.5);
  });

  test("does not scale overhead up", () => {
    expect(curveOf([16, 0.005]).predict(1e9, 1e-9)).toBeCloseTo(1, 1);
  });
});

describe("transfers", () => {
  const nominal = { latencyMs: 0, bytesPerMs: 1e7 };

  /** A host with a GPU for each of these models. */
  function machine(models, { link = {}, stored = undefined } = {}) {
    const topology = new LinkGraph({ memory: { id: "host" }, disk: { id: "disk" } });
    const gpus = models.map((model, index) =>
      topology.addDeviceMemory({ id: `gpu${index}`, model }, topology.programHost, { nominal, ...link }),
    );
    const costs = new MeasuredCosts(new CostTable(stored), [], topology);
    /** Bursts of `atOnce` transfers of 100 MB, which each take `ms`. */
    const observe = (from, to, ms, atOnce = 1) => {
      const transfer = { bytes: 1e8, source: { space: from, region: { store: {} } }, target: { space: to } };
      for (let start = 0; start < 20_000; start += 1000)
        for (let i = 0; i < atOnce; i++) costs.recordTransfer(transfer, start, start + ms);
    };
    return { topology, ...topology.programHost, gpus, observe, ms: (from, to) => costs.transferMs(1e8, from, to) };
  }

  test("that overlap do not make a link look slow", () => {
    const { memory, gpus, observe, ms } = machine(["card"]);
    observe(memory, gpus[0], 100, 4);
    expect(Math.abs(ms(memory, gpus[0]) / 25 - 1)).toBeLessThan(0.15);
  });

  test("teach only their own link, and those between spaces of the same models", () => {
    const { topology, memory, gpus, observe, ms } = machine(["card", "card", "other"]);
    topology.connect({ from: gpus[0], to: gpus[2], nominal: { latencyMs: 0, bytesPerMs: 1e8 } });
    observe(memory, gpus[0], 40);
    observe(gpus[0], gpus[2], 3);
    const pairs = [
      [memory, gpus[1]],
      [gpus[0], memory],
      [memory, gpus[2]],
      [gpus[0], gpus[2]],
      [gpus[2], gpus[0]],
    ];
    expect(pairs.map(([from, to]) => Math.round(ms(from, to)))).toEqual([40, 10, 10, 3, 50]);
  });

  test("along two links overlap only if both relay chunks", () => {
    const [plain, chunked] = [{}, { chunkBytes: 1e7 }].map((link) => machine(["a", "b"], { link }));
    expect([plain, chunked].map(({ gpus, ms }) => ms(gpus[0], gpus[1]))).toEqual([20, 11]);
  });

  test("start from the links of a version 1 cost file", () => {
    const entry = (key, bytesPerMs) => ({ key, savedAt: 0, latencyMs: 1, bytesPerMs });
    const links = [entry("host to card", 2e7), entry("card to host", 1e6), entry("disk to host", 5e6)];
    const { memory, disk, gpus, ms } = machine(["card"], { stored: { version: 1, curves: [], links } });
    expect([ms(memory, gpus[0]), ms(gpus[0], memory), ms(disk, memory), ms(disk, gpus[0])]).toEqual([6, 101, 21, 27]);
  });
});

test("a link ignores a pause, and follows a lasting change", () => {
  const link = new LinkCost({ latencyMs: 0, bytesPerMs: 1e6 });
  const bytes = STRETCH_BYTES / 4;
  const stretches = (count, ms) => Array(4 * count).fill(ms);
  const after = (...list) => {
    for (const ms of list) link.add(bytes, ms);
    return link.predict(bytes);
  };
  expect(after(...stretches(STRETCHES + 1, 2))).toBeCloseTo(2);
  expect(after(70, 2, 30)).toBeCloseTo(2);
  expect(after(...stretches(STRETCHES - 1, 9))).toBeCloseTo(9);
  expect(after(...stretches(2 * (STRETCHES - 1), 1))).toBeCloseTo(1);
});

describe("a kernel that has only WGSL", () => {
  const device = (index, name, traits) => ({ index, label: { name }, traits, accepts: () => true });
  const gpu = device(0, "card", { isAccelerator: true });
  const cpu = device(1, "cores", { isAccelerator: false, emulation: { startMs: 50, slowness: 4 } });
  let index = 0;

  function taskOf(bodies, threads = 1e7) {
    const kernel = {
      costName: "k",
      program: { slots: [], ...bodies },
      size: () => 8 * threads,
      threads: () => threads,
    };
    return { index: index++, work: { kernel } };
  }

  const newCosts = () => new MeasuredCosts(new CostTable(), [gpu, cpu], new LinkGraph({ memory: {}, disk: {} }));
  const [wgsl, both] = [{ gpu: { wgsl: "" } }, { gpu: { wgsl: "" }, cpu: { source: "" } }];

  test("is left to a GPU that has yet to try it, if it is large", () => {
    expect([1e7, 100].map((threads) => newCosts().isRisky(taskOf(wgsl, threads), cpu))).toEqual([true, false]);
  });

  test("is guessed to cost workers more than a cpu body does, until they have run it", () => {
    const costs = newCosts();
    const [compiled, written] = [taskOf(wgsl), taskOf(both)];
    expect(costs.runMs(compiled, cpu)).toBeCloseTo(50 + 4 * costs.runMs(written, cpu));
    expect(costs.runMs(compiled, gpu)).toBe(costs.runMs(written, gpu));
    for (const task of [compiled, written]) costs.recordRun(task, gpu, 1);
    expect(costs.runMs(compiled, cpu)).toBeCloseTo(50 + 4 * costs.runMs(written, cpu));
    costs.recordRun(compiled, cpu, 30);
    expect(costs.runMs(compiled, cpu)).toBeCloseTo(30);
  });
});
