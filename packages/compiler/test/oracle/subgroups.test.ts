import { describe, test } from "vitest";
import { Random } from "../../../runtime/test/schedules/random.js";
import { expectNone, faultsOf, ours } from "./runners/compare.js";
import { holds, isSame } from "./runners/judge.js";
import { type Buffers, decode, encode, type Scalar, times } from "./runners/runner.js";
import { fit } from "./tables/overload.js";

// Each runner is judged by the subgroups that it says it formed, so Dawn can take part whatever its size.

/** One whole subgroup of ours and a part of another. It is a multiple of a quad. */
const INVOCATIONS = 44;

/** The value of each active invocation of a subgroup, by its lane. */
type Lanes = Map<number, number>;

/** Gives nothing where WGSL leaves the result open. */
type Reference = (lanes: Lanes, lane: number) => number | undefined;

const fold =
  (
    combine: (a: number, b: number) => number,
    identity: number,
    takes = (_other: number, _lane: number) => true,
  ): Reference =>
  (lanes, lane) =>
    [...lanes].reduce((sum, [other, value]) => (takes(other, lane) ? combine(sum, value) : sum), identity);
const from =
  (source: (lane: number) => number): Reference =>
  (lanes, lane) =>
    lanes.get(source(lane));

const add = (a: number, b: number) => a + b;
const multiply = (a: number, b: number) => a * b;

const NUMERIC: Record<string, Reference> = {
  "subgroupAdd(x)": fold(add, 0),
  "subgroupInclusiveAdd(x)": fold(add, 0, (other, lane) => other <= lane),
  "subgroupExclusiveAdd(x)": fold(add, 0, (other, lane) => other < lane),
  "subgroupMul(x)": fold(multiply, 1),
  "subgroupInclusiveMul(x)": fold(multiply, 1, (other, lane) => other <= lane),
  "subgroupExclusiveMul(x)": fold(multiply, 1, (other, lane) => other < lane),
  "subgroupMin(x)": fold(Math.min, Infinity),
  "subgroupMax(x)": fold(Math.max, -Infinity),
  "subgroupBroadcast(x, 2)": from(() => 2),
  "subgroupBroadcastFirst(x)": (lanes) => lanes.get(Math.min(...lanes.keys())),
  "subgroupShuffle(x, (lane * 3 + 1) % 4)": from((lane) => (lane * 3 + 1) % 4),
  "subgroupShuffleXor(x, 3)": from((lane) => lane ^ 3),
  "subgroupShuffleUp(x, 2)": from((lane) => lane - 2),
  "subgroupShuffleDown(x, 3)": from((lane) => lane + 3),
  "quadBroadcast(x, 1)": from((lane) => (lane & ~3) + 1),
  "quadSwapX(x)": from((lane) => lane ^ 1),
  "quadSwapY(x)": from((lane) => lane ^ 2),
  "quadSwapDiagonal(x)": from((lane) => lane ^ 3),
};

const BITWISE: Record<string, Reference> = {
  "subgroupAnd(x)": fold((a, b) => a & b, -1),
  "subgroupOr(x)": fold((a, b) => a | b, 0),
  "subgroupXor(x)": fold((a, b) => a ^ b, 0),
};

const VOTES: Record<string, Reference> = {
  "u32(subgroupAll(x != 3))": (lanes) => Number(![...lanes.values()].includes(3)),
  "u32(subgroupAny(x == 3))": (lanes) => Number([...lanes.values()].includes(3)),
  "u32(subgroupElect())": (lanes, lane) => Number(lane === Math.min(...lanes.keys())),
  "subgroupBallot(x == 1).x": (lanes) =>
    [...lanes].reduce((bits, [lane, x]) => bits | (Number(x === 1 && lane < 32) << lane), 0),
  "subgroupBallot(false).w": () => 0,
};

/** Control flow around the calls, and which invocations it lets in. */
const FLOWS: Record<string, { wrap(calls: string): string; isActive(index: number): boolean }> = {
  "in uniform control flow": { wrap: (calls) => calls, isActive: () => true },
  "in a branch": { wrap: (calls) => `if i % 5 != 0 { ${calls} }`, isActive: (index) => index % 5 !== 0 },
  "after some have returned": {
    wrap: (calls) => `if i % 7 < 2 { return; } ${calls}`,
    isActive: (index) => index % 7 >= 2,
  },
  "in a loop that some have left": {
    wrap: (calls) => `for (var turn = 0u; turn < 2; turn++) { if i % 3 < turn || i % 3 == 0 { break; } ${calls} }`,
    isActive: (index) => index % 3 !== 0,
  },
  "after a branch and a loop have ended": {
    wrap: (calls) =>
      `for (var turn = 0u; turn < i % 4; turn++) { if turn == i % 3 { continue; } places[i].w += turn; } ${calls}`,
    isActive: () => true,
  },
};

