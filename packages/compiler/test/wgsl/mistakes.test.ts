import { describe, expect, test } from "vitest";
import { CompileError } from "../../src/errors.js";
import { lower } from "../../src/wgsl/lower.js";

// The tests beside the oracle show that the compiler refuses what Dawn refuses. These are about what it says.

const main = (body = "") => `@compute @workgroup_size(1) fn main() { ${body} }`;

function refusalOf(source: string, constants = {}) {
  try {
    lower(source, { entryPoint: "main", constants });
  } catch (error) {
    if (error instanceof CompileError) return { kind: error.kind, line: error.line, message: error.message };
    throw error;
  }
  return undefined;
}

describe("a mistake is named, at its line:", () => {
  test.each<[string, number, string, object?]>([
    [main("let a = 1\n\nlet b = 2;"), 1, "Expected ';', but found 'let'."],
    [`/* a\r\n /* b */\n */ ${main("\nlet type = 1;")}`, 4, "'type' is a reserved word, and cannot be a name."],
    [`${main()}\n/* /* */\n`, 2, "This comment is never closed with */."],
    [main("let a = 1 &\n2 | 3;"), 2, "'&' and '|' need parentheses to say which comes first."],
    [main("let a = 1 +\n  missing +\n  2;"), 2, "'missing' is not declared."],
    [main("let a = max(\n1u,\n2f);"), 1, "max cannot take (u32, f32)."],
    [main("var a = 1u;\na = 1.5f;"), 2, "The assigned value must be u32, but is f32."],
    [`fn f(a: f32) {}\n${main("f(vec2f());")}`, 2, "Argument 1 of 'f' must be f32, but is vec2<f32>."],
    [`${main()}\nfn never() -> u32 {\nreturn -1; }`, 3, "The value -1 does not fit in u32."],
    [`fn f() -> u32 {\n}\n${main("_ = f();")}`, 1, "'f' can reach its end without returning u32."],
    [
      `fn f() { g(); }\nfn g() { f(); }\n${main()}`,
      2,
      "'f' depends on itself (f -> g -> f), and WGSL has no recursion.",
    ],
    [`@group(0) @binding(0) var<storage> a: u32;\n${main("a++;")}`, 2, "This storage variable is read-only."],
    [main("let a = vec3f()[3];"), 1, "The index 3 is out of range for vec3<f32>."],
    [main("var a: vec2h;"), 1, "vec2h needs 'enable f16;' at the start of the shader."],
    [main("_ = subgroupAdd(1);"), 1, "subgroupAdd needs 'enable subgroups;' at the start of the shader."],
    [`\noverride n: u32;\n${main("_ = n;")}`, 2, "The override 'n' has no default, and is given no value."],
    [`override n = 1u;\n${main("_ = n;")}`, 1, "The override 'n' is u32, and cannot be -1.", { n: -1 }],
    [`override n = 1;\n${main("_ = 4 / n;")}`, 2, "This divides an integer by zero.", { n: 0 }],
    [`\n${main()}`, 2, "A value is given for 'm', but there is no such override.", { m: 1 }],
    ["\nfn main() {}", 2, "There is no @compute function named 'main'."],
    [
      `fn swap(a: ptr<function, i32>, b: ptr<function, i32>) { *a = *b; }\n${main("var x = 1; swap(&x, &x);")}`,
      2,
      "'swap' reaches 'x' under two names, and writes it under one of them.",
    ],
    [
      `var<workgroup> a: atomic<f64>;\n${main("atomicOr(&a, 1);")}`,
      2,
      "atomicOr takes an atomic integer, but is given (ptr<workgroup, atomic<f64>>, abstract-int).",
    ],
  ])("%j", (source, line, message, constants = {}) => {
    expect(refusalOf(source, constants)).toEqual({ kind: "mistake", line, message });
  });
});

const chain = (length: number, link: (at: number) => string) => Array.from({ length }, (_, at) => link(at)).join("\n");

test.each(
  Object.entries({
    "a texture in use": `@group(0) @binding(0) var t: texture_2d<f32>; ${main("_ = textureDimensions(t);")}`,
    "an unknown extension": `enable wider_floats; ${main()}`,
    "calls that double at each level": `${chain(40, (at) => `fn f${at}() { f${at + 1}(); f${at + 1}(); }`)} fn f40() {} ${main("f0();")}`,
    "a very long chain of calls": `${chain(2000, (at) => `fn f${at}() { f${at + 1}(); }`)} fn f2000() {} ${main("f0();")}`,
    "very deep parentheses": main(`_ = ${"(".repeat(10_000)}1${")".repeat(10_000)};`),
    "a very long swizzle of swizzles": main(`_ = vec2f()${".xy".repeat(50_000)};`),
    "a huge variable": main("var a: array<vec4f, 60000>;"),
    "a huge constant": `const a = array<u32, 100000000>(); ${main("_ = a;")}`,
  }),
)("%s is unsupported", (_, source) => {
  expect(refusalOf(source)?.kind).toBe("unsupported");
});

test("the other stages of a module do not stop its compute entry point", () => {
  const source = `
    @group(0) @binding(0) var picture: texture_2d<f32>;
    @group(0) @binding(1) var filtering: sampler;
    struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(linear, centroid) uv: vec2f }
    fn look(t: texture_2d<f32>, uv: vec2f) -> vec4f { return textureSample(t, filtering, uv); }
    @vertex fn corner(@builtin(vertex_index) i: u32) -> Corner { return Corner(vec4f(f32(i)), vec2f()); }
    @fragment fn paint(c: Corner) -> @location(0) vec4f { if c.uv.x < 0 { discard; } return look(picture, dpdx(c.uv)); }
    ${main()}`;
  expect(lower(source, { entryPoint: "main" }).bindings).toEqual([]);
});

test("a shader that lacks any one token is taken, or refused with a CompileError", () => {
  const source = `enable f16 ; struct S { @ align ( 16 ) a : vec3f , b : array < atomic < u32 > > }
    @ group ( 0 ) @ binding ( 0 ) var < storage , read_write > s : S ; @ id ( 1 ) override n : u32 = 4 ;
    var < workgroup > w : array < mat2x2h , n > ; const T = array ( 1 , 2.5 ) ; const_assert T [ 0 ] < 2 ;
    fn f ( p : ptr < function , vec2f > , k : u32 ) -> f32 { ( * p ) . yx += T [ k ] ; return p [ k ] ; }
    @ compute @ workgroup_size ( n ) fn main ( @ builtin ( local_invocation_index ) i : u32 ) {
      var v = vec2f ( w [ i ] * vec2 ( 1 ) ) ; for ( var k = 0u ; k < n && i > 0 ; k ++ ) { s . a . x = f ( & v , k ) ; }
      switch i { case 1 , 2 { break ; } default { atomicAdd ( & s . b [ i ] , bitcast < u32 > ( v . x ) ) ; } }
      loop { if ! true { continue ; } else { _ = workgroupUniformLoad ( & w [ 0 ] ) ; } continuing { break if true ; } } }`;
  const tokens = source.split(/\s+/);
  expect(refusalOf(source)).toBeUndefined();
  const refusals = tokens.map((_, at) => refusalOf(tokens.toSpliced(at, 1).join(" ")));
  expect(refusals.filter(Boolean).length).toBeGreaterThan(0.9 * tokens.length);
});
