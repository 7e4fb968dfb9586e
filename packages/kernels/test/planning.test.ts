import { createSimulation } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { cholesky } from "../src/cholesky/cholesky.js";
import { triangleTileSide } from "../src/cholesky/tiling.js";
import { summariseDevices } from "../src/device-summary.js";
import { forEachProduct } from "../src/product/order.js";
import { innerTileSide, productTileSide, SIDE_MULTIPLE, SIDES, TILES_IN_MEMORY } from "../src/tile-size.js";
import { device } from "./support.js";

const MiB = 2 ** 20;
const gpu = device();
const emulated = device({ software: true, lastResort: true, budget: MiB });
const cpu = (workers, more) => device({ id: "cpu", kind: "cpu", workers, ...more });
const cube = (size) => ({ rows: size, columns: size, inner: size });

/** The sides of the tiles of a product and of a triangle. */
function sidesFor(devices, size) {
  const summary = summariseDevices(devices);
  return [productTileSide(summary, cube(size), 0)(size), triangleTileSide(summary, size, 0)(size)];
}

const bytesOfTile = (side) => 4 * side ** 2;
const budgetFor = (side) => TILES_IN_MEMORY * bytesOfTile(side);

describe("automatic tiles", () => {
  const HUGE = 2 ** 18;

  test.each([
    ["a GPU and workers", [gpu, cpu(8)], SIDES.gpu],
    ["eight GPUs", Array(8).fill(gpu), SIDES.gpu],
    ["one worker", [cpu(1)], SIDES.cpu],
    ["workers beside a last resort", [emulated, cpu(16)], SIDES.cpu],
  ])("of a huge matrix are the largest that suit %s", (_, devices, { largestProduct, largestTriangle }) => {
    expect(sidesFor(devices, HUGE)).toEqual([largestProduct, largestTriangle]);
  });

  test("do not shrink for one worker", () => {
    const { largestProduct, largestTriangle } = SIDES.cpu;
    expect(sidesFor([cpu(1)], largestProduct)).toEqual([largestProduct, largestTriangle]);
  });

  test.each([
    ["eight GPUs", Array(8).fill(gpu), [gpu], 8, SIDES.gpu],
    ["sixteen workers", [cpu(16)], [cpu(1)], 16, SIDES.cpu],
  ])("shrink to keep %s busy, but stay efficient", (_, many, one, lanes, { largestProduct, efficient }) => {
    const size = 4 * largestProduct;
    for (const [algorithm, side] of sidesFor(many, size).entries()) {
      expect(side).toBeLessThan(sidesFor(one, size)[algorithm]);
      expect((size / side) ** 2).toBeGreaterThan(lanes);
    }
    expect(sidesFor(many, 2 * efficient)).toEqual([efficient, efficient]);
  });

  test("take no account of workers beside a GPU, or of a last resort beside workers", () => {
    for (const size of [2048, 16384]) {
      expect(sidesFor([gpu, cpu(64)], size)).toEqual(sidesFor([gpu], size));
      expect(sidesFor([emulated, cpu(16)], size)).toEqual(sidesFor([cpu(16)], size));
    }
  });

  test("of an awkward size are aligned and nearly equal", () => {
    const size = SIDES.gpu.largestProduct + 4;
    for (const side of sidesFor([gpu, cpu(0)], size)) {
      const count = Math.ceil(size / side);
      expect(count).toBeGreaterThan(1);
      expect(side % SIDE_MULTIPLE).toBe(0);
      expect(side - size / count).toBeLessThan(SIDE_MULTIPLE);
    }
  });

  test.each([
    ["a GPU's budget", (side, less) => [device({ budget: budgetFor(side) - less }), cpu(8)]],
    ["a GPU's bindings", (side, less) => [device({ maxBufferBytes: bytesOfTile(side) - less })]],
    ["the host's budget", (side, less) => [gpu, cpu(0, { budget: budgetFor(side) - less })]],
    ["the budget of a last resort alone", (side, less) => [{ ...emulated, budget: budgetFor(side) - less }, cpu(0)]],
  ])("are as large as fits %s", (_, devicesFor) => {
    const side = SIDES.cpu.largestTriangle / 2;
    expect(sidesFor(devicesFor(side, 0), HUGE)).toEqual([side, side]);
    expect(sidesFor(devicesFor(side, 4), HUGE)).toEqual([side / 2, side / 2]);
  });

  describe("along the inner dimension", () => {
    const { largestProduct } = SIDES.cpu;
    function sideAndDepth(devices, size) {
      const summary = summariseDevices(devices);
      const outer = productTileSide(summary, cube(size), 0);
      return [outer(size), innerTileSide(summary, cube(size), outer, 0)(size)];
    }

    test("stay long on workers when the others shrink, unless memory is short", () => {
      const [side, depth] = sideAndDepth([cpu(16)], 4 * largestProduct);
      expect(side).toBeLessThan(largestProduct);
      expect(side * depth).toBe(largestProduct ** 2);
      expect(sideAndDepth([cpu(16, { budget: budgetFor(side) })], 4 * largestProduct)).toEqual([side, side]);
    });

    test("shrink with the others on a GPU", () => {
      const { efficient } = SIDES.gpu;
      expect(sideAndDepth([gpu, cpu(16)], 2 * efficient)).toEqual([efficient, efficient]);
    });
  });

  test("grow along a thin matrix, to as many entries as a square tile has", () => {
    const entries = SIDES.cpu.largestProduct ** 2;
    const side = productTileSide(summariseDevices([cpu(1)]), { rows: entries, columns: 4, inner: 4 }, 0);
    expect(4 * side(entries)).toBe(entries);
  });
});

