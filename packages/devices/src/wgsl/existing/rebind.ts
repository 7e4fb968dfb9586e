import { bytesPerElement, isPacked, invalid } from "@millrace/base";
import type { ReflectedVariable, Reflection } from "@millrace/compiler";
import type { OwnBindings, Program, ProgramSlot } from "@millrace/scheduler";
import { legalName } from "../reserved-words.js";
import { type Edit, edited } from "../source-text.js";
import { matchParams, namesParam } from "./match-params.js";
import { type Bindings, matchSlots } from "./match-slots.js";

// Every back end binds slot k at binding k of group 0, and has one uniform for the parameters. So a shader's own
// variables are moved to their slots' bindings, and its uniforms become members of the runtime's, which is `mr_params`.

/** They travel among a CUDA kernel's arguments, which have 4 KiB in all. */
const MAX_UNIFORM_BYTES = 1024;

/** A variable's declaration, and the type that is written in it. `code` has no comments. */
function declarationOf({ groupSpan, bindingSpan }: ReflectedVariable, code: string): Edit & { type: string } {
  const start = code.lastIndexOf("@", Math.min(groupSpan.start, bindingSpan.start));
  const end = code.indexOf(";", start) + 1;
  return { start, end, text: "", type: code.slice(code.indexOf(":", start) + 1, end - 1).replaceAll(/\s+/g, " ") };
}

function checkVariable({ name, use, type, vector }: ProgramSlot, variable: ReflectedVariable, isEach: boolean): void {
  if (use === "overwrite" && variable.isReached && !variable.isWritable) {
    throw invalid(`the shader's "${variable.name}" is declared read-only, but buffer "${name}" has access "write"`);
  }
  // The runtime starts an invocation for each of the slot's own elements, so the variable may not have more.
  const leastStride = (isPacked(type) ? 4 : bytesPerElement(type)) * (vector ? 4 : 1);
  if (isEach && (variable.isStruct || (variable.array?.stride ?? 0) < leastStride)) {
    throw invalid(
      `gpu.each is "${name}", so "${variable.name}" must be a runtime-sized array whose elements have at least ${leastStride} bytes`,
    );
  }
}

function warningOf(guesses: readonly string[]): string | undefined {
  if (guesses.length === 0) return undefined;
  return (
    `has names in its shader that match no buffer or parameter, so they are paired by order: ${guesses.join("; ")}. ` +
    "Reordering the buffers or the parameters would change its results. Use the same names, or gpu.bindings."
  );
}

/** `code` is what was reflected, and has no comments. Returns it as it must be compiled, with what is known of it. */
export function rebind(
  code: string,
  { variables, references, names }: Reflection,
  { slots, params }: Pick<Program, "slots" | "params">,
  each: number | undefined,
  bindings: Bindings,
): Omit<OwnBindings, "wgsl" | "header"> & { code: string } {
  const isLeftToRuntime = (name: string): boolean => references.has(name) && !names.includes(name);
  const matches = matchSlots(variables, slots, bindings, (uniform) => namesParam(uniform, params));
  const edits: Edit[] = [];
  const declared = new Set(names);

  const slotVariables = [...matches.bySlot].flatMap(([slot, variable]) => {
    const { name, isWritable, array } = variable;
    const declaration = declarationOf(variable, code);
    if (slots[slot].reduce && isLeftToRuntime(`accumulate_${slots[slot].name}`)) {
      checkAccumulated(slots[slot], variable);
      edits.push(declaration);
      declared.delete(name);
      return [];
    }
    checkVariable(slots[slot], variable, slot === each);
    // A uniform has the layout that it would have in storage, so no device needs a second way to bind a buffer.
    const access = isWritable && slots[slot].use !== "read" ? "read_write" : "read";
    const text = `@group(0) @binding(${slot}) var<storage, ${access}> ${name}:${declaration.type};`;
    edits.push({ ...declaration, text });
    return [{ slot, name, stride: array?.stride ?? 0, isDemoted: isWritable && access === "read" }];
  });

  const { uniforms } = matches;
  const bytes = uniforms.reduce((sum, uniform) => sum + uniform.bytes, 0);
  if (bytes > MAX_UNIFORM_BYTES) {
    throw invalid(
      `the shader's uniforms take ${bytes} bytes, and parameters can fill ${MAX_UNIFORM_BYTES}: pass a large one as a buffer of its name`,
    );
  }
  const ordered = uniforms.find(
    ({ group, binding }) => uniforms.length === 1 || (group === 0 && binding === slots.length),
  );
  const { layouts, guesses } = matchParams(uniforms, ordered, params, code);
  const rename = (name: string, text: string): void =>
    references.get(name)?.forEach((span) => edits.push({ ...span, text }));
  for (const [index, uniform] of uniforms.entries()) {
    edits.push(declarationOf(uniform, code));
    rename(uniform.name, `mr_params.mr_uniform${index}`);
  }
  if (uniforms.length > 0 && isLeftToRuntime("params")) rename("params", "mr_params");

  return {
    code: edited(code, edits),
    names: [...declared],
    variables: slotVariables,
    uniforms: uniforms.map((uniform, index) => ({ ...layouts[index], type: declarationOf(uniform, code).type })),
    usesShapes: isLeftToRuntime("shapes"),
    warning: warningOf([...matches.guesses, ...guesses]),
  };
}

function checkAccumulated(slot: ProgramSlot, { name, isReached }: ReflectedVariable): void {
  if (name === legalName(slot.name) || !isReached) return;
  throw invalid(`the shader calls accumulate_${slot.name}, so its variable "${name}" must be called "${slot.name}"`);
}
