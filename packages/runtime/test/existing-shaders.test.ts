import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { blank, expectValues, list, slot } from "./samples.js";
import { CPU, listen, onEachDevice, open, rejection } from "./support.js";

const at = (binding, group = 0) => `@group(${group}) @binding(${binding})`;
const input = (binding, name, type = "array<i32>") => `${at(binding)} var<storage, read> ${name}: ${type};`;
const output = (binding, name, type = "array<i32>") => `${at(binding)} var<storage, read_write> ${name}: ${type};`;
const uniform = (binding, name, type) => `${at(binding)} var<uniform> ${name}: ${type};`;
const entry = (statements, name = "main") => `@compute @workgroup_size(1) fn ${name}() { ${statements} }`;

/** By default, it has one slot, `out`, which the runtime declares unless the shader does. */
const kernelOf = (lines, { buffers = { out: slot("readwrite") }, params, ...gpu } = {}) =>
  defineKernel({ name: "k", buffers, params, gpu: { wgsl: [lines].flat().join("\n"), workgroups: [1], ...gpu } });

/** Returns what the kernel leaves in `out`. */
async function run(scope, kernel, { length = 1, params, ...inputs } = {}) {
  const given = Object.entries(inputs).map(([name, values]) => [name, scope.buffer(Int32Array.from(values))]);
  const out = blank(scope, length);
  await scope.submit(kernel, { ...Object.fromEntries(given), out }, params).done;
  return list(scope, out);
}

const [a, b, out] = [slot("read"), slot("read"), slot("write")];
const subtract = (first, second, result) => [
  input(0, first),
  input(1, second),
  output(2, result),
  entry(`${result}[0] = ${first}[0] - ${second}[0];`),
];
const TEN_AND_ONE = { a: [10], b: [1] };

