import { defineKernel } from "@millrace/runtime";
import { placementParams } from "../placement.js";
import { FLOATS } from "../shapes.js";
import { lines } from "../wgsl/text.js";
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

  // An upper triangle is a lower one whose unknowns are numbered from the end. Its strides wrap round to negative ones.
  fn along(i: u32, stride: u32) -> u32 {
    let isUpper = params.upper == 1u;
    return select(0u, (params.size - 1u) * stride, isUpper) + i * select(stride, 0u - stride, isUpper);
  }

  fn entry(i: u32, j: u32) -> Real {
    return ${slot}[params.triangleStart + along(i, params.triangleDown) + along(j, params.triangleAcross)];
  }

  fn indexOf(i: u32, system: u32) -> u32 {
    return params.xStart + along(i, params.xDown) + system * params.xAcross;
  }

  fn unknown(i: u32, system: u32) -> Real {
    return x[indexOf(i, system)];
  }

  fn store(first: u32, system: u32, values: Four) {
    if (system >= params.systems) { return; }
    ${lines(4, (i) => `if (first + ${i}u < params.size) { x[indexOf(first + ${i}u, system)] = values[${i}]; }`)}
  }

  ${MAIN} {
    let place = placeOf(thread);
    let strip = group.x * ${STRIP}u;
    for (var start = 0u; start < params.size; start += ${BLOCK}u) {
      let values = solveBlock(start, params.unit == 1u, eliminateEarlier(start, strip, place), thread);
      store(start + 4u * place.x, strip + place.y, values[0]);
      store(start + 4u * place.x, strip + place.y + ${BLOCK}u, values[1]);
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