describe("the order of tile products", () => {
  function order(grid, capacity) {
    const visits = [];
    forEachProduct(grid, capacity, (...visit) => visits.push(visit));
    return visits;
  }

  /** Tiles fetched by a memory that evicts what is needed last. A result's first product fetches nothing. */
  function fetches(visits, capacity) {
    const uses = visits.flatMap(([i, j, k]) => [`a${i},${k}`, `b${k},${j}`, `c${i},${j}`]);
    const nextUse = new Map();
    let count = 0;
    uses.forEach((tile, at) => {
      if (!nextUse.has(tile) && (tile[0] !== "c" || uses.indexOf(tile) < at)) count++;
      nextUse.set(tile, at);
      if (nextUse.size <= capacity) return;
      const distance = (held) => (nextUse.get(held) >= at - (at % 3) ? -1 : uses.indexOf(held, at) >>> 0);
      nextUse.delete([...nextUse.keys()].reduce((x, y) => (distance(y) > distance(x) ? y : x)));
    });
    return count;
  }

  test.each([1, 5, 12, 30, 1000])("has each product once, in order of k, with room for %i tiles", (capacity) => {
    const steps = new Map();
    for (const [i, j, k] of order({ rows: 5, columns: 7, inner: 3 }, capacity)) {
      steps.set(`${i},${j}`, [...(steps.get(`${i},${j}`) ?? []), k]);
    }
    expect([...steps.values()]).toEqual(Array.from({ length: 35 }, () => [0, 1, 2]));
  });

  test("fetches far fewer tiles than row order when memory is short", () => {
    const [blocked, byRows] = [24, Infinity].map((planned) => fetches(order(cube(12), planned), 24));
    expect(blocked).toBeLessThan(0.6 * byRows);
  });
});

test("on one simulated GPU, cholesky uploads each lower tile once, with no pause between them", () => {
  const simulation = createSimulation({ workers: 0 });
  const a = simulation.hostArray({ type: "f32", shape: [16384, 16384] });
  const uploads = [];
  simulation.on("transfer", (transfer) => transfer.to === "gpu0" && uploads.push(transfer));
  simulation.submit(cholesky, { a });
  simulation.run();
  const count = Math.ceil(a.shape[0] / a.tileShape[0]);
  expect(count).toBeGreaterThan(1);
  expect(uploads).toHaveLength((count * (count + 1)) / 2);
  const pauses = uploads.slice(1).map(({ startedAt }, before) => startedAt - uploads[before].endedAt);
  expect(Math.max(...pauses)).toBeLessThan(0.1);
});