onEachDevice((newScope) => {
  describe("variables", () => {
    test("10 - 1 is 9 in whatever order the slots are", async () => {
      for (const buffers of [
        { a, b, out },
        { b, a, out },
        { out, b, a },
      ]) {
        expect(await run(newScope(), kernelOf(subtract("a", "b", "out"), { buffers }), TEN_AND_ONE)).toEqual([9]);
      }
    });

    test("with other names are paired by order, or as `bindings` says, which also beats a name", async () => {
      const result = (names, options) => run(newScope(), kernelOf(subtract(...names), options), TEN_AND_ONE);
      expect(await result("xyz", { buffers: { a, b, out } })).toEqual([9]);
      expect(await result("xyz", { buffers: { b, a, out } })).toEqual([-9]);
      const bindings = { a: [0, 0], b: [0, 1], out: [0, 2] };
      expect(await result("xyz", { buffers: { out, b, a }, bindings })).toEqual([9]);
      expect(await result(["b", "a", "out"], { buffers: { out, b, a }, bindings })).toEqual([9]);
    });

    test("may be in several groups, unused, or left to the runtime, among comments and Windows line ends", async () => {
      const wgsl = [
        `\ufeff// ${output(0, "a")}`,
        `/* /* ${input(1, "out")} */ ${entry("")} */ const SEVEN = 7;`,
        `@binding(SEVEN) @group(3) var<storage> a: array<i32>;`,
        `${at(0, 1)} var<storage, read_write> spare: array<f32>; ${at(0)} var picture: texture_2d<f32>;`,
        `@group(\r\n2) @binding(0) var<storage,\r\n read_write> out: i32;`,
        entry("out = a[0] - b[0] + i32(shapes.a[0]);"),
      ].join("\r\n");
      expect(await run(newScope(), kernelOf(wgsl, { buffers: { b, out, a } }), TEN_AND_ONE)).toEqual([10]);
    });

    test("lay any type over a slot, which may be a uniform or have a reserved name", async () => {
      const wgsl = [
        "struct Pair { low: i32, @align(8) high: vec2i } struct List { count: i32, pairs: array<Pair> }",
        uniform(4, "from", "Pair"),
        output(3, "out", "List"),
        entry("out.count = i32(arrayLength(&out.pairs)); out.pairs[1] = from;"),
      ];
      const kernel = kernelOf(wgsl, { buffers: { from: a, out: slot("readwrite") } });
      expect(await run(newScope(), kernel, { from: [1, 2, 3, 4], length: 11 })).toEqual([
        2, 0, 0, 0, 0, 0, 1, 0, 3, 4, 0,
      ]);
    });

    test("a buffer smaller than its type fails the task", async () => {
      const kernel = kernelOf([output(0, "out", "array<vec4i>"), entry("out[0] = vec4(1);")]);
      expect(await rejection(run(newScope(), kernel, { length: 3 }))).toMatchObject({
        code: "KERNEL_FAILED",
        message: expect.stringMatching(/\b12\b.*\b16\b/s),
      });
      expect(await run(newScope(), kernel, { length: 4 })).toEqual([1, 1, 1, 1]);
    });

    test("a `read` slot may be declared read_write, but is never written", async () => {
      const copy = (more) =>
        kernelOf([output(0, "a"), output(1, "out"), entry(`out[0] = a[0]; ${more}`)], { buffers: { a, out } });
      expect(await run(newScope(), copy(""), { a: [5] })).toEqual([5]);
      const error = await rejection(run(newScope(), copy("a[0] = 1;"), { a: [5] }));
      expect(error.code).toBe("SHADER_INVALID");
      expect(error.message).toMatch(/line 3 of its wgsl: .*a\[0\] = 1;.*"a" is read-only, because its slot/);
    });

    test("stand beside `fail` and `accumulate_NAME`, or accumulate by themselves", async () => {
      const buffers = { out: slot("accumulate"), a };
      const wgsl = [input(2, "a"), output(3, "out"), entry("accumulate_out(0, a[0]); if (a[0] < 0) { fail(3); }")];
      const kernel = kernelOf(wgsl, { buffers, canFail: true });
      expect(await run(newScope(), kernel, { a: [5] })).toEqual([5]);
      expect(await rejection(run(newScope(), kernel, { a: [-5] }))).toMatchObject({ failCode: 3 });
      const own = kernelOf([output(1, "out", "atomic<i32>"), entry("atomicAdd(&out, a[0]);")], { buffers });
      expect(await run(newScope(), own, { a: [5] })).toEqual([5]);
    });

    test("may be in the header of an `each` body, with overrides", async () => {
      const header = `override STEP: i32; ${output(5, "pairs", "array<vec2i>")} ${uniform(0, "base", "i32")}`;
      const gpu = { header, each: "out", workgroups: undefined, constants: { STEP: 10 }, bindings: { out: [0, 5] } };
      const kernel = kernelOf("pairs[i] += vec2(base, STEP * i32(i));", { ...gpu, params: { base: "i32" } });
      expect(await run(newScope(), kernel, { length: 4, params: { base: 7 } })).toEqual([7, 0, 7, 10]);
    });
  });

  describe("uniforms", () => {
    test("get parameters by name, through padding, vectors and nested structs", async () => {
      const wgsl = [
        "struct Inner { deep: i32 }",
        "struct Settings { pad: f32, scale: f32, size: vec2u, inner: Inner, @align(16) n: i32, unused: mat2x2f }",
        uniform(0, "params", "Settings"),
        output(1, "out", "array<i32, 6>"),
        entry("let p = params; out = array(p.n, i32(p.scale), i32(p.size.x), i32(p.size.y), p.inner.deep, 0);"),
      ];
      const params = { n: "i32", spare: "f32", size_y: "u32", deep: "i32", size_x: "u32", scale: "f32" };
      const values = { n: -1, scale: 2, size_x: 3, size_y: 4, deep: 5, spare: 6 };
      expect(await run(newScope(), kernelOf(wgsl, { params }), { length: 6, params: values })).toEqual([
        -1, 2, 3, 4, 5, 0,
      ]);
    });

    test("may be several, beside the runtime's `params`, and stay uniform, whatever shadows them", async () => {
      const wgsl = `struct Limits { n: i32, m: i32 }
        ${uniform(0, "n", "i32")} ${at(0, 1)} var<uniform> limits: Limits;
        fn twice(n: i32) -> i32 { let params = n; return params + n + limits.m - limits.m; }
        ${entry(`for (var k = 0; k < n; k++) { workgroupBarrier(); out[0]++; }
          { let n = n + 1; out[1] = twice(n); }
          let pointer = &limits;
          out[2] = (*pointer).m * 100 + limits.n * 10 + params.extra;`)}`;
      const kernel = kernelOf(wgsl, { params: { m: "i32", extra: "i32", n: "i32" } });
      expect(await run(newScope(), kernel, { length: 3, params: { n: 3, m: 4, extra: 5 } })).toEqual([3, 8, 435]);
    });

    test("with other names get the parameters by order", async () => {
      const options = { params: { first: "i32", second: "i32" } };
      for (const [type, difference] of [
        ["Pair", "u.p - u.q"],
        ["Half", "u.first - u.q"],
        ["vec4i", "u.x - u.y"],
      ]) {
        const structs = "struct Pair { p: i32, q: i32, pad: i32 } struct Half { first: i32, q: i32 }";
        const kernel = kernelOf([structs, uniform(1, "u", type), entry(`out[0] = ${difference};`)], options);
        expect(await run(newScope(), kernel, { params: { first: 10, second: 1 } })).toEqual([9]);
      }
    });
  });

  describe("entry points", () => {
    test("the one that is named runs, or else main, or else the only one of a shader with bindings", async () => {
      const [one, two] = [entry("out[0] = 1;", "one"), entry("out[0] = 2;")];
      const other = `${input(0, "elsewhere")} ${entry("_ = elsewhere[0];", "other")}`;
      expect(await run(newScope(), kernelOf([one, two, other], { entryPoint: "one" }))).toEqual([1]);
      expect(await run(newScope(), kernelOf([one, two, other]))).toEqual([2]);
      expect(await run(newScope(), kernelOf(["// fn main() {}", output(0, "out"), one]))).toEqual([1]);
    });

    test("constants are given by name or by id", async () => {
      const wgsl = [
        "@id(4) override A = 0; @id(5) override B = 0; override ON = false;",
        entry("out[0] = (A - B) * i32(ON);"),
      ];
      expect(await run(newScope(), kernelOf(wgsl, { constants: { 4: 10, B: 1, ON: true } }))).toEqual([9]);
    });

    test("any of them runs more workgroups than one dispatch allows, with its size from an override", async () => {
      const wgsl = `override WIDTH = 1u; ${uniform(0, "plus", "u32")} ${output(1, "out")}
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { out[id.x] = -1; }
        @compute @workgroup_size(WIDTH) fn long(@builtin(global_invocation_id) id: vec3u) { out[id.x] = i32(id.x + plus); }`;
      const gpu = { entryPoint: "long", constants: { WIDTH: 2 }, workgroups: [70_000] };
      const scope = newScope();
      const buffer = blank(scope, 140_000);
      scope.submit(kernelOf(wgsl, { ...gpu, params: { plus: "u32" } }), { out: buffer }, { plus: 5 });
      await expectValues(scope, buffer, (i) => i + 5);
    });
  });

  test("a shader that does not parse fails its task in Dawn's words, at its own line", async () => {
    const error = await rejection(run(newScope(), kernelOf([output(0, "out"), entry("out[0] = ;")])));
    expect(error.code).toBe("SHADER_INVALID");
    expect(error.message).toMatch(/unable to parse right side of assignment, line 2 of its wgsl: @compute/);
  });
});

