import { checkKeys, checkOneOf, invalid, messageOf } from "@millrace/base";
import type { Reflection } from "@millrace/compiler";
import type { GpuBody, OwnBindings, Program } from "@millrace/scheduler";
import { loadCompiler } from "../load-compiler.js";
import { legalName, withLegalNames } from "../reserved-words.js";
import { withoutComments } from "../source-text.js";
import { typeAliases } from "../type-aliases.js";
import type { Bindings } from "./match-slots.js";
import { rebind } from "./rebind.js";

type Signature = Pick<Program, "slots" | "params">;

/** They make one module of an `each` body's header and statements. No shader has these names. */
const [OPEN_EACH, CLOSE_EACH] = ["\n@compute fn mr_each(i: u32) {\n", "\n}"];
const HAS_BINDINGS = /@\s*binding\b/;
const MAY_HAVE_F64 = /\bf64\b|\d\.?lf\b/;

/**
 * Completes a `gpu` body with what its code says: its entry point, whether it has f64, and what its own bindings stand
 * for. Throws if the code and the definition disagree. An ordinary body says none of this, and is not parsed.
 */
export function readShader(body: GpuBody, signature: Signature, bindings: Bindings | undefined): GpuBody {
  const { header = "", wgsl, each, entryPoint, constants } = body;
  const pieces = (each === undefined ? [header, "\n", wgsl] : [header, OPEN_EACH, wgsl, CLOSE_EACH]).map(
    withoutComments,
  );
  const text = pieces.join("");
  const hasF64Data = [...signature.slots, ...signature.params].some(({ type }) => type === "f64");
  const hasBindings = bindings !== undefined || HAS_BINDINGS.test(text);
  const typed: GpuBody = { ...body, usesF64: hasF64Data || undefined };
  if (!hasBindings && !entryPoint && !constants && (hasF64Data || !MAY_HAVE_F64.test(text))) return typed;

  const code = `${withLegalNames(text, signature)}\n${typeAliases(signature.slots, body)}`;
  const { reflect, CompileError } = loadCompiler();
  let reflection: Reflection;
  try {
    reflection = reflect(code);
  } catch (error) {
    // Our parser's word is not final. The shader is compiled as it is, and any mistake is reported then.
    const problem = error instanceof CompileError ? error.message : `${messageOf(error)}.`;
    const own = hasBindings ? unreadBindings(body, code, signature, bindings !== undefined, problem) : undefined;
    return { ...typed, own, usesF64: typed.usesF64 ?? (hasF64Syntax(code) || undefined) };
  }
  const entry = each === undefined && (hasBindings || entryPoint) ? entryPointOf(reflection, entryPoint) : undefined;
  if (entry && reflection.entryPoints.length > 1) reflection = reflect(code, entry);
  const isSlot = signature.slots.some(({ name }) => name === "f64");
  const read: GpuBody = {
    ...body,
    entryPoint: entry,
    constants: constants && constantsOf(reflection, constants),
    usesF64: hasF64Data || (reflection.usesF64 && !isSlot) || undefined,
  };
  if (!hasBindings) return read;
  const { code: rebound, ...own } = rebind(code, reflection, signature, each, bindings ?? {});
  const [handle] = reflection.handles;
  const fault = handle && `"${handle}" is a texture or a sampler, and a kernel can be given only buffers`;
  return { ...read, own: { ...own, ...splitLike(body, rebound), ...(fault && { fault }) } };
}

function hasF64Syntax(code: string): boolean {
  return MAY_HAVE_F64.test(code) && !/\b(?:struct|alias|fn|const|let|var)\s+f64\b/.test(code);
}

function entryPointOf({ entryPoints }: Reflection, wanted: string | undefined): string | undefined {
  if (wanted !== undefined && entryPoints.length === 0) {
    throw invalid(`gpu.entryPoint is "${wanted}", but the shader has no @compute function`);
  }
  if (wanted !== undefined) return checkOneOf(wanted, entryPoints, "gpu.entryPoint");
  if (entryPoints.includes("main")) return "main";
  if (entryPoints.length < 2) return entryPoints[0];
  const all = entryPoints.map((name) => `"${name}"`).join(", ");
  throw invalid(`the shader has several entry points (${all}) and none is main: choose one with gpu.entryPoint`);
}

/** WebGPU knows an override that has an id only by that id. */
function constantsOf({ overrides }: Reflection, given: Readonly<Record<string, number>>): Record<string, number> {
  const keys = new Map<string, string>();
  for (const { name, id = name } of overrides) keys.set(name, String(id)).set(String(id), String(id));
  checkKeys(given, [...keys.keys()], "gpu.constants, which sets the shader's overrides,");
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [keys.get(key), value]));
}

/** Takes edited code apart again, by its lines, which edits leave in place. The last has the type aliases. */
function splitLike({ header = "", each }: GpuBody, code: string): Pick<OwnBindings, "header" | "wgsl"> {
  const lines = code.split("\n");
  const headerLines = header.split("\n").length;
  const rest = lines.slice(headerLines, -1);
  return {
    header: lines.slice(0, headerLines).join("\n"),
    wgsl: (each === undefined ? rest : rest.slice(1, -1)).join("\n"),
  };
}

/** Bindings that cannot be read stay where they are, which is right only if no name was meant to be matched. */
function unreadBindings(
  body: GpuBody,
  code: string,
  { slots }: Signature,
  isExplicit: boolean,
  problem: string,
): OwnBindings {
  const names = Array.from(code.matchAll(/\bvar\s*<\s*(?:storage|uniform)[^>]*>\s*(\w+)/g), ([, name]) => name);
  const reliesOnNames =
    isExplicit || names.includes("params") || slots.some(({ name }) => names.includes(legalName(name)));
  const unread = { ...splitLike(body, code), names, variables: [], uniforms: [], usesShapes: /\bshapes\b/.test(code) };
  if (reliesOnNames) return { ...unread, fault: `Millrace cannot read the shader to match its names. ${problem}` };
  const order = slots.map(({ name }, slot) => `@binding(${slot}) gets buffer "${name}"`).join("; ");
  return {
    ...unread,
    warning: `has a shader that Millrace cannot read, so it is bound by order: ${order}. ${problem}`,
  };
}
