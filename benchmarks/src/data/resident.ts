// Kernels that make a benchmark's data on the GPU, and that fetch some entries of a result.
import { defineKernel } from "@millrace/library";
import { RANDOM_WGSL } from "./random.js";

export const ANY_GPU = { on: "gpu" } as const;
const NUMBERS = ["f32", "f64", "i32"] as const;

/** Element i is the random value of the key `firstKey + i`, plus `lowScale` times that of the key's complement. */
export const randomize = defineKernel({
  name: "randomize",
  buffers: { x: { access: "write", type: NUMBERS } },
  params: { firstKey: "u32", lowScale: { type: "f32", default: 0 } },
  gpu: {
    each: "x",
    header: RANDOM_WGSL,
    wgsl: `
      let key = params.firstKey + i;
      x[i] = x_type(random(key)) + x_type(params.lowScale * random(~key));`,
  },
});

export const gather = defineKernel({
  name: "gather",
  buffers: {
    x: { access: "read", type: NUMBERS },
    places: { access: "read", type: "u32" },
    found: { access: "write", type: NUMBERS },
  },
  gpu: { each: "found", wgsl: "found[i] = x[places[i]];" },
});