test("a mistake in a type is reported, and not that the runtime's names are declared twice", async () => {
  const error = await rejection(run(await open(CPU), kernelOf([output(0, "out", "array<i33>"), entry("out[0] = 1;")])));
  expect(error.message).toMatch(/i33.*line 1 of its wgsl/s);
});

test("a dispatch that WebGPU cannot cut into parts still runs on the CPU, but none beyond a u32 does", async () => {
  const wgsl = `struct In { @builtin(workgroup_id) id: vec3u }
    @compute @workgroup_size(1) fn main(input: In) { out[0] = i32(input.id.x); }`;
  const runtime = await open(CPU);
  expect(await run(runtime, kernelOf(wgsl, { workgroups: [70_000] }))).toEqual([69_999]);
  await expect(run(runtime, kernelOf(wgsl, { workgroups: [2 ** 32] }))).rejects.toThrow("WGSL allows 4294967295");
});

test("pairing by order is spelt out once for each kernel and runtime, and pairing by name is silent", async () => {
  const wgsl = [input(0, "x"), input(1, "a"), output(2, "z"), uniform(3, "u", "i32"), entry("z[0] = x[0] - a[0] + u;")];
  const guessed = kernelOf(wgsl, { buffers: { b, a, out }, params: { n: { type: "i32", default: 0 } } });
  const named = kernelOf(subtract("a", "b", "out"), { buffers: { b, a, out } });
  for (const runtime of [await open(CPU), await open(CPU)]) {
    const warnings = listen(runtime, "warning");
    for (const kernel of [guessed, named, guessed]) await run(runtime, kernel, TEN_AND_ONE);
    expect(warnings).toHaveLength(1);
    expect(warnings[0].message).toContain(
      '"x" at @binding(0) gets buffer "b"; "z" at @binding(2) gets buffer "out"; "u" gets parameter "n"',
    );
  }
});

