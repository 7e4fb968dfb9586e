import { fromHalfBits } from "@millrace/base";
import { expect, test } from "vitest";
import { Builder } from "../src/ir/builder.js";
import { constant, evaluate } from "../src/ir/evaluate.js";
import { MATH_FUNCTIONS } from "../src/ir/operations.js";
import { emitJs } from "../src/js/emit.js";

// Each operation of the JavaScript back end, against the evaluator. Operands and results travel as f64, which holds
// every value of every type.

const INTEGERS = ["i32", "u32"];
const FLOATS = ["f16", "f32", "f64"];
const ALL = ["bool", ...INTEGERS, ...FLOATS];

const WORDS = [0, 1, 2, 7, 31, 32, 33, 0x3c00, 0x7bff, 0x83ff, 0x12345678, 2 ** 31 - 1, 2 ** 31, 0xdeadbeef, -7, -1];
const SIZES = [0, 1e-40, 3e-8, 0.1, 0.5, 1, 1.5, 2.5, 2049, 65_504, 65_520, 2 ** 31, 2 ** 32, 1e30, Infinity];
const edgesOf = (type) =>
  (FLOATS.includes(type) ? [NaN, ...SIZES.flatMap((size) => [size, -size])] : WORDS).map((n) => constant(type, n));

/** Runs the operation on each list of operands, in a workgroup of its own. */
function run(operation, type, cases) {
  const width = cases[0].length + 1;
  const array = { offset: 0, stride: 8 };
  const memory = { space: "storage", name: "data", group: 0, binding: 0, isWritable: true, bytes: 8, array };
  const index = { kind: "position", type: "u32", name: "group", axis: 0 };
  const at = (place) => ({ memory, offset: 8 * place, terms: [{ index, stride: 8 * width }] });
  const builder = new Builder();
  const operands = cases[0].map((each, place) => builder.convert(each.type, builder.load("f64", at(place))[0]));
  builder.store(at(width - 1), [builder.convert("f64", builder.compute(operation, type, operands))]);
  const { statements: body, nextId } = builder;
  const { source } = emitJs({ workgroupSize: [1, 1, 1], bindings: [memory], memories: [], body, nextId });
  const data = Float64Array.from(cases.flatMap((each) => [...each.map(({ value }) => value), 0]));
  // oxlint-disable-next-line no-eval -- this is how a worker gets it too
  (0, eval)(source)([data], cases.length, 1, 1);
  return cases.map((_, place) => data[place * width + width - 1]);
}

function expectAgreement(operation, type, cases) {
  const results = run(operation, type, cases);
  const wrong = cases.findIndex((each, place) => !Object.is(results[place], evaluate(operation, type, each).value));
  const operands = cases[wrong]?.map((each) => `${each.type} ${each.value}`);
  expect(wrong, `${operation}(${operands}) gave the ${type} ${results[wrong]}`).toBe(-1);
}

const same = (count) => (type) => [[type, ...Array(count).fill(type)]];
const comparison = (type) => [["bool", type, type]];

test.for([
  [
    [...MATH_FUNCTIONS.filter((name) => name !== "pow" && name !== "atan2"), "round", "exp2", "inverseSqrt"],
    FLOATS,
    same(1),
  ],
  [["pow", "atan2"], FLOATS, same(2)],
  [["fma"], ["f32"], same(3)],
  [["move", "neg", "abs"], [...INTEGERS, ...FLOATS], same(1)],
  [["add", "sub", "mul", "div", "min", "max"], [...INTEGERS, ...FLOATS], same(2)],
  [["rem"], INTEGERS, same(2)],
  [["and", "or", "xor"], ["bool", ...INTEGERS], same(2)],
  [["not"], ["bool", ...INTEGERS], same(1)],
  [["countLeadingZeros", "countOneBits", "reverseBits"], INTEGERS, same(1)],
  [["shl", "shr"], INTEGERS, (type) => [[type, type, "u32"]]],
  [["eq", "ne", "lt", "le"], ALL, comparison],
  [["select"], ["bool", "u32", "f32"], (type) => [[type, "bool", type, type]]],
  [["convert"], ALL, (type) => ALL.filter((from) => from !== type).map((from) => [type, from])],
  [
    ["bitcast"],
    ["i32", "f16", "f32"],
    (type) => [
      [type, "u32"],
      ["u32", type],
    ],
  ],
  [["lowWord", "highWord"], ["f64"], (type) => [["u32", type]]],
  [["fromWords"], ["f64"], (type) => [[type, "u32", "u32"]]],
])("%s of %s agree with the evaluator", ([operations, types, signaturesOf]) => {
  for (const [type, ...operandTypes] of types.flatMap(signaturesOf)) {
    let cases = [[]];
    for (const each of operandTypes) cases = cases.flatMap((start) => edgesOf(each).map((edge) => [...start, edge]));
    for (const operation of operations) expectAgreement(operation, type, cases);
  }
});

test("every f16 has its bits, and every tie between two of them goes to the even one", () => {
  const words = Array.from({ length: 2 ** 16 }, (_, bits) => bits);
  const ties = words.map((bits) => (fromHalfBits(bits) + fromHalfBits(bits + 1)) / 2);
  const casesOf = (type, values) => values.map((value) => [constant(type, value)]);
  expectAgreement("bitcast", "f16", casesOf("u32", words));
  expectAgreement("bitcast", "u32", casesOf("f16", words.map(fromHalfBits)));
  for (const nudge of [1, 1 - 2 ** -40, 1 + 2 ** -40]) {
    expectAgreement(
      "convert",
      "f16",
      casesOf(
        "f64",
        ties.map((tie) => tie * nudge),
      ),
    );
  }
});
