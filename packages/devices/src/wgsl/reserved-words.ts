import type { Program } from "@millrace/scheduler";

/** The words that WGSL keeps for the future. Many make good names, such as `target`, `filter` and `from`. */
const RESERVED_WORDS = new Set(
  `NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast catch class
  co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast consteval
  constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends
  extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl implements import
  inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut mutable namespace new
  nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator package
  packoffset partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref
  regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm static
  static_assert static_cast std subroutine super target template this thread_local throw trait try type typedef typeid
  typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl where with writeonly
  yield`.split(/\s+/),
);

/** What a slot or a parameter is called in the finished shader. */
export function legalName(name: string): string {
  return RESERVED_WORDS.has(name) ? `mr_name_${name}` : name;
}

/**
 * Renames the slots and parameters whose names WGSL reserves, throughout some code. That is safe because a reserved word
 * has no other meaning in a shader.
 */
export function withLegalNames(code: string, { slots, params }: Pick<Program, "slots" | "params">): string {
  const words = [...slots, ...params].map(({ name }) => name).filter((name) => RESERVED_WORDS.has(name));
  if (words.length === 0) return code;
  return code.replaceAll(new RegExp(`(?<!\\p{XIDC})(?:${words.join("|")})(?!\\p{XIDC})`, "gu"), legalName);
}
