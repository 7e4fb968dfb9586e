import { expect, test } from "vitest";
import { Random } from "../../../runtime/test/schedules/random.js";
import { javascript } from "./runners/javascript.js";
import { interpreter } from "./runners/ptx.js";
import { times } from "./runners/runner.js";

// JavaScript runs what is uniform once for a whole workgroup, and may move it. PTX does neither, so it is the oracle.

const FIRST_SEED = Number(process.env.SEED ?? 0);
const PROGRAMS = Number(process.env.PROGRAMS ?? (process.env.SEED ? 1 : 25));

/** `a` and `b` are the same for all invocations, `own` is not, and `mixed` is so only at times. */
function statements(random: Random, depth: number, isInLoop: boolean): string {
  const shared = () => random.pick(["a", "b"]);
  const same = () => `${shared()} % 3 == ${random.between(0, 2)}`;
  const differs = () => `(own + i) % 3 == ${random.between(0, 2)}`;
  const work = () => `own = own * 3 + ${random.pick(["a", "b", "mixed"])};`;
  const inner = (loops = isInLoop) => statements(random, depth - 1, loops);
  const jump = () => random.pick(isInLoop ? ["break", "continue"] : ["return"]);
  const forms = [
    work,
    work,
    () => `${shared()} = ${shared()} * 5 + ${random.between(1, 9)};`,
    () => "{ let old = a; a = b; b = old; }",
    () => `mixed = ${random.pick(["a", "own", "mixed + 1"])};`,
    () => "workgroupBarrier(); tile[i] = own; workgroupBarrier(); own += tile[(i + 1) % 34];",
    () => "a += workgroupUniformLoad(&tile[1]);",
    () => `if ${same()} { ${random.pick(["", work(), "out[i] += own;", "b++;"])} ${jump()}; }`,
    () => `if ${differs()} { mixed = a + 1; own += subgroupAdd(mixed); mixed = b; }`,
    () => "for (var k = 0u; k < i % 3; k++) { own += subgroupAdd(k + a); }",
  ];
  const tail = () => random.pick(["", `if ${differs()} { continue; } mixed = a; ${work()}`]);
  const loop = () => `for (var k = 0u; k < 2 + group.x; k++) { a += k; ${inner(true)} ${tail()} }`;
  if (depth > 0) forms.push(loop, loop, loop, () => `if ${same()} { ${inner()} } else { ${inner()} }`);
  return times(random.between(3, 6), () => random.pick(forms)()).join("\n");
}

test.each(times(PROGRAMS, (index) => FIRST_SEED + index))("loops around barriers agree, SEED=%i", async (seed) => {
  const wgsl = `enable subgroups; diagnostic(off, subgroup_uniformity);
    @group(0) @binding(0) var<storage, read_write> all: array<array<u32, 34>>;
    var<workgroup> tile: array<u32, 34>;
    @compute @workgroup_size(34) fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
      let out = &all[group.x];
      var a = group.x; var b = 7u; var own = i; var mixed = 0u;
      ${statements(new Random(seed), 2, false)}
      out[i] += own + a * 3 + b * 5 + mixed * 7;
    }`;
  const dispatch = () => ({ wgsl, groups: [3], buffers: { all: new Uint8Array(3 * 34 * 4) } });
  expect(await javascript.run(dispatch()), wgsl).toEqual(await interpreter.run(dispatch()));
});
