import { test } from "vitest";
import { expectNone, faultsOf, ours } from "./runners/compare.js";
import { holds } from "./runners/judge.js";
import { encode, times } from "./runners/runner.js";

const WORDS = times(16, (at) => 100 + at);

/** `out` is an array of words, and `bytes` is a buffer of `WORDS`. */
async function check(declarations: string, body: string, expected: number[], runners?: typeof ours) {
  const wgsl = `
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @group(0) @binding(1) var<storage, read_write> bytes: buffer;
    ${declarations}
    @compute @workgroup_size(1) fn main(@builtin(num_workgroups) n: vec3u) { let one = n.x; _ = &bytes; ${body} }`;
  const buffers = { out: new Uint8Array(4 * expected.length), bytes: encode("u32", WORDS) };
  expectNone(await faultsOf({ wgsl, buffers }, holds("out", "u32", expected), runners));
}

const putting = (...values: string[]) => values.map((value, at) => `out[${at}] = ${value};`).join("\n");

test("a view starts at its offset, rounded down to its alignment", () =>
  check(
    "struct Tail { head: u32, rest: array<vec2u> }",
    `let tail = bufferView<Tail>(&bytes, 8 * one);
    let few = bufferArrayView<array<u32>>(&bytes, 12, 20 * one);
    ${putting(
      "bufferLength(&bytes)",
      "bufferView<vec4u>(&bytes, 20 * one).y",
      "tail.rest[one].x",
      "arrayLength(&tail.rest)",
      "arrayLength(few)",
      "few[4]",
    )}`,
    [64, 105, 106, 6, 5, 107],
  ));

test("what is written through one view is read through another", () =>
  check(
    `override size = 32;
    var<workgroup> shelf: buffer<size>;
    fn first(p: ptr<workgroup, buffer>) -> u32 { return *bufferView<u32>(p, 0) + bufferLength(p); }`,
    `*bufferView<f32>(&bytes, 4) = 2;
    bufferView<array<f32>>(&shelf, 0)[one - 1] = 1;
    ${putting("*bufferView<u32>(&bytes, 4)", "first(&shelf)")}`,
    [0x40000000, 0x3f800000 + 32],
  ));

test("a view that does not fit in its buffer touches nothing", () =>
  check(
    "",
    `*bufferView<vec4u>(&bytes, 64 * one) = vec4(1);
    let beyond = bufferView<array<u32>>(&bytes, 0xfffffff0 * one);
    beyond[0] = 1;
    beyond[4 * one] = 1;
    let long = bufferArrayView<array<u32>>(&bytes, 32, 64 * one);
    ${putting("beyond[0]", "arrayLength(beyond)", "long[10]", "*bufferView<u32>(&bytes, 0)")}`,
    [0, 0, 0, 100],
    ours,
  ));

test("a swizzle can be assigned to", () =>
  check(
    "",
    `var v = vec4u(1, 2, 3, 4);
    v.wx = v.xw;
    v.zyx.xy += vec2(10, 20);
    v.wy[one] *= 2;
    let p = bufferView<vec4u>(&bytes, 16);
    p.zx = v.xy;
    ${putting("v.z", "v.w", "p.x", "p.y", "p.z")}`,
    [13, 1, 44, 105, 4],
  ));

test("workgroups and invocations have linear indices", async () => {
  const wgsl = `
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(2, 2) fn main(@builtin(global_invocation_index) i: u32, @builtin(workgroup_index) group: u32) {
      out[i] = group;
    }`;
  const expected = times(4, (y) => times(6, (x) => (x >> 1) + 3 * (y >> 1))).flat();
  const dispatch = { wgsl, buffers: { out: new Uint8Array(4 * expected.length) }, groups: [3, 2] };
  expectNone(await faultsOf(dispatch, holds("out", "u32", expected)));
});
