import { describe, expect, test } from "vitest";
import { lower } from "../../src/wgsl/lower.js";

const MAIN = "@compute @workgroup_size(1) fn main() {}";

/** What an entry point stores, which must have become constants before any pass has run. */
function stored(type: string, expression: string, declarations = "", constants = {}) {
  const source = `enable f16; ${declarations} @group(0) @binding(0) var<storage, read_write> out: ${type};
    @compute @workgroup_size(1) fn main() { out = ${expression}; }`;
  return lower(source, { entryPoint: "main", constants })
    .body.flatMap((statement) => (statement.kind === "store" ? statement.values : []))
    .map((value) => (value.kind === "constant" ? value.value : value.kind));
}

test.each<[string, string, number[]]>([
  ["u32", "(1 << 62) / (1 << 31)", [2 ** 31]],
  ["i32", "9007199254740993 - 9007199254740992", [1]],
  ["i32", "-9223372036854775807 >> 70", [-1]],
  ["vec2i", "vec2(-7 / 2, -7 % 2)", [-3, -1]],
  ["i32", "2147483647i + 1", [-(2 ** 31)]],
  ["vec2i", "vec2(i32(1e20), i32(1e20f))", [2 ** 31 - 1, 2147483520]],
  ["vec2u", "vec2(u32(-1.5), u32(1e20f))", [0, 4294967040]],
  ["f32", "(16777216.0 + 1) - 16777216", [1]],
  ["f32", "(16777216f + 1) - 16777216", [0]],
  ["vec4f", "vec4(0x1.8p1, 0x.8, 0x1p-149f, 1e1)", [3, 0.5, 2 ** -149, 10]],
  ["vec2h", "vec2(2049, 0.1)", [2048, 0.0999755859375]],
  ["vec3<f64>", "vec3(0.1, 0.1lf, f64(0.1f))", [0.1, 0.1, Math.fround(0.1)]],
  ["f64", "0x1p-1074", [Number.MIN_VALUE]],
  ["vec2u", "bitcast<vec2u>(-2lf)", [0, 0xc0000000]],
  ["u32", "bitcast<u32>(vec2(1h, -2h))", [0xc0003c00]],
  ["vec2f", "vec2(frexp(0x1p-140f).fract, f32(frexp(0x1p-140f).exp))", [0.5, -139]],
  ["vec2h", "vec2(modf(-2.25).fract, ldexp(3, -2))", [-0.25, 0.75]],
  ["vec4f", "round(vec4(0.5, 1.5, 2.5, -3.5))", [0, 2, 2, -4]],
  ["vec2f", "mat2x2(1, 2, 3, 4) * vec2(1, 10)", [31, 42]],
  ["f32", "determinant(mat3x3(2, 0, 1, 1, 3, 2, 1, 1, 4))", [18]],
  ["u32", "array(vec2(1, 2), vec2(3, 4))[1].yx[0]", [4]],
  ["i32", "select(1, 2, false && 1 / 0 > 0)", [1]],
  ["i32", "1 - -1--1", [3]],
])("as %s, %s is evaluated while lowering", (type, expression, values) => {
  expect(stored(type, expression)).toEqual(values);
});

test("an abstract float still defaults to f32", () => {
  expect(stored("f64", "f64(third)", "override third = 1.0 / 3;")).toEqual([Math.fround(1 / 3)]);
});

test("constants may be declared in any order", () => {
  expect(stored("A", "A(b, c)", "alias A = array<u32, b>; const b = c - 1; const c = 3;")).toEqual([2, 3]);
});

test("a sum of thousands of terms does not exhaust the stack", () => {
  expect(stored("u32", Array(20_000).fill("1").join(" + "))).toEqual([20_000]);
});

describe("an override", () => {
  const declarations = "@id(7) override a = 2u; override b = a * 10; override on = false; override unused: f32;";
  const valuesWith = (constants) => stored("vec3u", "vec3(a, b, u32(on))", declarations, constants);

  test("takes its default, or a value by name or by id", () => {
    expect(valuesWith({})).toEqual([2, 20, 0]);
    expect(valuesWith({ 7: 3, on: 5 })).toEqual([3, 30, 1]);
    expect(valuesWith({ a: 4, b: 1, unused: 0 })).toEqual([4, 1, 0]);
  });

  test("that is given a value does not evaluate its default", () => {
    expect(stored("i32", "q", "override zero = 0; override q = 1 / zero;", { q: 5 })).toEqual([5]);
  });

  test("sizes workgroups and their arrays", () => {
    const source = `override n: u32; var<workgroup> tile: array<vec3f, n * 2>;
      ${MAIN.replace("(1)", "(n, 2)").replace("{}", "{ tile[5].x = 1; }")}`;
    const { workgroupSize, memories } = lower(source, { entryPoint: "main", constants: { n: 3 } });
    expect(workgroupSize).toEqual([3, 2, 1]);
    expect(memories).toMatchObject([{ space: "workgroup", bytes: 96 }]);
  });
});
