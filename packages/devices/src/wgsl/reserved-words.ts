import { WGSL_RESERVED_WORDS } from "@millrace/base";
import type { Program } from "@millrace/scheduler";

/** What a slot or a parameter is called in the finished shader. */
export function legalName(name: string): string {
  return WGSL_RESERVED_WORDS.has(name) ? `mr_name_${name}` : name;
}

/**
 * Renames the slots and parameters whose names WGSL reserves, throughout some code. That is safe because a reserved word
 * has no other meaning in a shader.
 */
export function withLegalNames(code: string, { slots, params }: Pick<Program, "slots" | "params">): string {
  const words = [...slots, ...params].map(({ name }) => name).filter((name) => WGSL_RESERVED_WORDS.has(name));
  if (words.length === 0) return code;
  return code.replaceAll(new RegExp(`(?<!\\p{XIDC})(?:${words.join("|")})(?!\\p{XIDC})`, "gu"), legalName);
}
