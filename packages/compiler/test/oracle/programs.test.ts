import { describe, test } from "vitest";
import { expectNone, faultsOf, ours } from "./runners/compare.js";
import { holds } from "./runners/judge.js";
import { encode, times } from "./runners/runner.js";
import { DOUBLES, OUT_OF_BOUNDS, SEMANTICS } from "./tables/semantics.js";
import { dispatchOf } from "./tables/snippets.js";
import { SYNTAX } from "./tables/syntax.js";

describe.each(Object.entries({ syntax: SYNTAX, semantics: SEMANTICS, "out of bounds": OUT_OF_BOUNDS, f64: DOUBLES }))(
  "%s",
  (_, snippets) => {
    for (const [name, snippet] of Object.entries(snippets)) {
      test(name, async () => expectNone(await faultsOf(...dispatchOf(snippet), snippet.notDawn ? ours : undefined)));
    }
  },
);

const flat = ([x, y, z]: number[], [width, height]: number[]) => x + width * (y + height * z);
const placesIn = ([width, height, depth]: number[]) =>
  times(width * height * depth, (at) => [at % width, Math.floor(at / width) % height, Math.floor(at / width / height)]);

test("built-in values tell each invocation its place, also in a struct", async () => {
  const [size, groups] = [
    [3, 2, 4],
    [2, 3, 2],
  ];
  const expected = placesIn(groups).flatMap((group) =>
    placesIn(size).flatMap((local) => [
      ...local,
      ...local.map((at, axis) => at + size[axis] * group[axis]),
      flat(local, size),
    ]),
  );
  const wgsl = `
    @group(0) @binding(0) var<storage, read_write> out: array<array<u32, 7>>;
    struct Place { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32 }
    override width: u32;
    const HEIGHT = 2;
    @compute @workgroup_size(width, HEIGHT, width + 1)
    fn start(@builtin(local_invocation_id) l: vec3u, place: Place, @builtin(global_invocation_id) g: vec3u, @builtin(num_workgroups) n: vec3u) {
      out[dot(place.group, vec3(1, n.x, n.x * n.y)) * 24 + place.index] = array(l.x, l.y, l.z, g.x, g.y, g.z, place.index);
    }`;
  const buffers = { out: new Uint8Array(4 * expected.length) };
  const dispatch = { wgsl, buffers, groups, entryPoint: "start", constants: { width: 3 } };
  expectNone(await faultsOf(dispatch, holds("out", "u32", expected)));
});

test("barriers work in functions, in loops that workgroupUniformLoad ends, and for storage", async () => {
  const wgsl = `
    @group(0) @binding(0) var<storage, read_write> values: array<u32>;
    var<workgroup> partial: array<u32, 70>;
    var<workgroup> reach: u32;
    fn exchange(i: u32, value: u32, distance: u32) -> u32 {
      partial[i] = value;
      workgroupBarrier();
      if distance > 70 { return 0; }
      return select(0, partial[i - distance], i >= distance);
    }
    @compute @workgroup_size(70) fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
      if group.x == 1 { return; }
      var own = array(0u, values[group.x * 70 + i]);
      if i == 69 { reach = 1; }
      loop {
        let distance = workgroupUniformLoad(&reach);
        if i == 69 { reach *= 2; }
        own[min(distance, 1)] += exchange(i, own[1], distance);
        continuing { break if distance > 70; }
      }
      values[group.x * 70 + i] = own[1];
      storageBarrier();
      let mirrored = values[group.x * 70 + 69 - i];
      storageBarrier();
      values[group.x * 70 + i] = mirrored;
    }`;
  const dispatch = { wgsl, buffers: { values: encode("u32", Array(210).fill(1)) }, groups: [3] };
  const expected = times(210, (at) => (at >= 70 && at < 140 ? 1 : 70 - (at % 70)));
  expectNone(await faultsOf(dispatch, holds("values", "u32", expected)));
});
