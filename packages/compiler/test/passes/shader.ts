import { lower } from "../../src/wgsl/lower.js";

/** Lowers `body` as an entry point that has some buffers and built-in values at hand. It starts on line 1. */
export function kernelOf(body: string, { declarations = "", directives = "", size = "64" } = {}) {
  const source = `enable subgroups; ${directives} @compute @workgroup_size(${size}) fn main(\
    @builtin(local_invocation_index) local: u32, @builtin(global_invocation_id) id: vec3u,\
    @builtin(workgroup_id) group: vec3u, @builtin(subgroup_id) subgroup: u32,\
    @builtin(subgroup_invocation_id) lane: u32) { ${body} }
    struct Params { n: u32, m: i32 }
    @group(0) @binding(0) var<storage, read> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    @group(0) @binding(2) var<storage, read_write> words: array<u32>;
    @group(0) @binding(3) var<uniform> params: Params;
    var<workgroup> tile: array<f32, 256>;
    var<workgroup> flag: u32;
    var<workgroup> count: atomic<u32>;
    ${declarations}`;
  return { source, lower: () => lower(source, { entryPoint: "main" }) };
}
