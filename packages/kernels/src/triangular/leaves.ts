import { defineKernel } from "@millrace/runtime";
import { placedIndex, placementParams } from "../placement.js";
import { FLOATS } from "../shapes.js";
import { BLOCK, MAIN, STRIP, STRIP_FUNCTIONS } from "./strip-shader.js";

const PARAMS = {
  size: "u32",
  systems: "u32",
  ...placementParams("triangle"),
  ...placementParams("x"),
  upper: "u32",
  unit: "u32",
} as const;

/** `slot` holds the triangle. Right-hand sides are independent, so each workgroup takes a strip of them. */
const shader = (slot: string): string => `
  alias Real = x_type;
  ${STRIP_FUNCTIONS}

  // An upper triangle is a lower one whose unknowns are numbered from the end.
  fn place(i: u32) -> u32 {
    let last = params.size - 1u;
    return select(min(i, last), last - min(i, last), params.upper == 1u);
  }

  fn entry(i: u32, j: u32) -> Real {
    return ${slot}[${placedIndex("triangle", "place(i)", "place(j)")}];
  }

  fn unknown(i: u32, system: u32) -> Real {
    return x[${placedIndex("x", "place(i)", "min(system, params.systems - 1u)")}];
  }

  fn store(first: u32, system: u32, values: Four) {
    for (var i = 0u; i < 4u; i++) {
      if (first + i < params.size && system < params.systems) {
        x[${placedIndex("x", "place(first + i)", "system")}] = values[i];
      }
    }
  }

  ${MAIN} {
    let strip = group.x * ${STRIP}u;
    for (var start = 0u; start < params.size; start += ${BLOCK}u) {
      let values = solveBlock(start, params.unit == 1u, eliminateEarlier(start, strip, thread), thread);
      store(start + 4u * thread.x, strip + thread.y, values[0]);
      store(start + 4u * thread.x, strip + thread.y + ${BLOCK}u, values[1]);
    }
  }`;

const COMMON = {
  params: PARAMS,
  cost: "params.systems * params.size * params.size",
  cpu: { module: new URL("./bodies.js", import.meta.url), export: "substituteBlock" },
};
const workgroups = [`ceil(params.systems / ${STRIP})`];

/** Overwrites a block of `x` with T⁻¹·x, where T is a block of `triangle`. */
export const substitute = defineKernel({
  name: "linalg.substitute",
  buffers: { triangle: { access: "read", type: FLOATS }, x: { access: "readwrite", type: FLOATS } },
  ...COMMON,
  gpu: { wgsl: shader("triangle"), workgroups },
});

/** The same where T is another block of `x`. A task cannot take one buffer both to read and to write. */
export const substituteWithin = defineKernel({
  name: "linalg.substituteWithin",
  buffers: { x: { access: "readwrite", type: FLOATS } },
  ...COMMON,
  gpu: { wgsl: shader("x"), workgroups },
});
