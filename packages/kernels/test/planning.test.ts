import { createSimulation } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { cholesky } from "../src/cholesky.js";
import { chooseVariant } from "../src/leaves/product.js";
import { summariseDevices } from "../src/device-summary.js";
import { forEachProduct } from "../src/product-order.js";
import { innerTileSide, productTileSide, triangleTileSide } from "../src/tile-size.js";
import { device } from "./support.js";

const MiB = 2 ** 20;
const gpu = device();
const emulated = device({ software: true, lastResort: true, budget: MiB });
const cpu = (workers, more) => device({ id: "cpu", kind: "cpu", workers, ...more });
const cube = (size) => ({ rows: size, columns: size, inner: size });

describe("automatic tiles", () => {
  test.each([
    ["a GPU and workers", [gpu, cpu(8)], 16384, 4096, 4096],
    ["two GPUs", [gpu, gpu], 16384, 4096, 2048],
    ["a GPU and an awkward size", [gpu, cpu(0)], 4100, 1408, 1408],
    ["eight GPUs", Array(8).fill(gpu), 16384, 2048, 2048],
    ["a GPU with little memory", [device({ budget: 64 * MiB }), cpu(8)], 16384, 1024, 1024],
    ["a GPU with small bindings", [device({ maxBufferBytes: MiB })], 16384, 512, 512],
    ["a host with little memory", [gpu, cpu(0, { budget: 4 * MiB })], 16384, 256, 256],
    ["one worker", [cpu(1)], 1024, 1024, 512],
    ["sixteen workers", [cpu(16)], 2048, 256, 128],
    ["workers beside a last resort", [emulated, cpu(16)], 2048, 256, 128],
    ["a last resort alone", [emulated, cpu(0)], 2048, 128, 128],
  ])("for %s", (_, devices, size, productSide, triangleSide) => {
    const summary = summariseDevices(devices);
    expect(productTileSide(summary, cube(size), 0)(size)).toBe(productSide);
    expect(triangleTileSide(summary, size, 0)(size)).toBe(triangleSide);
  });

  test.each([
    ["sixteen workers", [cpu(16)], 512, 1024],
    ["workers with little memory", [cpu(16, { budget: 12 * MiB })], 512, 512],
    ["a GPU", [gpu, cpu(16)], 2048, 2048],
  ])("along the inner dimension, for %s", (_, devices, side, depth) => {
    const summary = summariseDevices(devices);
    const outer = productTileSide(summary, cube(4096), 0);
    expect([outer(4096), innerTileSide(summary, cube(4096), outer, 0)(4096)]).toEqual([side, depth]);
  });

  test("grow along a thin matrix", () => {
    const side = productTileSide(summariseDevices([cpu(1)]), { rows: 2 ** 20, columns: 4, inner: 4 }, 0);
    expect(side(2 ** 20)).toBe(2 ** 18);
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

test.each([
  ["aligned", [gpu], 2048, 2048, 2048],
  ["aligned", [gpu], 2047, 2040, 2044],
  ["ragged", [gpu], 2048, 2044, 2048],
  ["ragged", [gpu], 2048, 2048, 2047],
  ["compact", [gpu], 512, 2048, 512],
  ["compact", [emulated, cpu(2)], 2048, 2048, 2048],
])("the %s shader is chosen (case %#)", (variant, devices, rows, inner, columns) => {
  const tile = (...shape) => ({ shape, length: shape[0] * shape[1] });
  const operands = { a: tile(rows, inner), b: tile(inner, columns), c: tile(rows, columns) };
  expect(chooseVariant(devices, operands, { rows, columns, inner })).toBe(variant);
});

test("a block that begins inside a vector takes the ragged shader", () => {
  const blocks = { rows: 1024, columns: 1024, inner: 256, cStart: 2 };
  expect(chooseVariant([gpu], { a: { shape: [2048, 2048] } }, blocks)).toBe("ragged");
});

test("on one simulated GPU, cholesky uploads its ten tiles once, with no pause between them", () => {
  const simulation = createSimulation({ workers: 0 });
  const a = simulation.hostArray({ type: "f32", shape: [16384, 16384] });
  const uploads = [];
  simulation.on("transfer", (transfer) => transfer.to === "gpu0" && uploads.push(transfer));
  simulation.submit(cholesky, { a });
  simulation.run();
  expect(uploads).toHaveLength(10);
  const pauses = uploads.slice(1).map(({ startedAt }, before) => startedAt - uploads[before].endedAt);
  expect(Math.max(...pauses)).toBeLessThan(0.1);
});
