import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "@millrace/base";
import type { JsKernel, PtxKernel } from "@millrace/compiler";
import { COMPILER_FOLDER } from "@millrace/compiler/folder";
import type { Failure, Program } from "@millrace/scheduler";
import { dawnVerdict } from "../webgpu/dawn-verdict.js";
import { cacheFolder } from "../cache-folder.js";
import { CodeCache, digestOf } from "./code-cache.js";
import { loadCompiler } from "./load-compiler.js";
import { buildShader, PARAMS_BINDING, type Shader, shaderFailure, SHAPES_BINDING } from "./shader.js";

/** `unsupported`: why our compiler cannot take a shader that may well be right. */
export type Compiled<K> =
  | { readonly shader: Shader; readonly kernel: K }
  | { readonly failure: Failure }
  | { readonly unsupported: string };

/** The kernel takes `params` and `shapes` by value. `capability` is the card's, as 90 for 9.0. */
export function compileForCuda(program: Program, capability: number): Compiled<PtxKernel> {
  const byValue = [PARAMS_BINDING, SHAPES_BINDING].map((binding) => program.slots.length + binding);
  const shader = buildShader(program, { api: "cuda" });
  const options = { entryPoint: shader.entryPoint, constants: shader.constants, capability, byValue };
  return compile(program, shader, ["ptx", options], () => loadCompiler().compileToPtx(shader.code, options));
}

export function compileForCpu(program: Program, hasLargeSums = false): Compiled<JsKernel> {
  const shader = buildShader(program, { api: "cpu", hasLargeSums });
  const options = { entryPoint: shader.entryPoint, constants: shader.constants };
  return compile(program, shader, ["js", options], () => loadCompiler().compileToJs(shader.code, options));
}

let compilerDigest: string | undefined;

/** A hash of the compiler's own code, so that no build reads what another one wrote. */
function digestOfCompiler(): string {
  const folder = fileURLToPath(COMPILER_FOLDER);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".js"));
  return digestOf(JSON.stringify(files.toSorted().map((file) => [file, readFileSync(join(folder, file), "utf8")])));
}

function compile<K>(program: Program, shader: Shader, settings: unknown, make: () => K): Compiled<K> {
  try {
    const cache = new CodeCache(join(cacheFolder(), "compiled"));
    // JSON would write -0 as 0.
    const exactly = (_: string, value: unknown): unknown => (Object.is(value, -0) ? "-0" : value);
    const key = JSON.stringify([(compilerDigest ??= digestOfCompiler()), settings, shader.code], exactly);
    return { shader, kernel: cache.get(key, make) };
  } catch (error) {
    return explain(program, shader, error);
  }
}

/** Dawn has the last word on whether a shader is right, so that a mistake reads the same on every device. */
function explain(program: Program, shader: Shader, error: unknown): Compiled<never> {
  const verdict = program.gpu?.usesF64 ? undefined : dawnVerdict(program);
  if (typeof verdict === "object") return { failure: verdict };
  if (!(error instanceof loadCompiler().CompileError))
    return { unsupported: `the compiler failed: ${messageOf(error)}` };
  const reason = `${error.message.replace(/\.$/, "")}, ${shader.locate(error.line)}`;
  return verdict === "accepted" || error.kind === "unsupported"
    ? { unsupported: reason }
    : { failure: shaderFailure(reason) };
}