const use = (name) => entry(`_ = ${name};`);
const scalar = (binding, name) => input(binding, name, "i32");

test.for([
  ['"x" at @group(1) @binding(0) matches no buffer', [`${at(0, 1)} var<storage> x: i32;`, use("x")]],
  ['"x" at @group(0) @binding(0) matches no buffer', [scalar(0, "x"), output(1, "out"), entry("out[0] = x;")]],
  ['"out" is declared read-only, but buffer "out"', [scalar(0, "out"), use("out")], { buffers: { out } }],
  [
    "gpu.bindings.out is [0, 4], where the shader declares no variable",
    [scalar(0, "x"), use("x")],
    { bindings: { out: [0, 4] } },
  ],
  ["gpu.bindings.out must", use("out[0]"), { bindings: { out: [0] } }],
  ['unknown key "ou"; expected "out"', use("out[0]"), { bindings: { ou: [0, 0] } }],
  ['gives "a" and "b" the same', [scalar(0, "x"), use("x")], { buffers: { a, b }, bindings: { a: [0, 0], b: [0, 0] } }],
  ['parameter "n" is f32, but the shader\'s "n" is u32', [uniform(1, "n", "u32"), use("n")], { params: { n: "f32" } }],
  [
    '"u.m" matches no parameter',
    ["struct U { n: u32, m: u32 }", uniform(1, "u", "U"), use("u.m")],
    { params: { n: "u32" } },
  ],
  ['needs the parameter "v_y"', [uniform(1, "v", "vec2f"), use("v")], { params: { v_x: "f32" } }],
  [
    "uniforms take 1040 bytes",
    ["struct U { @size(1040) n: u32 }", uniform(1, "u", "U"), use("u")],
    { params: { n: "u32" } },
  ],
  ['several entry points ("one", "two")', [output(0, "out"), entry("", "one"), entry("", "two")]],
  ['gpu.entryPoint cannot be "mian"; expected "main"', entry(""), { entryPoint: "mian" }],
  ['unknown key "WIDHT"; expected "WIDTH"', ["override WIDTH = 1;", entry("")], { constants: { WIDHT: 2 } }],
  ["gpu.constants.N must be a finite number or a boolean", ["override N = 1;", entry("")], { constants: { N: "2" } }],
  ["gpu.entryPoint is for a whole shader", "", { each: "out", workgroups: undefined, entryPoint: "main" }],
  [
    "must be a runtime-sized array",
    "out = 1;",
    { each: "out", workgroups: undefined, header: output(0, "out", "i32") },
  ],
])("defineKernel says: %s", ([message, wgsl, options]) => {
  expect(() => kernelOf(wgsl, options)).toThrow(
    expect.objectContaining({ code: "INVALID_KERNEL", message: expect.stringContaining(message) }),
  );
});
