import type { CompileOptions } from "../compiled.js";
import { CompileError } from "../errors.js";
import type { BoundMemory, Kernel } from "../ir/ir.js";
import { Code } from "./code.js";
import { lowerEntryPoint } from "./entry-point.js";
import { checkFunction } from "./inlining.js";
import { Module } from "./module.js";
import type { UserFunction } from "./scope.js";
import { reachFrom, withinStack } from "./syntax/dependencies.js";
import { parse } from "./syntax/parse.js";
import { type Declaration, findAttribute, type Shader } from "./syntax/tree.js";
import { checkAssertion } from "./variables.js";

/** What may follow `enable` and `requires`. Some matter only to other stages, or to what is refused where it is used. */
const DIRECTIVES: Readonly<Record<string, readonly string[]>> = {
  enable: ["f16", "subgroups", "clip_distances", "dual_source_blending", "primitive_index"],
  requires: `buffer_view fragment_depth immediate_address_space linear_indexing packed_4x8_integer_dot_product
    pointer_composite_access readonly_and_readwrite_storage_textures subgroup_id subgroup_uniformity swizzle_assignment
    texture_and_sampler_let texture_formats_tier1 uniform_buffer_standard_layout unrestricted_pointer_parameters`.split(
    /\s+/,
  ),
};

/** Turns one compute entry point of a WGSL module into the IR. */
export function lower(source: string, options: CompileOptions): Kernel {
  return withinStack(() => lowerShader(parse(source), options));
}

function lowerShader(shader: Shader, { entryPoint, constants = {} }: CompileOptions): Kernel {
  const extensions = enabledExtensions(shader);
  const entry = shader.declarations.get(entryPoint);
  const reached = reachFrom(shader, entry ? [entry] : []);
  const draft = checkUnreached(shader, extensions, reached);
  if (entry?.kind !== "fn" || !findAttribute(entry, "compute")) {
    throw new CompileError(`There is no @compute function named '${entryPoint}'.`, entry?.line ?? 1);
  }
  for (const key of Object.keys(constants)) {
    if (shader.declarations.get(key)?.kind === "override" || (/^\d+$/.test(key) && draft.overrideIds.has(Number(key))))
      continue;
    throw new CompileError(`A value is given for '${key}', but there is no such override.`, entry.line);
  }

  const code = new Code(false, extensions);
  const module = new Module(code, constants);
  for (const declaration of reached) module.declare(declaration);
  const bindings = distinctBindings(shader, module);
  const workgroupSize = lowerEntryPoint(module.expressions, module.scope.find(entryPoint) as UserFunction);
  const { memories, nextId, prologue, statements } = code;
  const { allowsDivergentSubgroups } = shader;
  return { workgroupSize, bindings, memories, allowsDivergentSubgroups, body: [...prologue, ...statements], nextId };
}

function enabledExtensions({ directives }: Shader): Set<string> {
  for (const { keyword, name, line } of directives) {
    if (!DIRECTIVES[keyword].includes(name))
      throw new CompileError(`'${keyword} ${name}' is not supported.`, line, "unsupported");
  }
  return new Set(directives.filter(({ keyword }) => keyword === "enable").map(({ name }) => name));
}

/** Looks for mistakes in what lowering the entry point will not see. What is merely unsupported does no harm there. */
function checkUnreached(shader: Shader, extensions: ReadonlySet<string>, reached: ReadonlySet<Declaration>): Module {
  const draft = new Module(new Code(true, extensions));
  for (const declaration of reachFrom(shader, shader.declarations.values())) {
    try {
      draft.declare(declaration);
      if (declaration.kind !== "fn" || reached.has(declaration)) continue;
      const callee = draft.scope.find(declaration.name) as UserFunction;
      if (findAttribute(declaration, "compute")) lowerEntryPoint(draft.expressions, callee);
      else checkFunction(draft.code, callee);
    } catch (error) {
      if (!(error instanceof CompileError) || error.kind === "mistake") throw error;
      draft.scope.declare(declaration.name, { kind: "unsupported", error });
    }
  }
  for (const assertion of shader.assertions) checkAssertion(draft.expressions, assertion);
  return draft;
}

function distinctBindings(shader: Shader, module: Module): BoundMemory[] {
  const bindings: BoundMemory[] = [];
  for (const { name, line } of shader.declarations.values()) {
    const memory = module.bindings.get(name)?.memory;
    if (!memory) continue;
    const twin = bindings.find(({ group, binding }) => group === memory.group && binding === memory.binding);
    if (twin) throw new CompileError(`'${twin.name}' and '${name}' have the same @group and @binding.`, line);
    bindings.push(memory);
  }
  return bindings;
}