/** Sums and products of these are exact in any order, even in an f16. */
function valuesOf(type: Scalar) {
  const random = new Random(1);
  return times(INVOCATIONS, (index) =>
    index % 6 === 2 ? random.pick([2, 3]) : random.pick([1, type === "u32" ? 1 : -1]),
  );
}

async function check(type: Scalar, width: number, calls: Record<string, Reference>, flow: (typeof FLOWS)[string]) {
  const values = valuesOf(type);
  const isUniform = flow === FLOWS["in uniform control flow"];
  const entries = Object.entries(calls);
  const [operand, part] =
    width === 1 ? ["values[i]", ""] : [`vec${width}(vec${width - 1}(values[0]), values[i])`, `[${width - 1}]`];
  const stores = entries.map(([text], call) => `out[${call * INVOCATIONS} + i] = ${text}${part};`);
  const wgsl = `enable subgroups${type === "f16" ? ", f16" : ""};
    ${isUniform ? "" : "diagnostic(off, subgroup_uniformity);"}
    @group(0) @binding(0) var<storage> values: array<${type}>;
    @group(0) @binding(1) var<storage, read_write> out: array<${type}>;
    @group(0) @binding(2) var<storage, read_write> places: array<vec4u>;
    @compute @workgroup_size(${INVOCATIONS})
    fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {
      places[i] = vec4(subgroupMin(i), lane, size, 0);
      let x = ${operand};
      ${flow.wrap(stores.join("\n"))}
    }`;
  const buffers = {
    values: encode(type, values),
    out: encode(type, Array(entries.length * INVOCATIONS).fill(0)),
    places: new Uint8Array(16 * INVOCATIONS),
  };

  function judge(left: Buffers) {
    const [out, words] = [decode(type, left.out), decode("u32", left.places)];
    const places = times(INVOCATIONS, (index) => ({ index, first: words[4 * index], lane: words[4 * index + 1] }));
    const size = words[2];
    const misplaced = places.find(({ index, first, lane }) => lane !== index % size || first !== index - lane);
    if (misplaced) return [`with a size of ${size}: ${JSON.stringify(misplaced)}`];
    const active = places.filter(({ index }) => flow.isActive(index));
    return active.flatMap(({ index, first, lane }) => {
      const lanes = new Map(
        active.filter((other) => other.first === first).map((other) => [other.lane, values[other.index]]),
      );
      return entries.flatMap(([text, reference], call) => {
        const [value, expected] = [out[call * INVOCATIONS + index], reference(lanes, lane)];
        return expected === undefined || isSame(value, fit(type, expected))
          ? []
          : `${text} in ${index} is ${value}, not ${expected}`;
      });
    });
  }
  // Where control flow is not uniform, WGSL does not say which invocations are active together.
  expectNone(await faultsOf({ wgsl, buffers }, judge, isUniform ? undefined : ours));
}

const callsFor = (type: Scalar) => (type[0] === "f" ? NUMERIC : { ...NUMERIC, ...BITWISE });

describe.each(Object.entries(FLOWS))("%s", (_, flow) => {
  test.each(["i32", "f32"] as const)("on %s", (type) => check(type, 1, callsFor(type), flow));
  test("votes", () => check("u32", 1, VOTES, flow));
});

test.each(["u32", "f16", "f64"] as const)("on vectors of %s", (type) =>
  check(type, 3, callsFor(type), FLOWS["in uniform control flow"]),
);

test("our subgroups have 32 invocations", async () => {
  const wgsl = `enable subgroups;
    @group(0) @binding(0) var<storage, read_write> out: array<vec2u>;
    @compute @workgroup_size(11, 4) fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_size) size: u32) {
      out[i] = vec2(size, subgroupAdd(1u));
    }`;
  const expected = times(INVOCATIONS, (index) => [32, index < 32 ? 32 : 12]).flat();
  const buffers = { out: new Uint8Array(8 * INVOCATIONS) };
  expectNone(await faultsOf({ wgsl, buffers }, holds("out", "u32", expected), ours));
});
