import { describe, expect, it } from "vitest";
import { compileToPtx } from "../../src/index.js";
import { PROJECT_SHADERS } from "../oracle/project/shaders.js";
import { randomProgram } from "../oracle/random/program.js";
import { decode, type Dispatch, encode, times } from "../oracle/runners/runner.js";
import { assemble, itWithPtxas } from "./ptxas.js";
import { runners } from "./run.js";

const PROGRAMS = Number(process.env.PROGRAMS ?? 8);
const BATCH = 8;

function ptxOf({ wgsl, entryPoint = "main", constants }: Dispatch) {
  return compileToPtx(wgsl, { entryPoint, constants, capability: 90 }).ptx;
}

function inBatches(what: string, all: Dispatch[]) {
  return times(Math.ceil(all.length / BATCH), (k) => [what, k * BATCH, all.slice(k * BATCH, (k + 1) * BATCH)] as const);
}

describe("ptxas", () => {
  itWithPtxas.each([
    ...inBatches(
      "the project's shaders",
      PROJECT_SHADERS.filter(({ name }) => !name.endsWith("for cpu")),
    ),
    ...inBatches(
      "random programs",
      times(PROGRAMS, (seed) => randomProgram(seed, { isPortable: seed % 2 === 0 })),
    ),
  ])("assembles %s, from number %i", async (_what, _first, dispatches) => {
    expect(await assemble(dispatches.map(ptxOf))).toHaveLength(dispatches.length);
  });
});

describe("short branches that load", () => {
  const dispatch = {
    wgsl: `
      @group(0) @binding(0) var<storage> x: array<u32>;
      @group(0) @binding(2) var<storage, read_write> y: array<u32>;
      @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
        var a = i; var b = 10u; var isLow = i < 2u;
        if (isLow) { isLow = i == 0u; let old = a; a = b + x[i + 2u]; b = old; } else { a += x[i - 2u]; }
        if (isLow) { b += 7u; }
        if (arrayLength(&x) > 9u) { b = x[9]; }
        y[i] = a * 100u + b;
      }`,
    buffers: { x: encode("u32", [1, 2, 3, 4]), y: new Uint8Array(16) },
  };

  it("become straight code, so that the loads overlap", () => {
    expect(ptxOf(dispatch)).not.toContain("bra");
  });

  it.each(runners)("keep their meaning, and stay within their buffers, in $name", async (runner) => {
    expect(decode("u32", (await runner.run(dispatch)).y)).toEqual([1307, 1401, 310, 510]);
  });
});

describe("loads that follow branches and stores", () => {
  const dispatchOf = (statements: string) => ({
    wgsl: `
      @group(0) @binding(0) var<storage> x: array<u32>;
      @group(0) @binding(1) var<storage, read_write> y: array<u32>;
      fn step(i: u32) { let sum = x[i] + y[i]; if (sum % 2u == 0u) { return; } y[i] = sum; }
      @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { let i = id.x % 8u; ${statements} }`,
    groups: [1],
    buffers: { x: encode("u32", [1, 2, 3, 4]), y: encode("u32", [10, 20, 30, 41]) },
  });
  const INDEPENDENT = "step(i); step(i + 1u); step(i + 2u); step(i + 3u);";

  it("all start before the first store, if none depends on it", () => {
    const ptx = ptxOf(dispatchOf(INDEPENDENT));
    expect(ptx.slice(0, ptx.indexOf("st.global")).match(/ld\.global/g)).toHaveLength(8);
  });

  it("stay behind an endless loop that keeps them within their buffer", () => {
    const ptx = ptxOf(dispatchOf("if (id.y >= arrayLength(&x)) { while (i < 8u) { y[1]++; } } y[0] = x[id.y];"));
    expect(ptx.indexOf("ld.global.nc")).toBeGreaterThan(ptx.lastIndexOf("bra"));
  });

  describe.each(runners)("in $name", (runner) => {
    it.each([
      [INDEPENDENT, [11, 20, 33, 45]],
      ["step(i); y[1] = y[i];", [11, 11, 30, 41]],
      ["step(x[1]); y[1] = y[i + 2u];", [10, 33, 33, 41]],
      ["var at = i; if (x[i] == 1u) { y[0] = 0u; at = 3u; } y[1] = x[at];", [0, 4, 30, 41]],
      ["if (i + 4000000000u >= arrayLength(&x)) { y[0] = 7u; return; } y[1] = x[i + 4000000000u];", [7, 20, 30, 41]],
    ])("keep the meaning of %s", async (statements, expected) => {
      expect(decode("u32", (await runner.run(dispatchOf(statements))).y)).toEqual(expected);
    });
  });
});
