import { describe, expect, test } from "vitest";
import type { Statement } from "../../src/ir/ir.js";
import { visit } from "../../src/ir/walk.js";
import { optimize } from "../../src/passes/optimize.js";
import { kernelOf } from "./shader.js";

function optimised(body: string, declarations = "") {
  const kernel = optimize(kernelOf(body, { declarations }).lower());
  const statements: Statement[] = [];
  visit(kernel.body, (statement) => statements.push(statement));
  const names = statements.map((statement) => (statement.kind === "assign" ? statement.operation : statement.kind));
  const addresses = statements.flatMap((statement) => ("address" in statement ? statement.address : []));
  const count = (name: string) => names.filter((each) => each === name).length;
  return {
    kernel,
    statements,
    names,
    addresses,
    count,
    checks: count("min") + addresses.filter((a) => a.guard).length,
  };
}

describe("an index needs no check", () => {
  test.each([
    ["under a comparison with the length", "if (id.x < arrayLength(&y)) { y[id.x] += 1.0; }"],
    ["under conditions joined by &&", "if (id.y < params.n && id.x < arrayLength(&y) && id.x > 0u) { y[id.x] = 1.0; }"],
    ["after conditions joined by ||", "if (id.y >= params.n || id.x >= arrayLength(&y)) { return; } y[id.x] = 1.0;"],
    ["after an early return", "if (id.x >= arrayLength(&y)) { return; } y[id.x] += 1.0;"],
    ["within the workgroup's size", "tile[local * 4u + 3u] = 1.0;"],
    ["after a mask, a shift or a remainder", "tile[id.x & 255u] = tile[id.x >> 24u] + tile[id.x % 200u];"],
    ["from an unsigned counter", "for (var i = local; i < 256u; i += 64u) { tile[i] = 1.0; }"],
    ["from a signed counter", "for (var i = 0; i < 256; i++) { tile[i] = 1.0; }"],
    ["from a variable that flips", "var b = 0u; for (var i = 0u; i < params.n; i++) { tile[b] = 1.0; b ^= 1u; }"],
  ])("%s", (_name, body) => {
    expect(optimised(body).checks).toBe(0);
  });
});

describe("an index keeps its check", () => {
  test.each([
    ["if it may equal the length", "if (id.x <= arrayLength(&y)) { y[id.x] = 1.0; }"],
    ["if it was compared with another length", "if (id.x < arrayLength(&x)) { y[id.x] = 1.0; }"],
    ["if it has changed since", "var i = id.x; if (i < arrayLength(&y)) { i++; y[i] = 1.0; }"],
    ["if it may be one too many", "tile[local * 4u + 4u] = 1.0;"],
    ["if it may be negative", "if (params.m < 256) { tile[params.m] = 1.0; }"],
    ["if it may have wrapped", "if (local < 9u) { tile[local - 1u] = 1.0; }"],
    ["if its counter may wrap", "for (var i = 0; i <= params.m; i++) { if (i < 256) { tile[i] = 1.0; } }"],
  ])("%s", (_name, body) => {
    expect(optimised(body).checks).toBe(1);
  });
});

test("the constant part of an index moves to the offset, unless the sum may wrap", () => {
  expect(optimised("tile[(local + 2u) * 2u + 1u] = 1.0;").addresses).toMatchObject([
    { offset: 20, terms: [{ index: { kind: "position" }, stride: 8 }] },
  ]);
  expect(optimised("y[id.x + 1u] = 1.0;").addresses).toMatchObject([{ offset: 0 }]);
});

test("a division by a power of two is a shift, and a constant divisor needs no guard", () => {
  const { names } = optimised("var eight = 8u; words[0] = id.x / eight + id.x % eight + id.x / (eight - 1u);");
  expect(names.filter((name) => ["shr", "and", "div", "rem", "select"].includes(name))).toEqual(["shr", "and", "div"]);
});

test("an expression is computed once, and a read-only buffer loaded once", () => {
  const { count } = optimised("y[0] = sqrt(x[local]); y[1] = sqrt(x[local]);");
  expect([count("sqrt"), count("load")]).toEqual([1, 1]);
  expect(optimised("y[0] = y[local]; y[1] = y[local];").count("load")).toBe(2);
});

test("what nothing uses is removed, even if it feeds itself", () => {
  const body = "var s = 0.0; for (var i = 0u; i < params.n; i++) { s += tile[i]; } if (false) { y[0] = s; }";
  expect(optimised(body).kernel).toMatchObject({ body: [], memories: [] });
});

test("an inlined call leaves no block behind", () => {
  const declarations = "fn f(a: f32) -> f32 { if (a > 0.0) { return a * a; } else { return 1.0; } }";
  const { count } = optimised("y[0] = f(x[0]);", declarations);
  expect([count("block"), count("exit"), count("if")]).toEqual([0, 0, 1]);
});

test("a float whose bits alone are wanted is loaded and stored as an integer", () => {
  expect(optimised("y[0] = bitcast<f32>(bitcast<u32>(x[0]) + 1u);").count("bitcast")).toBe(0);
});

test("an array that for-loops index ends in registers", () => {
  const { kernel, count } = optimised(`
    var sums: array<array<vec4f, 2>, 8>;
    for (var k = 0u; k < params.n; k++) {
      for (var i = 0; i < 8; i++) { for (var j = 0; j < 2; j++) { sums[i][j] += x[k] * vec4f(f32(i), f32(j), 1, 2); } }
    }
    for (var i = 0u; i < 16u; i++) { if (i < params.n) { y[i] = length(sums[i / 2u][i % 2u]); } }`);
  expect(kernel.memories).toEqual([]);
  expect(count("loop")).toBe(1);
});

test("an array that data indexes stays in memory, and a long loop stays a loop", () => {
  const { kernel, count } = optimised(`
    var bins = array(1u, 2u, 3u, 4u);
    for (var i = 0; i < 100; i++) { bins[words[i]]++; }
    words[0] = bins[0];`);
  expect(kernel.memories).toMatchObject([{ space: "private" }]);
  expect(count("loop")).toBe(1);
});

describe("a table is shared by all invocations", () => {
  const values = `array(${Array.from({ length: 20 }, (_, i) => `${i + 5}u`)})`;
  const lookUp = "words[id.x] = t[id.x] + t[id.x] + t[3];";
  test.each([
    ["as a const", lookUp, `const t = ${values};`],
    ["as a private variable", lookUp, `var<private> t = ${values};`],
    ["as a let", `let t = ${values}; ${lookUp}`, ""],
    ["as a variable in a branch", `if (params.n > 0u) { var t = ${values}; ${lookUp} }`, ""],
  ])("%s", (_name, body, declarations) => {
    const { kernel, addresses } = optimised(body, declarations);
    expect(kernel.memories).toMatchObject([{ space: "constant", words: Array.from({ length: 20 }, (_, i) => i + 5) }]);
    expect(addresses.filter(({ memory }) => "id" in memory)).toHaveLength(1);
  });
});
