import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CompileError, compileToJs } from "@millrace/compiler";
import { beforeEach, expect, test, vi } from "vitest";
import { dawnVerdict } from "../src/webgpu/dawn-verdict.js";
import { compileForCpu, compileForCuda } from "../src/wgsl/compile.js";
import { readShader } from "../src/wgsl/existing/read-shader.js";
import { paramWordCount } from "../src/wgsl/params.js";
import { withoutComments } from "../src/wgsl/source-text.js";
import { workgroupSizeOf } from "../src/wgsl/task-rules.js";

vi.mock("@millrace/compiler", { spy: true });
vi.mock("../src/wgsl/load-compiler.js", async () => {
  const compiler = await import("@millrace/compiler");
  return { loadCompiler: () => compiler };
});
vi.mock("../src/webgpu/dawn-verdict.js", { spy: true });

const programOf = (wgsl, gpu = {}, params = []) => ({
  id: 0,
  name: "k",
  slots: [{ name: "x", type: "i32", use: "update" }],
  params,
  gpu: { each: 0, wgsl, ...gpu },
});

let cache;
beforeEach(() => {
  cache = mkdtempSync(join(tmpdir(), "millrace-test-"));
  vi.stubEnv("XDG_CACHE_HOME", cache);
  vi.clearAllMocks();
  return () => rmSync(cache, { recursive: true });
});

test("code comes from the cache, unless its constants differ or it is damaged", () => {
  const kernelOf = (N) =>
    compileForCpu(programOf("x[i] = N;", { header: "override N: i32;", constants: { N } })).kernel;
  const first = kernelOf(1);
  expect(kernelOf(1)).toEqual(first);
  expect(compileToJs).toHaveBeenCalledTimes(1);
  expect(kernelOf(2)).not.toEqual(first);
  const folder = join(cache, "millrace", "compiled");
  for (const file of readdirSync(folder)) writeFileSync(join(folder, file), "{}");
  expect(kernelOf(1)).toEqual(first);
  expect(compileToJs).toHaveBeenCalledTimes(3);
});

test("a CUDA kernel takes exactly the parameters' words", () => {
  const params = [
    { name: "d", type: "f64" },
    { name: "n", type: "i32" },
  ];
  const program = programOf("x[i] = params.n + i32(params.d);", { usesF64: true }, params);
  const { bindings } = compileForCuda(program, 90).kernel;
  expect(bindings.find(({ space }) => space === "uniform").bytes).toBe(4 * paramWordCount(program));
});

test("a mistake is in Dawn's words, or in ours without Dawn", () => {
  const failureOf = () => compileForCpu(programOf("let a = 1;\nx[i] = missing;")).failure;
  const place = "line 2 of its wgsl: x[i] = missing;";
  expect(failureOf()).toEqual({
    code: "SHADER_INVALID",
    message: `its WGSL does not compile: unresolved value 'missing', ${place}`,
  });
  vi.mocked(dawnVerdict).mockReturnValueOnce(undefined);
  const { message } = failureOf();
  expect(message).toContain(place);
  expect(message).not.toContain("unresolved value");
});

test("the place of a mistake comes before Dawn's list of overloads", () => {
  const [first, ...rest] = compileForCpu(programOf("x[i] *= i;")).failure.message.split("\n");
  expect(first).toMatch(/no matching overload.*, line 1 of its wgsl: x\[i\] \*= i;$/);
  expect(rest.join()).toContain("candidate");
});

test("braces that do not pair are pointed out", () => {
  const { message } = compileForCpu(programOf("if (i > 1) { // }\nx[i] = 1;")).failure;
  expect(message).toContain('(its wgsl has 1 "{" and 0 "}")');
});

test.for([
  ["invocations", "@compute @workgroup_size(512) fn main() { x[0] = 1; }"],
  ["memory", "var<workgroup> t: array<i32, 14000>; @compute @workgroup_size(1) fn main() { x[0] = t[x[1]]; }"],
])("Dawn's lowest limit on a workgroup's %s does not make a shader a mistake", ([, wgsl]) => {
  vi.mocked(compileToJs).mockImplementationOnce(() => {
    throw new CompileError("It is too much.", 1, "unsupported");
  });
  expect(compileForCpu(programOf(wgsl, { each: undefined })).unsupported).toContain("It is too much");
});

test("a shader that uses a texture is told that it cannot have one", () => {
  const program = programOf(
    `@group(0) @binding(5) var t: texture_2d<i32>;
    @compute @workgroup_size(1) fn main() { x[0] = textureLoad(t, vec2(0), 0).x; }`,
    { each: undefined },
  );
  const { failure } = compileForCpu({ ...program, gpu: readShader(program.gpu, program) });
  expect(failure.message).toContain('"t" is a texture or a sampler');
});

test.for([
  [new CompileError("It looks wrong.", 2), "It looks wrong, line 1 of its wgsl: x[i] = 1;"],
  [new TypeError("a bug"), "the compiler failed: a bug"],
])("a shader that Dawn accepts is only unsupported, after our %s", ([error, unsupported]) => {
  vi.mocked(compileToJs).mockImplementationOnce(() => {
    throw error;
  });
  expect(compileForCpu(programOf("x[i] = 1;"))).toEqual({ unsupported });
});

test("a right shader whose names could not be matched never runs", () => {
  const own = { wgsl: "x[i] = 1;", header: "", names: [], variables: [], uniforms: [], fault: "it was not read" };
  expect(compileForCpu(programOf(own.wgsl, { own })).failure.message).toContain("because it was not read");
});

test.for([
  ["a /* b /* c */ d */ e // f /*\ng", "a                   e        \ng"],
  ["a */* b */ c /*/ d // */ e", "a *        c             e"],
])("the comments of %j become spaces", ([code, expected]) => expect(withoutComments(code)).toBe(expected));

test("the size of a workgroup is that of the entry point, from numbers, constants and overrides", () => {
  const wgsl = `const A: u32 = 3u; override B = 1u; // @workgroup_size(7) fn main(
    @compute @workgroup_size(11) fn main() {} @workgroup_size(2u, A, B) @compute fn other() {}`;
  expect(workgroupSizeOf({ gpu: { wgsl } })).toBe(11);
  expect(workgroupSizeOf({ gpu: { wgsl, entryPoint: "other", constants: { B: 5 } } })).toBe(30);
});
