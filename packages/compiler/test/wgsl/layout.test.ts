import { expect, test } from "vitest";
import type { Statement } from "../../src/ir/ir.js";
import { lower } from "../../src/wgsl/lower.js";

function kernelOf(declarations: string, body: string) {
  const source = `enable f16; ${declarations}
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { ${body} }`;
  return lower(source, { entryPoint: "main" });
}

const bound = (type: string) => `@group(0) @binding(0) var<storage, read_write> data: ${type};`;

function everyStatement(body: readonly Statement[]): Statement[] {
  return body.flatMap((statement) => {
    if (statement.kind === "if")
      return [statement, ...everyStatement([...statement.consequent, ...statement.alternative])];
    return "body" in statement ? [statement, ...everyStatement(statement.body)] : statement;
  });
}

const loadsOf = ({ body }) => everyStatement(body).filter((statement) => statement.kind === "load");

test.each([
  ["f16", 2, 2],
  ["vec3h", 6, 8],
  ["vec3f", 12, 16],
  ["mat3x2f", 24, 24],
  ["mat2x3f", 32, 32],
  ["mat3x3h", 24, 24],
  ["array<vec3u, 3>", 48, 48],
  ["atomic<f64>", 8, 8],
  ["vec3<f64>", 24, 32],
  ["mat2x3<f64>", 64, 64],
])("%s takes %i bytes, and %i in an array", (type, size, stride) => {
  expect(kernelOf(bound(type), "_ = &data;").bindings[0].bytes).toBe(size);
  expect(kernelOf(bound(`array<${type}>`), "_ = &data;").bindings[0].array).toEqual({ offset: 0, stride });
});

test("members are placed by their alignment, @align and @size", () => {
  const struct =
    "struct S { a: f16, b: vec3f, c: f32, @size(12) d: u32, e: u32, @align(64) f: f64, rest: array<vec2f> }";
  const kernel = kernelOf(
    struct + bound("S"),
    "_ = data.a; _ = data.b.x; _ = data.c; _ = data.d; _ = data.e; _ = data.f;",
  );
  expect(loadsOf(kernel).map(({ address }) => address.offset)).toEqual([0, 16, 28, 32, 44, 64]);
  expect(kernel.bindings).toMatchObject([{ bytes: 128, array: { offset: 72, stride: 8 } }]);
});

test.each([
  ["vec4f", [4]],
  ["vec3f", [2, 1]],
  ["mat2x2f", [4]],
  ["mat3x2f", [2, 2, 2]],
  ["array<u32, 3>", [1, 1, 1]],
])("an element of type %s is read in pieces of %j", (type, widths) => {
  expect(loadsOf(kernelOf(bound(`array<${type}>`), "_ = data[i];")).map(({ to }) => to.length)).toEqual(widths);
});

test("only an access through a runtime-sized array has a guard", () => {
  const kernel = kernelOf(
    `struct S { few: array<u32, 4>, many: array<u32> } ${bound("S")}`,
    "_ = data.few[i]; _ = data.many[i];",
  );
  expect(loadsOf(kernel).map(({ address }) => address.guard !== undefined)).toEqual([false, true]);
});

test("the bindings are those that the entry point uses, in order of declaration", () => {
  const declarations = ["c", "unused", "a"].map(
    (name, at) => `@group(1) @binding(${9 - at}) var<uniform> ${name}: f32;`,
  );
  const { bindings } = kernelOf(
    `${declarations.join("")} fn f() { _ = c; }`,
    "let unused = a; _ = unused; if false { f(); }",
  );
  expect(bindings.map(({ name, binding }) => [name, binding])).toEqual([
    ["c", 9],
    ["a", 7],
  ]);
});

test("variables without arrays need no memory", () => {
  const body = "var s: S; s.m[i][i] = 1; s.v[i] = 2; own = s;";
  expect(kernelOf("struct S { m: mat4x4f, v: vec3u } var<private> own: S;", body).memories).toEqual([]);
});

test("a large array is zeroed and copied by loops", () => {
  const { body } = kernelOf(bound("array<vec2f, 5000>"), "var a: array<vec2f, 5000>; a[i].x = 1; data = a;");
  expect(everyStatement(body).length).toBeLessThan(50);
});

test("a constant table is put in memory once", () => {
  const table = `const TABLE = array(${Array.from({ length: 100 }, (_, at) => at).join()});`;
  expect(kernelOf(table + bound("i32"), "data = TABLE[i] + TABLE[i + 1];").memories).toHaveLength(1);
});
