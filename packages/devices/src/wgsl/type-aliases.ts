import { isPacked } from "@millrace/base";
import type { GpuBody, ProgramSlot } from "@millrace/scheduler";
import { withoutComments } from "./source-text.js";

/** What WGSL sees of a slot's elements. Narrow integers are packed into words. */
export function scalarOf({ type }: ProgramSlot): string {
  return isPacked(type) ? "u32" : type;
}

/**
 * One line that declares `NAME_type` for the slots whose code mentions it. A slot of that name, or a declaration of the
 * author's, keeps the name.
 */
export function typeAliases(slots: readonly ProgramSlot[], { header = "", wgsl }: GpuBody): string {
  const text = `${header}\n${wgsl}`;
  if (!text.includes("_type")) return "";
  const code = withoutComments(text);
  const needsAlias = (name: string): boolean =>
    new RegExp(`\\b${name}\\b`).test(code) &&
    !new RegExp(`\\b(?:(?:alias|const|fn|override|struct|var)\\s+|var\\s*<[^>]*>\\s*)${name}\\b`).test(code) &&
    !slots.some((slot) => slot.name === name);
  return slots
    .filter(({ name }) => needsAlias(`${name}_type`))
    .map((slot) => `alias ${slot.name}_type = ${scalarOf(slot)};`)
    .join(" ");
}
