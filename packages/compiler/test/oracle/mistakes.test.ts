import { describe, expect, test } from "vitest";
import { CompileError, compileToJs } from "../../src/index.js";
import { dawn } from "./runners/compare.js";
import { IN_FUNCTIONS, IN_MODULES } from "./tables/mistakes.js";

function refusalOf(wgsl: string) {
  try {
    compileToJs(wgsl, { entryPoint: "main" });
    return undefined;
  } catch (error) {
    if (error instanceof CompileError) return error;
    throw error;
  }
}

const MISTAKEN_LINE = 8;

function shader(module: string, statements: string) {
  return `enable f16, subgroups;
    struct S { a: i32, v: vec3f }
    @group(0) @binding(0) var<storage> source: array<i32>;
    @group(0) @binding(1) var<storage, read_write> sink: array<i32>;
    @group(0) @binding(2) var<uniform> settings: S;
    var<workgroup> counter: atomic<i32>; var<private> own: i32; override chosen = 1; fn nothing() {} fn twice(x: i32) -> i32 { return 2 * x; }
    ${module && "\n"}${module || "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { var n = 1; var v = vec3f(); var s: S;"}
    ${module ? "" : `${statements}\n}`}
    ${module && !module.includes("fn main") ? `@compute @workgroup_size(4) fn main() { ${statements} }` : ""}`;
}

async function check(wgsl: string) {
  if (dawn?.takes(wgsl)) expect((await dawn.refusal(wgsl))?.line, "Dawn's line").toBe(MISTAKEN_LINE);
  const refusal = refusalOf(wgsl);
  expect(refusal && { kind: refusal.kind, line: refusal.line }, refusal?.message).toEqual({
    kind: "mistake",
    line: MISTAKEN_LINE,
  });
}

test("the shader that the mistakes are put in is valid", async () => {
  for (const wgsl of [shader("", ""), shader("const fine = 1;", "")]) {
    if (dawn?.takes(wgsl)) expect(await dawn.refusal(wgsl)).toBeUndefined();
    expect(refusalOf(wgsl)).toBeUndefined();
  }
});

describe("both Dawn and the compiler refuse, at its line,", () => {
  for (const statements of IN_FUNCTIONS) test(statements, () => check(shader("", statements)));
  for (const [module, use = ""] of IN_MODULES) test(module, () => check(shader(module, use)));
});
